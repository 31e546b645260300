//! Complex tensors as the ops take and return them.

use burn::prelude::*;
use burn_complex::backend::ComplexTensorBackend;
use burn_complex::contract::Values;
use burn_complex::prelude::*;

pub(crate) fn stored<B: Backend, const D: usize, L: Layout<B>>(
    z: Tensor<B, D, Complex<L>>,
) -> Values<B> {
    L::Backend::into_storage(z.into_primitive())
}

/// The parts of a parameter as they lie: the ops read them beside an input of either layout.
pub(crate) fn parts<B: Backend, const D: usize>(parameter: &ComplexParam<B, D>) -> Values<B> {
    stored(parameter.val::<Split>())
}

pub(crate) fn loaded<B: Backend, const D: usize, L: Layout<B>>(
    values: Values<B>,
) -> Tensor<B, D, Complex<L>> {
    Tensor::from_primitive(L::Backend::from_storage(values))
}
