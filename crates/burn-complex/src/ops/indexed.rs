//! Reads and sums at integer positions along an axis. Burn's own take one call for each part, one core of a CPU,
//! and one thread of a GPU for each line.

use alloc::{vec, vec::Vec};

use burn_backend::tensor::{FloatTensor, IntTensor};
use burn_backend::{Backend, DType, Shape, TensorMetadata, get_device_settings};

use super::sum::is_long_on_cpu;
use crate::contract::floats::{reshape, untracked};
use crate::contract::{self, prelude::*, route, zero_storage};
use crate::plan::storage::{Format, Storage};

/// `select` and `gather`, or their adjoints. The second input holds the places as floats: one list for all lines,
/// or a place for each value.
#[derive(Clone, Debug)]
pub(crate) struct Indexed {
    name: &'static str,
    dim: usize,
    /// The length of the indexed axis.
    len: usize,
    /// Whether it adds the first input at the places, to a third input or to zeros.
    adds: bool,
}

/// The values of `table` at `places` along `dim`, or with `terms` the table plus those at the places. `None` if
/// Burn's own op is as good, or the shapes do not match exactly.
pub(crate) fn at_places<B: Backend>(
    name: &'static str,
    (table, terms): (Values<B>, Option<Values<B>>),
    dim: usize,
    places: IntTensor<B>,
) -> Option<Values<B>> {
    let (shape, dtype, mut dims) = (table.shape(), table.dtype(), places.shape());
    let is_exact =
        dtype == DType::F64 || dtype == DType::F32 && shape[dim] <= 1 << f32::MANTISSA_DIGITS;
    let is_worth_it = is_long_on_cpu::<B>(&shape, dtype)
        || route::find::<B, Indexed>().is_some_and(|route| route.path == Path::CubeCl);
    // Burn adds in place, if nothing else holds the table.
    let are_few = terms.as_ref().is_some_and(|terms| 16 * terms.shape()[dim] < shape[dim]);
    if !is_exact || !is_worth_it || are_few || shape.contains(&0) || dims.contains(&0) {
        return None;
    }
    if dims.rank() == 1 {
        dims = (0..shape.rank()).map(|axis| if axis == dim { dims[0] } else { 1 }).collect();
    }
    let op = Indexed { name, dim, len: shape[dim], adds: terms.is_some() };
    let mut inputs: Vec<_> = terms.into_iter().chain([table]).collect();
    let mut forms: Vec<_> = inputs.iter().map(Form::of).collect();
    forms.insert(1, Form { format: Format::Real, shape: dims.clone() });
    op.accepts(&forms).then(|| {
        let floats = into_floats::<B>(places, dtype);
        let floats = if floats.shape() == dims { floats } else { reshape::<B>(floats, dims) };
        inputs.insert(1, Storage::Real(floats));
        only(contract::run::<B, _>(&op, inputs))
    })
}

/// Flex converts on one core, into fresh memory, which takes a fifth of a `gather`'s time.
fn into_floats<B: Backend>(places: IntTensor<B>, dtype: DType) -> FloatTensor<B> {
    #[cfg(all(feature = "flex", feature = "std"))]
    if dtype == DType::F32
        && let Some(data) = contract::cpu::singles_of(&places)
    {
        return B::float_from_data(data, &B::int_device(&places));
    }
    B::int_into_float(places, dtype.into())
}

impl Indexed {
    fn is_one_list(&self, places: &Shape) -> bool {
        places.num_elements() == places[self.dim]
    }

    fn resized(&self, form: &Form, len: usize) -> Form {
        let mut form = form.clone();
        form.shape[self.dim] = len;
        form
    }
}

