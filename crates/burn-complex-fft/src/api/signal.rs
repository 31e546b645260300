//! The tensor kinds that transforms take.

use burn::tensor::{Float, Numeric, Tensor};
use burn_backend::Backend;
use burn_backend::tensor::FloatTensor;
use burn_complex::backend::{ComplexTensorBackend, Format, Storage};
use burn_complex::storage::{loaded, loaded_real, stored, stored_real};
use burn_complex::{Complex, Layout, Split};

/// A kind of tensor that can be transformed: `Float`, or `Complex` in either layout.
pub trait Signal<B: Backend>: Numeric<B> + Stored<B> {
    /// The layout of the spectrum: the same as a complex input's, and [`Split`] for a real input.
    type Layout: Layout<B>;
}

/// Converts a tensor to and from its storage. Other crates cannot name this trait, which seals [`Signal`].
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
        stored_real(tensor)
    }

    fn load<const D: usize>(storage: Storage<FloatTensor<B>>) -> Tensor<B, D> {
        loaded_real(storage)
    }
}

impl<B: Backend, L: Layout<B>> Signal<B> for Complex<L> {
    type Layout = L;
}

impl<B: Backend, L: Layout<B>> Stored<B> for Complex<L> {
    const FORMAT: Format = L::Backend::FORMAT;

    fn store<const D: usize>(tensor: Tensor<B, D, Self>) -> Storage<FloatTensor<B>> {
        stored(tensor)
    }

    fn load<const D: usize>(storage: Storage<FloatTensor<B>>) -> Tensor<B, D, Self> {
        loaded(storage)
    }
}
