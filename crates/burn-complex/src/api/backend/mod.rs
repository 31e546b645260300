//! For backend authors: how complex tensors map onto a Burn backend's float tensors.

mod held;
mod interleaved;
#[cfg(all(feature = "std", feature = "flex"))]
mod memory;
mod paths;
mod split;

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, TensorMetadata};

pub use crate::contract::{InterleavedOps, Path};
pub use crate::plan::storage::{Format, Storage};
pub use interleaved::{InterleavedBackend, InterleavedTensor};
#[cfg(all(feature = "std", feature = "flex"))]
pub use memory::release_cpu_memory;
pub use paths::path;
#[cfg(feature = "std")]
pub use paths::register;
pub use split::{SplitBackend, SplitTensor};

use crate::api::markers::Sealed;
pub(crate) use held::{Conjugation, Held};

/// A decorator that gives a Burn backend complex tensors in one layout.
///
/// Code that depends on the layout goes through it, to the float tensors of a [`Storage`].
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// use burn_complex::backend::{ComplexTensorBackend, Format, InterleavedBackend};
/// use burn_complex::prelude::*;
///
/// let z = Tensor::<Flex, 1, Complex<Interleaved>>::ones([3], &Default::default());
/// assert_eq!(InterleavedBackend::into_storage(z.into_primitive()).format(), Format::Interleaved);
/// ```
pub trait ComplexTensorBackend: Sealed + Sized + 'static {
    /// The backend that holds the floats.
    type InnerBackend: Backend;
    /// The layout that selects this decorator.
    type Layout;
    /// A complex tensor.
    type ComplexTensorPrimitive: TensorMetadata + 'static;

    /// The storage format of this layout.
    const FORMAT: Format;

    /// The float tensors that hold `tensor`, in [`Self::FORMAT`]. This costs nothing, unless the tensor is a
    /// slice, a conjugate, zeros, padding or the like that was waiting for its first use.
    fn into_storage(
        tensor: Self::ComplexTensorPrimitive,
    ) -> Storage<FloatTensor<Self::InnerBackend>> {
        Self::into_held(tensor).into_values()
    }

    /// The inverse of [`Self::into_storage`].
    ///
    /// # Panics
    /// If `storage` is not in [`Self::FORMAT`].
    fn from_storage(
        storage: Storage<FloatTensor<Self::InnerBackend>>,
    ) -> Self::ComplexTensorPrimitive {
        holding::<Self>(storage, false)
    }

    #[doc(hidden)]
    fn held(tensor: &Self::ComplexTensorPrimitive) -> &Held<Self::InnerBackend>;

    #[doc(hidden)]
    fn into_held(tensor: Self::ComplexTensorPrimitive) -> Held<Self::InnerBackend>;

    #[doc(hidden)]
    fn from_held(held: Held<Self::InnerBackend>) -> Self::ComplexTensorPrimitive;
}

/// [`ComplexTensorBackend::from_storage`], for a tensor that may [take views](Held::takes_views).
pub(crate) fn holding<C: ComplexTensorBackend>(
    storage: Storage<Floats<C>>,
    takes_views: bool,
) -> Primitive<C> {
    let (expected, format) = (C::FORMAT, storage.format());
    assert!(format == expected, "from_storage: expected {expected:?} storage, got {format:?}");
    C::from_held(Held::new(storage, takes_views))
}

pub(crate) type Inner<C> = <C as ComplexTensorBackend>::InnerBackend;
pub(crate) type Primitive<C> = <C as ComplexTensorBackend>::ComplexTensorPrimitive;
pub(crate) type Floats<C> = FloatTensor<Inner<C>>;
