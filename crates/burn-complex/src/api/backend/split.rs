//! The split layout.

use core::marker::PhantomData;

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, DType, Shape, TensorMetadata};

use super::{ComplexTensorBackend, Format, Storage};
use crate::api::markers::{Sealed, Split};

/// Complex tensors on any backend `B`, as two float tensors.
#[derive(Clone, Copy, Debug, Default)]
pub struct SplitBackend<B>(PhantomData<B>);

impl<B> Sealed for SplitBackend<B> {}

/// The primitive of [`SplitBackend`].
#[derive(Clone, Debug)]
pub struct SplitTensor<B: Backend> {
    re: FloatTensor<B>,
    im: FloatTensor<B>,
}

impl<B: Backend> TensorMetadata for SplitTensor<B> {
    fn dtype(&self) -> DType {
        self.re.dtype()
    }

    fn shape(&self) -> Shape {
        self.re.shape()
    }
}

impl<B: Backend> ComplexTensorBackend for SplitBackend<B> {
    type InnerBackend = B;
    type Layout = Split;
    type ComplexTensorPrimitive = SplitTensor<B>;

    const FORMAT: Format = Format::Split;

    fn into_storage(SplitTensor { re, im }: SplitTensor<B>) -> Storage<FloatTensor<B>> {
        Storage::Split { re, im }
    }

    fn from_storage(storage: Storage<FloatTensor<B>>) -> SplitTensor<B> {
        match storage {
            Storage::Split { re, im } => SplitTensor { re, im },
            other => panic!("from_storage: expected Split storage, got {:?}", other.format()),
        }
    }
}
