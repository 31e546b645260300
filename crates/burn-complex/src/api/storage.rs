//! Conversions between tensors and the [`Values`] that ops take and return.

use burn::tensor::{Tensor, TensorPrimitive};
use burn_backend::Backend;
use burn_backend::tensor::FloatTensor;

use crate::backend::{ComplexTensorBackend, Storage, holding};
use crate::contract::Values;
use crate::ops::table::table;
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

/// As [`loaded`], for a new leaf, or the result of an op whose backward pass reads its gradient in a kernel. That
/// gradient may then be a view.
pub fn loaded_taking_views<B: Backend, const D: usize, L: Layout<B>>(
    values: Values<B>,
) -> Tensor<B, D, Complex<L>> {
    Tensor::from_primitive(holding::<L::Backend>(values, true))
}

/// The floats of a real tensor.
pub fn stored_real<B: Backend, const D: usize>(x: Tensor<B, D>) -> Values<B> {
    Storage::Real(x.into_primitive().tensor())
}

/// The inverse of [`stored_real`].
pub fn loaded_real<B: Backend, const D: usize>(values: Values<B>) -> Tensor<B, D> {
    Tensor::from_primitive(TensorPrimitive::Float(values.into_first()))
}

/// A tensor of `values` with the device and the dtype of `like`, which a GPU keeps for later calls.
pub fn real_table<B: Backend, const D: usize>(
    values: impl IntoIterator<Item = f64>,
    dims: [usize; D],
    like: &FloatTensor<B>,
) -> Tensor<B, D> {
    loaded_real(Values::<B>::Real(table::<B>(values, dims, like)))
}
