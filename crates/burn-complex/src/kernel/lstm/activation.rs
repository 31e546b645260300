//! The functions of the gates.

use cubecl::{intrinsic, prelude::*};

use crate::formula::real_tanh;
use crate::kernel::fused::inline;

#[cube]
#[allow(unused_variables)]
fn by_formula<F: Float>(x: F) -> F {
    intrinsic!(|scope| inline(scope, *x.expand, true, |x| real_tanh(x)).into())
}

/// Shaders use a formula, because Metal's built-in `tanh` is NaN past 44.
#[cube]
pub(super) fn tanh<F: Float>(x: F, #[comptime] is_shader: bool) -> F {
    if is_shader { by_formula::<F>(x) } else { F::tanh(x) }
}

/// Uses `tanh`, because a division compiles to a branch, which would keep the four gates from overlapping.
#[cube]
pub(super) fn sigmoid<F: Float>(x: F, #[comptime] is_shader: bool) -> F {
    F::new(0.5) * tanh::<F>(F::new(0.5) * x, is_shader) + F::new(0.5)
}