impl Op for Indexed {
    fn name(&self) -> &'static str {
        self.name
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        let [first, Form { format: Format::Real, shape: places }, rest @ ..] = inputs else {
            return false;
        };
        self.dim < places.rank() && places.rank() == first.shape.rank() && {
            let [picked, table] = [places[self.dim], self.len].map(|len| self.resized(first, len));
            (self.is_one_list(places) || *places == picked.shape)
                && match self.adds {
                    true => *first == picked && [table].starts_with(rest),
                    false => *first == table && rest.is_empty(),
                }
        }
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        vec![self.resized(&inputs[0], if self.adds { self.len } else { inputs[1].shape[self.dim] })]
    }

    fn portable<B: Backend>(&self, mut inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let Form { format, shape } =
            only(self.outputs(&inputs.iter().map(Form::of).collect::<Vec<_>>()));
        let mut places = untracked::<B>(inputs.remove(1).into_first());
        let first = inputs.remove(0).into_unpaired::<B>(false);
        let (dim, is_one_list) = (self.dim, self.is_one_list(&places.shape()));
        if is_one_list {
            places = reshape::<B>(places.clone(), places.shape().flatten());
        }
        let ints = get_device_settings::<B>(&B::float_device(&places)).int_dtype;
        let places = B::float_into_int(places, ints);
        let output = if self.adds {
            let zeros = || zero_storage::<B>(Format::Split, shape, first.dtype(), first.first());
            let table = inputs.pop().unwrap_or_else(zeros).into_format::<B>(first.format());
            table.zip(first).map(|(table, terms)| match is_one_list {
                true => B::float_select_add(table, dim, places.clone(), terms),
                false => B::float_scatter_add(dim, table, places.clone(), terms),
            })
        } else {
            first.map(|table| match is_one_list {
                true => B::float_select(table, dim, places.clone()),
                false => B::float_gather(dim, table, places.clone()),
            })
        };
        vec![output.into_format::<B>(format)]
    }

    fn keeps(&self, tensor: Kept, wanted: &[bool]) -> bool {
        tensor == Kept::Input(1) && wanted[0]
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let (adjoint, grad) = (Self { adds: !self.adds, ..self.clone() }, only(grads));
        saved.each_wanted(|input| match input {
            0 => {
                only(contract::run::<B, _>(&adjoint, vec![grad.clone(), saved.get(Kept::Input(1))]))
            }
            _ => grad.clone(),
        })
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        use crate::plan::indexed::{Extent, Tile};
        let shape = inputs[0].shape();
        let extent = Extent {
            lines: shape.num_elements() / shape[self.dim],
            inner: shape[self.dim + 1..].iter().product(),
            len: self.len,
            count: inputs[1].shape()[self.dim],
        };
        let plan =
            |limits: &_| if self.adds { Tile::new(extent, limits).map(Some) } else { Some(None) };
        super::bodies::cube::run(self, inputs, &[self.dim], plan, |client, dtype, tile, tensors| {
            // SAFETY: the op accepts the inputs, so they and the output have this extent.
            unsafe { crate::kernel::indexed::launch(client, dtype, (extent, tile), tensors) }
        })
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        use crate::cpu::indexed::{Lines, at_places};
        let Self { name, dim, len, adds } = *self;
        let form = only(self.outputs(&inputs.iter().map(Form::of).collect::<Vec<_>>()));
        let views: Vec<_> = (inputs.iter())
            .map(|input| input.as_ref().map(|part| B::view::<F>(part).into_packed(&part.shape())))
            .collect();
        let floats = |at: usize| Some(views.get(at)?.as_ref().map(|view| &view.data[..]));
        let (dims, shape) = (inputs[1].shape(), form.storage_shape());
        let places = &floats(1)?.into_first()[..dims.num_elements()];
        let [outer, inner] = [&shape[..dim], &shape[dim + 1..]].map(|axes| axes.iter().product());
        let run = if self.is_one_list(&dims) { inner } else { form.format.floats_per_value() };
        let lines = Lines { outer, len, count: dims[dim], inner, run, adds };
        let device = B::float_device(inputs[0].first());
        let Some(parts) = at_places(lines, places, floats(0)?, floats(2)) else {
            let mut places = places.iter().map(|place| place.elem::<f64>());
            let (place, last) = (places.find(|place| !(0.0..len as f64).contains(place))?, len - 1);
            panic!(
                "{name}: index {place} is out of bounds along dim {dim}; use one from 0 to {last}"
            );
        };
        Some(vec![parts.map(|part| B::from_vec(part, shape.clone(), &device))])
    }
}
