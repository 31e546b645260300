//! Broadcasting, as the adjoint of the sum.

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, DType, Shape, TensorMetadata};

use super::{broadcasts_to, portable, sum};
use crate::contract::{self, prelude::*, route, zero_storage};

/// Repeats its input along each axis of length 1.
#[derive(Clone, Debug)]
pub struct Spread {
    shape: Shape,
    /// Whether the result is a view. Otherwise it is packed in row-major order, with a copy if needed.
    is_view: bool,
}

/// Broadcasts `values` to `shape`. Unlike with Burn's broadcasting, the gradient is a [`Sum`](super::Sum).
///
/// On a CPU the result is written out in full, since Flex is ten times slower on most views.
pub fn spread<B: Backend>(values: Values<B>, shape: Shape) -> Values<B> {
    Spread { shape, is_view: !is_on_cpu::<B>() }.apply::<B>(values)
}

/// As [`spread()`], always as a view.
pub(crate) fn view<B: Backend>(values: Values<B>, shape: Shape) -> Values<B> {
    Spread { shape, is_view: true }.apply::<B>(values)
}

/// Packs real values in row-major order, for results that go to users: Burn's sums and reshapes each misread
/// some transposed and expanded views.
pub fn packed<B: Backend>(values: Values<B>) -> Values<B> {
    let op = Spread { shape: values.shape(), is_view: false };
    if op.shape.contains(&0) { values } else { only(contract::run::<B, _>(&op, vec![values])) }
}

/// Packs long values on a CPU, where Burn adds a view to another gradient ten times more slowly.
pub(crate) fn fit_for_burn<B: Backend>(grad: Values<B>) -> Values<B> {
    if is_long_on_cpu::<B>(&grad.shape(), grad.dtype()) { packed::<B>(grad) } else { grad }
}

fn is_on_cpu<B: Backend>() -> bool {
    route::find::<B, Spread>().is_some_and(|route| route.path == Path::Cpu)
}

/// Whether such a tensor is better left to our CPU bodies than to Burn's ops, which take one core, fault in each
/// page of a new result, and are slow on views.
pub fn is_long_on_cpu<B: Backend>(shape: &Shape, dtype: DType) -> bool {
    shape.num_elements() >= 1 << 12 && dtype.size() >= size_of::<f32>() && is_on_cpu::<B>()
}

impl Spread {
    fn apply<B: Backend>(self, values: Values<B>) -> Values<B> {
        match values.shape() {
            own if own == self.shape => values,
            _ if self.shape.contains(&0) => {
                zero_storage::<B>(values.format(), self.shape, values.dtype(), values.first())
            }
            _ => only(contract::run::<B, _>(&self, vec![values])),
        }
    }
}

impl Op for Spread {
    fn name(&self) -> &'static str {
        "expand"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        matches!(inputs, [input] if broadcasts_to(&input.shape, &self.shape))
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        vec![Form { format: inputs[0].format, shape: self.shape.clone() }]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let input = only(inputs);
        let shape = input.format().storage_shape(self.shape.clone());
        vec![input.map(|part| match portable::spread_to::<B>(part, &shape) {
            view if self.is_view => view,
            // Flattening forces a copy, since one stride cannot describe a view that is out of order.
            view => {
                B::float_reshape(B::float_reshape(view, shape.clone().flatten()), shape.clone())
            }
        })]
    }

    fn has_kernels(&self, _: Path) -> bool {
        !self.is_view
    }

    fn halves(&self) -> Halves {
        Halves::Moved
    }

    fn is_view(&self) -> bool {
        self.is_view
    }

    fn queues_own_backward(&self, inputs: &[Form], output: &Form) -> bool {
        inputs[0] == *output
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        vec![Some(fit_for_burn::<B>(sum::<B>(only(grads), saved.forms[0].shape.clone())))]
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        use contract::cube::{is_in_row_order, packed};
        // Burn's reshape misreads padded rows if an axis has length 1.
        let may_be_padded = !self.shape.contains(&1);
        let in_order =
            |part| if may_be_padded && is_in_row_order(&part) { part } else { packed(part) };
        (inputs[0].shape() == self.shape).then(|| vec![inputs[0].clone().map(in_order)])
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        let shape = inputs[0].format().storage_shape(self.shape.clone());
        Some(vec![inputs[0].as_ref().map(|part| {
            let (view, device) = (B::view::<F>(part), B::float_device(part));
            let is_in_place = matches!(view.data, alloc::borrow::Cow::Borrowed(_));
            if is_in_place && part.shape() == shape && view.is_packed(&shape) {
                return part.clone();
            }
            let own = part.shape();
            let stride = |axis: usize| if own[axis] == 1 { 0 } else { view.strides[axis] };
            let strides: Vec<_> = (0..own.rank()).map(stride).collect();
            let floats = crate::cpu::copy::packed(&view.data, &shape, &strides);
            B::from_vec(floats, shape.clone(), &device)
        })])
    }
}
