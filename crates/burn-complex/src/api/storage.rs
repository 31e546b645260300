//! Conversions between tensors and the [`Values`] that ops take and return.

use burn::tensor::{Tensor, TensorPrimitive};
use burn_backend::Backend;

use crate::backend::{ComplexTensorBackend, Storage};
use crate::contract::Values;
use crate::{Complex, Layout};

/// The floats of a complex tensor.
pub fn stored<B: Backend, const D: usize, L: Layout<B>>(z: Tensor<B, D, Complex<L>>) -> Values<B> {
    L::Backend::into_storage(z.into_primitive())
}

/// The inverse of [`stored`].
pub fn loaded<B: Backend, const D: usize, L: Layout<B>>(
    values: Values<B>,
) -> Tensor<B, D, Complex<L>> {
    Tensor::from_primitive(L::Backend::from_storage(values))
}

/// The floats of a real tensor.
pub fn stored_real<B: Backend, const D: usize>(x: Tensor<B, D>) -> Values<B> {
    Storage::Real(x.into_primitive().tensor())
}

/// The inverse of [`stored_real`].
pub fn loaded_real<B: Backend, const D: usize>(values: Values<B>) -> Tensor<B, D> {
    Tensor::from_primitive(TensorPrimitive::Float(values.into_first()))
}
