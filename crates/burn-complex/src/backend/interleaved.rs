//! The interleaved layout.

use alloc::vec::Vec;
use core::marker::PhantomData;

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, DType, Shape, TensorMetadata};

use super::{ComplexTensorBackend, ElementwiseOp, Format, Storage};
use crate::Interleaved;
use crate::ops::on_parts;

/// Lets a backend hold [`Interleaved`] tensors.
///
/// Every method has a portable default, so an empty `impl` is enough. The backends that this crate
/// has features for override them with one-pass kernels.
pub trait InterleavedOps: Backend {
    /// Applies `op` to operands of one rank and dtype, each real or interleaved.
    fn interleaved_elementwise(
        op: ElementwiseOp,
        operands: Vec<Storage<FloatTensor<Self>>>,
    ) -> Storage<FloatTensor<Self>> {
        on_parts::elementwise::<Self>(op, operands, Format::Interleaved)
    }

    /// The matrix product of two tensors of pairs, `[.., m, k, 2]` by `[.., k, n, 2]`.
    fn interleaved_matmul(lhs: FloatTensor<Self>, rhs: FloatTensor<Self>) -> FloatTensor<Self> {
        let (lhs, rhs) = (InterleavedTensor { pairs: lhs }, InterleavedTensor { pairs: rhs });
        on_parts::matmul::<InterleavedBackend<Self>>(lhs, rhs).pairs
    }
}

/// Complex tensors on backend `B`, as one float tensor of pairs.
#[derive(Clone, Copy, Debug, Default)]
pub struct InterleavedBackend<B>(PhantomData<B>);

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

    fn complex_elementwise(
        op: ElementwiseOp,
        operands: Vec<Storage<FloatTensor<B>>>,
    ) -> Storage<FloatTensor<B>> {
        B::interleaved_elementwise(op, operands)
    }

    fn complex_matmul(
        lhs: InterleavedTensor<B>,
        rhs: InterleavedTensor<B>,
    ) -> InterleavedTensor<B> {
        InterleavedTensor { pairs: B::interleaved_matmul(lhs.pairs, rhs.pairs) }
    }
}
