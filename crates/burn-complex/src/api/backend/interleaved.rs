//! The interleaved layout.

use alloc::vec::Vec;
use core::marker::PhantomData;

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, DType, Shape, TensorMetadata};

use super::{ComplexTensorBackend, ElementwiseOp, Format, Storage};
use crate::api::markers::{Interleaved, Sealed};
use crate::contract::{Values, run_portable};
use crate::ops::elementwise;
use crate::ops::product::{Product, multiply_pairs};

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
        elementwise::portable::<Self>(op, operands, Format::Interleaved)
    }

    /// The matrix product of two tensors of pairs, `[.., m, k, 2]` by `[.., k, n, 2]`.
    fn interleaved_matmul(lhs: FloatTensor<Self>, rhs: FloatTensor<Self>) -> FloatTensor<Self> {
        multiply_pairs::<Self>(lhs, rhs, run_portable::<Self, _>)
    }

    /// A product with a bias, adjoint operands or other formats. By default it is made of
    /// [`Self::interleaved_matmul`], so that an override of that serves layers and gradients too.
    #[doc(hidden)]
    fn interleaved_product(op: &Product, inputs: Vec<Values<Self>>) -> Vec<Values<Self>> {
        op.by_products_of_pairs::<Self>(inputs, Self::interleaved_matmul)
    }
}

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

    fn complex_product(op: &Product, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        B::interleaved_product(op, inputs)
    }
}
