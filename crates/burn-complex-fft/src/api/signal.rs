//! The tensor kinds that transforms take.

use burn::tensor::{Float, Numeric, Tensor, TensorPrimitive};
use burn_backend::Backend;
use burn_backend::tensor::FloatTensor;
use burn_complex::backend::{ComplexTensorBackend, Format, Storage};
use burn_complex::{Complex, Layout, Split};

/// A kind of tensor that can be transformed: `Float`, or `Complex` in either layout.
pub trait Signal<B: Backend>: Numeric<B> + Stored<B> {
    /// The layout of its spectrum: its own if it is complex, and [`Split`] if it is real.
    type Layout: Layout<B>;
}

/// Unnameable outside this crate.
pub trait Stored<B: Backend>: Numeric<B> {
    const FORMAT: Format;

    fn store<const D: usize>(tensor: Tensor<B, D, Self>) -> Storage<FloatTensor<B>>;
    fn load<const D: usize>(storage: Storage<FloatTensor<B>>) -> Tensor<B, D, Self>;
}

impl<B: Backend> Signal<B> for Float {
    type Layout = Split;
}

impl<B: Backend> Stored<B> for Float {
    const FORMAT: Format = Format::Real;

    fn store<const D: usize>(tensor: Tensor<B, D>) -> Storage<FloatTensor<B>> {
        Storage::Real(tensor.into_primitive().tensor())
    }

    fn load<const D: usize>(storage: Storage<FloatTensor<B>>) -> Tensor<B, D> {
        Tensor::from_primitive(TensorPrimitive::Float(storage.into_first()))
    }
}

impl<B: Backend, L: Layout<B>> Signal<B> for Complex<L> {
    type Layout = L;
}

impl<B: Backend, L: Layout<B>> Stored<B> for Complex<L> {
    const FORMAT: Format = L::Backend::FORMAT;

    fn store<const D: usize>(tensor: Tensor<B, D, Self>) -> Storage<FloatTensor<B>> {
        L::Backend::into_storage(tensor.into_primitive())
    }

    fn load<const D: usize>(storage: Storage<FloatTensor<B>>) -> Tensor<B, D, Self> {
        Tensor::from_primitive(L::Backend::from_storage(storage))
    }
}
