//! Runs a formula while a kernel is expanded, so that its steps become the kernel's instructions.

use core::cell::RefCell;
use core::ops::{Add, Div, Mul, Neg, Sub};

use cubecl::prelude::*;

use crate::formula::{Arithmetic, Comparison, RealFunction};

/// One float of one unit.
#[derive(Clone)]
pub(super) struct Traced<'a, 'scope, F: Float> {
    pub scope: &'a RefCell<&'scope mut Scope>,
    pub value: NativeExpand<F>,
}

impl<F: Float> Traced<'_, '_, F> {
    fn emit(&self, step: impl FnOnce(&mut Scope, NativeExpand<F>) -> NativeExpand<F>) -> Self {
        let value = step(&mut self.scope.borrow_mut(), self.value.clone());
        Self { scope: self.scope, value }
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl<F: Float> $operator for Traced<'_, '_, F> {
            type Output = Self;

            fn $method(self, rhs: Self) -> Self {
                self.emit(|scope, lhs| cubecl::frontend::$method::expand(scope, lhs, rhs.value))
            }
        }
    )*};
}

operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl<F: Float> Neg for Traced<'_, '_, F> {
    type Output = Self;

    /// A product, because some shader compilers negate as `0 − x`, which loses the sign of zero.
    fn neg(self) -> Self {
        self.times(-1.0)
    }
}

impl<F: Float> Arithmetic for Traced<'_, '_, F> {
    type Mask = NativeExpand<bool>;

    fn is_double(&self) -> bool {
        F::as_type(&self.scope.borrow()).size() == size_of::<f64>()
    }

    fn constant(&self, value: f64) -> Self {
        self.emit(|scope, _| NativeExpand::from_lit(scope, value))
    }

    fn apply(self, function: RealFunction) -> Self {
        self.emit(match function {
            RealFunction::Abs => F::__expand_abs,
            RealFunction::Sqrt => F::__expand_sqrt,
            RealFunction::Exp => F::__expand_exp,
            RealFunction::Log => F::__expand_ln,
            RealFunction::Log1p => F::__expand_log1p,
            RealFunction::Sin => F::__expand_sin,
            RealFunction::Cos => F::__expand_cos,
            RealFunction::Tanh => F::__expand_tanh,
            RealFunction::Atan => F::__expand_atan,
        })
    }

    fn compare(&self, comparison: Comparison, rhs: &Self) -> Self::Mask {
        let compare = match comparison {
            Comparison::Less => lt::expand::<F>,
            Comparison::Equal => eq::expand::<F>,
            Comparison::Greater => gt::expand::<F>,
        };
        compare(&mut self.scope.borrow_mut(), self.value.clone(), rhs.value.clone())
    }

    fn replace(self, mask: &Self::Mask, other: Self) -> Self {
        self.emit(|scope, kept| select::expand(scope, mask.clone(), other.value, kept))
    }
}
