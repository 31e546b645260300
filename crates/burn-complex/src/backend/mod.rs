//! For backend authors: how complex tensors map onto a Burn backend's float tensors.

mod interleaved;
mod split;
pub(crate) mod storage;

use alloc::vec::Vec;

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, TensorMetadata};

pub use crate::formula::ElementwiseOp;
pub use interleaved::{InterleavedBackend, InterleavedOps, InterleavedTensor};
pub use split::{SplitBackend, SplitTensor};
pub use storage::{Format, Storage};

use crate::layout::Sealed;
use crate::ops;

/// A decorator that gives a Burn backend complex tensors in one layout.
///
/// Each op has one default body, written on the real and imaginary parts; a layout overrides an op
/// only to be faster. Ops that treat both parts alike, such as `slice` and `sum_dim`, need no
/// method here: they run on the float tensors of the [`Storage`].
pub trait ComplexTensorBackend: Sealed + Sized + 'static {
    /// The backend that holds the floats.
    type InnerBackend: Backend;
    /// The layout that selects this decorator.
    type Layout;
    /// A complex tensor.
    type ComplexTensorPrimitive: TensorMetadata + 'static;

    /// The form of storage that this layout keeps.
    const FORMAT: Format;

    /// The float tensors that hold `tensor`, in [`Self::FORMAT`]. Costs nothing.
    fn into_storage(
        tensor: Self::ComplexTensorPrimitive,
    ) -> Storage<FloatTensor<Self::InnerBackend>>;

    /// The inverse of [`Self::into_storage`].
    ///
    /// # Panics
    /// If `storage` is not in [`Self::FORMAT`].
    fn from_storage(
        storage: Storage<FloatTensor<Self::InnerBackend>>,
    ) -> Self::ComplexTensorPrimitive;

    /// Applies `op` to operands of one rank and dtype, each real or in [`Self::FORMAT`].
    fn complex_elementwise(
        op: ElementwiseOp,
        operands: Vec<Storage<FloatTensor<Self::InnerBackend>>>,
    ) -> Storage<FloatTensor<Self::InnerBackend>> {
        ops::on_parts::elementwise::<Self::InnerBackend>(op, operands, Self::FORMAT)
    }

    /// The matrix product of two tensors of one rank and dtype.
    fn complex_matmul(
        lhs: Self::ComplexTensorPrimitive,
        rhs: Self::ComplexTensorPrimitive,
    ) -> Self::ComplexTensorPrimitive {
        ops::on_parts::matmul::<Self>(lhs, rhs)
    }
}

pub(crate) type Inner<C> = <C as ComplexTensorBackend>::InnerBackend;
pub(crate) type Primitive<C> = <C as ComplexTensorBackend>::ComplexTensorPrimitive;
pub(crate) type Floats<C> = FloatTensor<Inner<C>>;
