//! Arithmetic between a complex tensor and a complex scalar.

use core::ops::{Add, Div, Mul, Sub};

use burn::tensor::Tensor;
use burn_backend::Backend;

use super::ComplexTensorExt;
use crate::api::primitives::elementwise::with_scalar;
use crate::contract::dtype::working_dtype;
use crate::formula::Function;
use crate::{Complex, ComplexScalar, Layout};

/// A one-element tensor that broadcasts against `like`, in at least f32 since the value may not fit in f16.
fn broadcast<B: Backend, const D: usize, L: Layout<B>>(
    value: ComplexScalar,
    like: &Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    Tensor::full_complex([1; D], value, (&like.device(), working_dtype(like.dtype())))
}

macro_rules! operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl<B: Backend, const D: usize, L: Layout<B>> $operator<ComplexScalar>
            for Tensor<B, D, Complex<L>>
        {
            type Output = Self;

            fn $method(self, rhs: ComplexScalar) -> Self {
                let z = self.into_primitive();
                Self::from_primitive(with_scalar::<L::Backend>(Function::$operator, z, rhs))
            }
        }

        impl<B: Backend, const D: usize, L: Layout<B>> $operator<Tensor<B, D, Complex<L>>>
            for ComplexScalar
        {
            type Output = Tensor<B, D, Complex<L>>;

            fn $method(self, rhs: Self::Output) -> Self::Output {
                if matches!(Function::$operator, Function::Add | Function::Mul) {
                    return $operator::$method(rhs, self);
                }
                let dtype = rhs.dtype();
                Tensor::$method(broadcast(self, &rhs), rhs).cast(dtype)
            }
        }
    )*};
}

operators!(Add::add, Sub::sub, Mul::mul, Div::div);
