//! Real functions that backends lack, or compute too coarsely.
//!
//! Shading languages guarantee little accuracy for `log1p`, `tanh` and `atan`, so f32 uses short series. They
//! have no f64 versions, so f64 needs a backend with a full maths library and calls that.

use core::f64::consts::{FRAC_PI_4, LN_2, SQRT_2};

use super::{Arithmetic, RealFunction};

/// `x·(c₀ + c₁x² + c₂x⁴ + …)`.
fn odd_series<R: Arithmetic>(x: R, coefficients: impl DoubleEndedIterator<Item = f64>) -> R {
    let square = x.clone().square();
    let sum = coefficients.rfold(x.constant(0.0), |sum, c| (sum * square.clone()).plus(c));
    sum * x
}

pub(super) fn log1p<R: Arithmetic>(x: R) -> R {
    if x.is_double() {
        return x.apply(RealFunction::Log1p);
    }
    // log(1 + x) = 2·atanh(x / (2 + x))
    let near_zero = x.clone().abs().below(0.5);
    let ratio = x.clone() / x.clone().plus(2.0);
    let series = odd_series(ratio, (0..7).map(|k| 2.0 / f64::from(2 * k + 1)));
    x.plus(1.0).log().replace(&near_zero, series)
}

/// The arctangent of `0 ≤ x ≤ 1`.
pub(super) fn atan_unit<R: Arithmetic>(x: R) -> R {
    if x.is_double() {
        return x.apply(RealFunction::Atan);
    }
    // atan(x) = π/4 + atan((x − 1) / (x + 1))
    let far = x.above(SQRT_2 - 1.0);
    let reduced = x.clone().plus(-1.0) / x.clone().plus(1.0);
    let offset = x.constant(0.0).fill(&far, FRAC_PI_4);
    let terms = (0..8).map(|k| f64::from(1 - k % 2 * 2) / f64::from(2 * k + 1));
    odd_series(x.replace(&far, reduced), terms) + offset
}

/// `tanh(x)`, given `decay = exp(−2|x|)`.
pub(super) fn tanh<R: Arithmetic>(x: R, decay: R) -> R {
    if x.is_double() {
        return x.apply(RealFunction::Tanh);
    }
    const TAYLOR: [f64; 7] = [
        1.0,
        -1.0 / 3.0,
        2.0 / 15.0,
        -17.0 / 315.0,
        62.0 / 2835.0,
        -1382.0 / 155925.0,
        21844.0 / 6081075.0,
    ];
    let near_zero = x.clone().abs().below(0.4);
    let far = negate_where((-decay.clone()).plus(1.0) / decay.plus(1.0), &x.below(0.0));
    far.replace(&near_zero, odd_series(x, TAYLOR.into_iter()))
}

pub(super) fn asinh<R: Arithmetic>(x: R) -> R {
    let negative = is_sign_negative(&x);
    let x = folded(x);
    let square = x.clone().square();
    let moderate = log1p(x.clone() + square.clone() / square.plus(1.0).sqrt().plus(1.0));
    let huge = x.above(1e8);
    negate_where(moderate.replace(&huge, guarded(x, |x| x.below(1.0)).log().plus(LN_2)), &negative)
}

/// The sign bit, which Burn does not expose. For a zero, the sign of `1 / x` gives it.
pub(super) fn is_sign_negative<R: Arithmetic>(x: &R) -> R::Mask {
    (x.clone().recip() + x.clone()).below(0.0)
}

pub(super) fn negate_where<R: Arithmetic>(x: R, mask: &R::Mask) -> R {
    x.clone().replace(mask, -x)
}

/// `|x|`, whose slope at zero is that of the side which the sign bit names. That of `abs` is zero.
pub(super) fn folded<R: Arithmetic>(x: R) -> R {
    if x.is_tracked() { negate_where(x.clone(), &is_sign_negative(&x)) } else { x.abs() }
}

/// `x`, with 1 where `is_unused` holds. A branch that is not taken gets a gradient of zero, which its poles would make NaN.
pub(super) fn guarded<R: Arithmetic>(x: R, is_unused: impl FnOnce(&R) -> R::Mask) -> R {
    if x.is_tracked() { x.clone().fill(&is_unused(&x), 1.0) } else { x }
}

/// Limits `x` to `±bound`, and keeps a NaN.
pub(super) fn clamp<R: Arithmetic>(x: R, bound: f64) -> R {
    let (high, low) = (x.above(bound), x.below(-bound));
    x.fill(&high, bound).fill(&low, -bound)
}
