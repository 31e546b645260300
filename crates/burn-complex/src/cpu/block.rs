//! A short run of floats, on which each step of a formula becomes a few vector instructions.

use core::array::from_fn;
use core::ops::{Add, Div, Mul, Neg, Sub};

use super::CpuFloat;
use crate::formula::{Arithmetic, Comparison, RealFunction};

pub(super) const LANES: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Block<F>(pub [F; LANES]);

macro_rules! operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl<F: CpuFloat> $operator for Block<F> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, rhs: Self) -> Self {
                Self(from_fn(|lane| self.0[lane].$method(rhs.0[lane])))
            }
        }
    )*};
}

operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl<F: CpuFloat> Neg for Block<F> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(self.0.map(F::neg))
    }
}

impl<F: CpuFloat> Arithmetic for Block<F> {
    type Mask = [bool; LANES];

    fn is_double(&self) -> bool {
        size_of::<F>() == size_of::<f64>()
    }

    #[inline(always)]
    fn constant(&self, value: f64) -> Self {
        Self([F::from_elem(value); LANES])
    }

    #[inline]
    fn apply(self, function: RealFunction) -> Self {
        Self(match function {
            RealFunction::Abs => self.0.map(F::abs),
            RealFunction::Sqrt => self.0.map(F::sqrt),
            RealFunction::Exp => self.0.map(F::exp),
            RealFunction::Log => self.0.map(F::ln),
            RealFunction::Log1p => self.0.map(F::ln_1p),
            RealFunction::Sin => self.0.map(F::sin),
            RealFunction::Cos => self.0.map(F::cos),
            RealFunction::Tanh => self.0.map(F::tanh),
            RealFunction::Atan => self.0.map(F::atan),
        })
    }

    #[inline(always)]
    fn compare(&self, comparison: Comparison, rhs: &Self) -> Self::Mask {
        from_fn(|lane| match comparison {
            Comparison::Less => self.0[lane] < rhs.0[lane],
            Comparison::Equal => self.0[lane] == rhs.0[lane],
            Comparison::Greater => self.0[lane] > rhs.0[lane],
        })
    }

    #[inline(always)]
    fn replace(self, mask: &Self::Mask, other: Self) -> Self {
        Self(from_fn(|lane| if mask[lane] { other.0[lane] } else { self.0[lane] }))
    }
}
