//! The split layout.

use core::marker::PhantomData;

use burn_backend::{Backend, DType, Shape, TensorMetadata};

use super::held::Held;
use super::{ComplexTensorBackend, Format};
use crate::api::markers::{Sealed, Split};

/// Complex tensors on any backend `B`, as two float tensors.
#[derive(Clone, Copy, Debug, Default)]
pub struct SplitBackend<B>(PhantomData<B>);

impl<B> Sealed for SplitBackend<B> {}

/// The primitive of [`SplitBackend`].
#[derive(Clone, Debug)]
pub struct SplitTensor<B: Backend>(Held<B>);

impl<B: Backend> TensorMetadata for SplitTensor<B> {
    fn dtype(&self) -> DType {
        self.0.dtype()
    }

    fn shape(&self) -> Shape {
        self.0.form().shape
    }
}

impl<B: Backend> ComplexTensorBackend for SplitBackend<B> {
    type InnerBackend = B;
    type Layout = Split;
    type ComplexTensorPrimitive = SplitTensor<B>;

    const FORMAT: Format = Format::Split;

    fn held(tensor: &SplitTensor<B>) -> &Held<B> {
        &tensor.0
    }

    fn into_held(tensor: SplitTensor<B>) -> Held<B> {
        tensor.0
    }

    fn from_held(held: Held<B>) -> SplitTensor<B> {
        SplitTensor(held)
    }
}
