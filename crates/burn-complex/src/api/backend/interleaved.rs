//! The interleaved layout.

use core::marker::PhantomData;

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, DType, Shape, TensorMetadata};

use super::{ComplexTensorBackend, Format, InterleavedOps, Storage};
use crate::api::markers::{Interleaved, Sealed};

/// Complex tensors on backend `B`, as one float tensor of pairs.
#[derive(Clone, Copy, Debug, Default)]
pub struct InterleavedBackend<B>(PhantomData<B>);

impl<B> Sealed for InterleavedBackend<B> {}

/// The primitive of [`InterleavedBackend`].
#[derive(Clone, Debug)]
pub struct InterleavedTensor<B: Backend> {
    pairs: FloatTensor<B>,
}

impl<B: Backend> TensorMetadata for InterleavedTensor<B> {
    fn dtype(&self) -> DType {
        self.pairs.dtype()
    }

    fn shape(&self) -> Shape {
        let mut shape = self.pairs.shape();
        shape.remove(shape.rank() - 1);
        shape
    }
}

impl<B: InterleavedOps> ComplexTensorBackend for InterleavedBackend<B> {
    type InnerBackend = B;
    type Layout = Interleaved;
    type ComplexTensorPrimitive = InterleavedTensor<B>;

    const FORMAT: Format = Format::Interleaved;

    fn into_storage(tensor: InterleavedTensor<B>) -> Storage<FloatTensor<B>> {
        Storage::Interleaved(tensor.pairs)
    }

    fn from_storage(storage: Storage<FloatTensor<B>>) -> InterleavedTensor<B> {
        match storage {
            Storage::Interleaved(pairs) => InterleavedTensor { pairs },
            other => panic!("from_storage: expected Interleaved storage, got {:?}", other.format()),
        }
    }
}
