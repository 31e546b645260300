//! For backend authors: how complex tensors map onto a Burn backend's float tensors.

mod doors;
mod interleaved;
#[cfg(all(feature = "std", feature = "flex"))]
mod memory;
mod paths;
mod split;

use alloc::vec::Vec;

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, TensorMetadata};

pub use crate::contract::{NativeBackend, Path};
pub use crate::formula::ElementwiseOp;
pub use crate::plan::storage::{Format, Storage};
pub use interleaved::{InterleavedBackend, InterleavedOps, InterleavedTensor};
#[cfg(all(feature = "std", feature = "flex"))]
pub use memory::release_cpu_memory;
pub use paths::path;
#[cfg(feature = "std")]
pub use paths::register;
pub use split::{SplitBackend, SplitTensor};

use crate::api::markers::Sealed;
use crate::contract::{self, Values};
use crate::ops::elementwise;
use crate::ops::product::{Product, multiply};

/// A decorator that gives a Burn backend complex tensors in one layout.
///
/// Each op has one portable body, written on the real and imaginary parts, and may have faster ones.
/// Ops that treat both parts alike, such as `slice` and `flip`, need no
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
        elementwise::on_planes::<Self::InnerBackend>(op, operands)
    }

    /// The matrix product of two tensors of one rank and dtype.
    fn complex_matmul(
        lhs: Self::ComplexTensorPrimitive,
        rhs: Self::ComplexTensorPrimitive,
    ) -> Self::ComplexTensorPrimitive {
        let (operands, run) = ([lhs, rhs].map(Self::into_storage), Self::complex_product);
        Self::from_storage(multiply::<Inner<Self>>("matmul", operands, None, Self::FORMAT, run))
    }

    /// Any product whose result is in this layout.
    #[doc(hidden)]
    fn complex_product(
        op: &Product,
        inputs: Vec<Values<Self::InnerBackend>>,
    ) -> Vec<Values<Self::InnerBackend>> {
        contract::run::<Self::InnerBackend, _>(op, inputs)
    }
}

pub(crate) type Inner<C> = <C as ComplexTensorBackend>::InnerBackend;
pub(crate) type Primitive<C> = <C as ComplexTensorBackend>::ComplexTensorPrimitive;
pub(crate) type Floats<C> = FloatTensor<Inner<C>>;
