//! Complex tensors as the inputs, outputs and states of a recorded function.

use burn::tensor::{Float, TensorPrimitive};
use burn_backend::Backend;
use burn_replay::{Kind, Parts};

use crate::backend::{ComplexTensorBackend, Storage};
use crate::{Complex, Layout};

impl<B: Backend, L: Layout<B>> Kind<B> for Complex<L> {
    fn split_into(z: Self::Primitive, parts: &mut Parts<B>) {
        for floats in L::Backend::into_storage(z).into_vec() {
            Float::split_into(TensorPrimitive::Float(floats), parts);
        }
    }

    fn join(parts: &mut Parts<B>) -> Self::Primitive {
        L::Backend::from_storage(Storage::from_fn(L::Backend::FORMAT, || {
            Float::join(parts).tensor()
        }))
    }
}
