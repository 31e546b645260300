//! Backend storage of any rank as typed tensors of a few axes, and back.

use burn::tensor::{Tensor, TensorPrimitive};
use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, Shape};
use burn_complex::backend::{ComplexTensorBackend, Format, SplitBackend, Storage};
use burn_complex::contract::floats::{cat_tensors, reshape};
use burn_complex::prelude::*;

pub(crate) fn as_floats<B: Backend, const D: usize>(
    floats: FloatTensor<B>,
    dims: [usize; D],
) -> Tensor<B, D> {
    Tensor::from_primitive(TensorPrimitive::Float(reshape::<B>(floats, dims.into())))
}

pub(crate) fn as_complex<B: Backend, const D: usize>(
    values: Storage<FloatTensor<B>>,
    dims: [usize; D],
) -> Tensor<B, D, Complex> {
    let split = values.into_format::<B>(Format::Split).map(|part| reshape::<B>(part, dims.into()));
    Tensor::from_primitive(SplitBackend::from_storage(split))
}

pub(crate) fn into_storage<B: Backend, const D: usize>(
    z: Tensor<B, D, Complex>,
    shape: &Shape,
) -> Storage<FloatTensor<B>> {
    SplitBackend::into_storage(z.into_primitive()).map(|part| reshape::<B>(part, shape.clone()))
}

/// Crops axis `dim` to `len`, or pads it with zeros.
pub(crate) fn resize<B: Backend, const D: usize, K: burn::tensor::BasicOps<B>>(
    tensor: Tensor<B, D, K>,
    dim: usize,
    len: usize,
) -> Tensor<B, D, K> {
    let mut missing = tensor.dims();
    match len.checked_sub(missing[dim]) {
        None => tensor.narrow(dim, 0, len),
        Some(0) => tensor,
        Some(count) => {
            missing[dim] = count;
            let zeros = Tensor::zeros(missing, (&tensor.device(), tensor.dtype()));
            cat_tensors(vec![tensor, zeros], dim)
        }
    }
}
