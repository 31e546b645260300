//! Reads and sums at integer positions along an axis, for backends on a CPU. Burn's own take one core, and one
//! call for each part.

use alloc::sync::Arc;
use alloc::{vec, vec::Vec};

use burn::tensor::try_read_sync;
use burn_backend::tensor::IntTensor;
use burn_backend::{Backend, DType, TensorData, TensorMetadata, get_device_settings};

use crate::contract::{self, prelude::*, zero_storage};
use crate::plan::storage::Format;

/// `select` and `gather`, or their adjoints.
#[derive(Clone, Debug)]
pub(crate) struct Indexed {
    name: &'static str,
    dim: usize,
    /// The length of the indexed axis.
    len: usize,
    /// In i32 or i64: one list for all lines, or a position for each value.
    places: Arc<TensorData>,
    /// Whether it adds the first input at the places, to a second input or to zeros.
    adds: bool,
}

/// The values of a non-empty `table` at `places` along `dim`, or with `terms` the table plus those at the places.
/// `None` unless the shapes match exactly.
pub(crate) fn at_places<B: Backend>(
    name: &'static str,
    (table, terms): (Values<B>, Option<Values<B>>),
    dim: usize,
    places: IntTensor<B>,
) -> Option<Values<B>> {
    let len = table.shape()[dim];
    let places = try_read_sync(B::int_into_data(places))?.ok()?;
    let places = if places.dtype == DType::I32 { places } else { places.convert::<i64>() };
    let op = Indexed { name, dim, len, places: Arc::new(places), adds: terms.is_some() };
    let inputs: Vec<_> = terms.into_iter().chain([table]).collect();
    let stray = match op.places.as_slice::<i32>() {
        Ok(places) => stray(places, len),
        Err(_) => stray(op.places.as_slice::<i64>().ok()?, len),
    };
    if let Some(place) = stray {
        panic!(
            "{name}: index {place} is out of bounds along dim {dim}; use one from 0 to {}",
            len - 1
        );
    }
    let forms: Vec<_> = inputs.iter().map(Form::of).collect();
    op.accepts(&forms).then(|| only(contract::run::<B, _>(&op, inputs)))
}

fn stray<I: Copy + Ord + Into<i64>>(places: &[I], len: usize) -> Option<i64> {
    let widen = |[low, high]: [I; 2], &place: &I| [low.min(place), high.max(place)];
    let ends = places.iter().fold([*places.first()?; 2], widen);
    ends.map(Into::into).into_iter().find(|place| !(0..len as i64).contains(place))
}

impl Indexed {
    fn is_one_list(&self) -> bool {
        self.places.shape.rank() == 1
    }

    fn count(&self) -> usize {
        self.places.shape[if self.is_one_list() { 0 } else { self.dim }]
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
        let forms = [self.count(), self.len].map(|len| self.resized(&inputs[0], len));
        (self.is_one_list() || self.places.shape == forms[0].shape)
            && if self.adds { forms.starts_with(inputs) } else { *inputs == forms[1..] }
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        vec![self.resized(&inputs[0], if self.adds { self.len } else { self.count() })]
    }

    fn portable<B: Backend>(&self, mut inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let Form { format, shape } = only(self.outputs(&[Form::of(&inputs[0])]));
        let first = inputs.remove(0).into_unpaired::<B>(false);
        let (dim, device) = (self.dim, B::float_device(first.first()));
        let ints = get_device_settings::<B>(&device).int_dtype.into();
        let places = B::int_from_data((*self.places).clone().convert_dtype(ints), &device);
        let output = if self.adds {
            let zeros = || zero_storage::<B>(Format::Split, shape, first.dtype(), first.first());
            let table = inputs.pop().unwrap_or_else(zeros).into_format::<B>(first.format());
            table.zip(first).map(|(table, terms)| match self.is_one_list() {
                true => B::float_select_add(table, dim, places.clone(), terms),
                false => B::float_scatter_add(dim, table, places.clone(), terms),
            })
        } else {
            first.map(|table| match self.is_one_list() {
                true => B::float_select(table, dim, places.clone()),
                false => B::float_gather(dim, table, places.clone()),
            })
        };
        vec![output.into_format::<B>(format)]
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let adjoint = Self { adds: !self.adds, ..self.clone() };
        saved.each_wanted(|input| match input {
            0 => only(contract::run::<B, _>(&adjoint, grads.clone())),
            _ => grads[0].clone(),
        })
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        use crate::cpu::indexed::{Lines, at_places};
        let form = only(self.outputs(&[Form::of(&inputs[0])]));
        let (shape, width) = (form.storage_shape(), form.format.floats_per_value());
        let (outer, inner) =
            (shape[..self.dim].iter().product(), shape[self.dim + 1..].iter().product());
        let run = if self.is_one_list() { inner } else { width };
        let lines =
            Lines { outer, len: self.len, count: self.count(), inner, run, adds: self.adds };
        let parts = (0..form.format.parts()).map(|part| {
            let own = inputs.iter().map(|input| input.as_ref().into_vec()[part]);
            let views: Vec<_> =
                own.map(|part| B::view::<F>(part).into_packed(&part.shape())).collect();
            let (first, table) = (&views[0].data, views.get(1).map(|view| &view.data[..]));
            let floats = match self.places.as_slice::<i32>() {
                Ok(places) => at_places(lines, places, first, table),
                Err(_) => at_places(lines, self.places.as_slice::<i64>().ok()?, first, table),
            };
            Some(B::from_vec(floats, shape.clone(), &B::float_device(inputs[0].first())))
        });
        Some(vec![Values::<B>::from_tensors(form.format, parts.collect::<Option<Vec<_>>>()?)])
    }
}
