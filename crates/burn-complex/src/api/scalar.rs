//! Complex scalars for the arithmetic operators.

use core::ops::{Add, Div, Mul, Neg, Sub};

use num_complex::{Complex32, Complex64};

use crate::ComplexElem;

/// A complex number to add to, subtract from, multiply or divide a complex tensor.
///
/// Burn's own scalars are real, so the operators take this type instead.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// let z = Tensor::<Flex, 1, Complex>::ones([1], &Default::default());
/// let w = z * ComplexScalar::new(1.0, 2.0) + 3.0 * I;
/// assert_eq!(w.to_complex_vec::<f32>(), [c32(1.0, 5.0)]);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ComplexScalar {
    /// The real part.
    pub re: f64,
    /// The imaginary part.
    pub im: f64,
}

/// The imaginary unit.
pub const I: ComplexScalar = ComplexScalar::new(0.0, 1.0);

impl ComplexScalar {
    /// The number `re + i·im`.
    pub const fn new(re: f64, im: f64) -> Self {
        Self { re, im }
    }
}

impl From<f64> for ComplexScalar {
    fn from(re: f64) -> Self {
        Self::new(re, 0.0)
    }
}

impl From<Complex32> for ComplexScalar {
    fn from(value: Complex32) -> Self {
        Self::new(value.re.into(), value.im.into())
    }
}

impl From<Complex64> for ComplexScalar {
    fn from(value: Complex64) -> Self {
        Self::new(value.re, value.im)
    }
}

impl From<ComplexElem<f64>> for ComplexScalar {
    fn from(value: ComplexElem<f64>) -> Self {
        value.0.into()
    }
}

impl From<ComplexScalar> for Complex64 {
    fn from(value: ComplexScalar) -> Self {
        Self::new(value.re, value.im)
    }
}

impl Neg for ComplexScalar {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.re, -self.im)
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl $operator for ComplexScalar {
            type Output = Self;

            fn $method(self, rhs: Self) -> Self {
                Complex64::from(self).$method(Complex64::from(rhs)).into()
            }
        }

        impl $operator<f64> for ComplexScalar {
            type Output = Self;

            fn $method(self, rhs: f64) -> Self {
                Complex64::from(self).$method(rhs).into()
            }
        }

        impl $operator<ComplexScalar> for f64 {
            type Output = ComplexScalar;

            fn $method(self, rhs: ComplexScalar) -> ComplexScalar {
                self.$method(Complex64::from(rhs)).into()
            }
        }
    )*};
}

operators!(Add::add, Sub::sub, Mul::mul, Div::div);
