//! The interleaved layout.

use core::marker::PhantomData;

use burn_backend::{Backend, DType, Shape, TensorMetadata};

use super::held::Held;
use super::{ComplexTensorBackend, Format, InterleavedOps};
use crate::api::markers::{Interleaved, Sealed};

/// Complex tensors on backend `B`, as one float tensor of pairs.
#[derive(Clone, Copy, Debug, Default)]
pub struct InterleavedBackend<B>(PhantomData<B>);

impl<B> Sealed for InterleavedBackend<B> {}

/// The primitive of [`InterleavedBackend`].
#[derive(Clone, Debug)]
pub struct InterleavedTensor<B: Backend>(Held<B>);

impl<B: Backend> TensorMetadata for InterleavedTensor<B> {
    fn dtype(&self) -> DType {
        self.0.dtype()
    }

    fn shape(&self) -> Shape {
        self.0.form().shape
    }
}

impl<B: InterleavedOps> ComplexTensorBackend for InterleavedBackend<B> {
    type InnerBackend = B;
    type Layout = Interleaved;
    type ComplexTensorPrimitive = InterleavedTensor<B>;

    const FORMAT: Format = Format::Interleaved;

    fn held(tensor: &InterleavedTensor<B>) -> &Held<B> {
        &tensor.0
    }

    fn into_held(tensor: InterleavedTensor<B>) -> Held<B> {
        tensor.0
    }

    fn from_held(held: Held<B>) -> InterleavedTensor<B> {
        InterleavedTensor(held)
    }
}
