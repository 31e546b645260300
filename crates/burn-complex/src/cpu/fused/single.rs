//! Functions of an f32 with no branch and no call, so that a loop of them becomes vector code.

use core::f32::consts::{FRAC_1_SQRT_2, FRAC_2_PI, LOG2_E};
use core::f64::consts::FRAC_PI_2;

/// Adding this leaves the nearest integer in the lowest bits.
const ROUNDER: f32 = (3 << 22) as f32;
/// ln 2 as high + low. The high term has so few bits that its product with an exponent is exact.
const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];

/// Fused where processors have the instruction, which halves a polynomial's time.
#[inline(always)]
fn multiply_add(x: f32, y: f32, z: f32) -> f32 {
    #[cfg(all(feature = "std", any(target_arch = "x86_64", target_arch = "aarch64")))]
    return x.mul_add(y, z);
    #[cfg(not(all(feature = "std", any(target_arch = "x86_64", target_arch = "aarch64"))))]
    return x * y + z;
}

/// `c₀ + c₁x + c₂x² + …`.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[N - 1];
    for at in (0..N - 1).rev() {
        sum = multiply_add(sum, x, coefficients[at]);
    }
    sum
}

/// Computes `exp(x)` as `2ᵏ·exp(r)`, where `r` is small enough for a Taylor series.
#[inline(always)]
pub(in crate::cpu) fn exp(x: f32) -> f32 {
    const TAYLOR: [f32; 6] =
        [1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0];

    let x = x.clamp(-105.0, 89.0);
    let rounded = x * LOG2_E + ROUNDER;
    let (k, exponent) =
        (rounded - ROUNDER, rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32);
    let r = x - k * LN_2[0] - k * LN_2[1];
    // 2ᵏ is applied as two factors, since it may underflow or overflow by itself.
    let power = |exponent: i32| f32::from_bits((exponent.wrapping_add(127) as u32) << 23);
    let half = exponent >> 1;
    (1.0 + (r + r * r * polynomial(r, TAYLOR))) * power(half) * power(exponent - half)
}

/// `2ˣ` for a whole `x`, with zero and infinity past the normal range.
#[inline(always)]
pub(super) fn power_of_two(x: f32) -> f32 {
    f32::from_bits((x.clamp(-127.0, 128.0) + ROUNDER).to_bits().wrapping_add(127) << 23)
}

/// Writes `x` as `2ᵏ·(1 + f)` with `|f|` under 0.42, and `log(1 + f)` as `2·atanh(f / (2 + f))`.
#[inline(always)]
pub(in crate::cpu) fn log(x: f32) -> f32 {
    const ATANH: [f32; 5] = [2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0, 2.0 / 11.0];
    let (normal, shift) = if x < f32::MIN_POSITIVE { (x * (1 << 24) as f32, 24) } else { (x, 0) };
    let exponent = normal.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let f = f32::from_bits(normal.to_bits().wrapping_sub((exponent << 23) as u32)) - 1.0;
    let (k, s) = ((exponent - shift) as f32, f / (2.0 + f));
    // `2s` is `f − s·f`, which leaves the leading term exact.
    let rest = s * (s * s * polynomial(s * s, ATANH) - f);
    let finite = k * LN_2[1] + rest + f + k * LN_2[0];
    let other = if x == 0.0 { f32::NEG_INFINITY } else { f32::NAN };
    let unbounded = if x > 0.0 { x } else { other };
    if (x > 0.0) & (x < f32::INFINITY) { finite } else { unbounded }
}

/// Whether [`sine`] is accurate for all of `angles`.
#[inline(always)]
pub(super) fn are_moderate(angles: &[f32]) -> bool {
    angles.iter().fold(true, |all, angle| all & (angle.abs() <= 1e5))
}

/// The sine of `x` plus this many quarter turns.
#[inline(always)]
pub(in crate::cpu) fn sine(x: f32, quarters: u32) -> f32 {
    // π/2 as high + low, of which the high term has 33 bits.
    const HIGH: f64 = f64::from_bits(FRAC_PI_2.to_bits() >> 20 << 20);
    const LOW: f64 = 6.077_100_506_506_192e-11;
    const SINE: [f32; 4] = [-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0];
    const COSINE: [f32; 5] = [-0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0, -1.0 / 3_628_800.0];

    let rounded = x * FRAC_2_PI + ROUNDER;
    let (k, quadrant) = (f64::from(rounded - ROUNDER), rounded.to_bits().wrapping_add(quarters));
    let r = (f64::from(x) - k * HIGH - k * LOW) as f32;
    let sine = (r + r * (r * r) * polynomial(r * r, SINE)).copysign(r);
    let cosine = 1.0 + r * r * polynomial(r * r, COSINE);
    f32::from_bits(
        (if quadrant & 1 == 0 { sine } else { cosine }).to_bits() ^ (quadrant >> 1 << 31),
    )
}

/// A continued fraction near zero, and `1 − 2 / (exp(2|x|) + 1)` elsewhere. They share one division.
#[inline(always)]
pub(super) fn tanh(x: f32) -> f32 {
    let (size, square) = (x.abs().clamp(0.0, 10.0), x * x);
    let near =
        [size, size * square * (315.0 + 14.0 * square), polynomial(square, [945.0, 420.0, 15.0])];
    let far = [1.0, 2.0, exp(2.0 * size) + 1.0];
    let pick = |at: usize| if size < 0.625 { near[at] } else { far[at] };
    (pick(0) - pick(1) / pick(2)).copysign(x)
}

/// The coefficients are fits: of `(log₂ Φ(−x) + 1) / x` up to 6, weighted by `Φ(−x)`, and of `2ʳ` up to ±½.
#[inline(always)]
pub(super) fn normal_cdf(x: f32) -> f32 {
    const TAIL: [f32; 8] = [
        -1.151_109_2,
        -0.459_162_56,
        -0.052_663_602,
        0.007_339_537_6,
        -3.683_307e-4,
        -8.474_67e-5,
        1.741_411_1e-5,
        -9.968_976e-7,
    ];
    const POWER: [f32; 6] =
        [1.0, 0.693_146_9, 0.240_222_38, 0.055_508_93, 0.009_671_708, 1.321_867_7e-3];

    let size = x.abs();
    let exponent = multiply_add(size, polynomial(size, TAIL), -1.0);
    let rounded = exponent + ROUNDER;
    let whole = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    let fitted = whole * polynomial(exponent - (rounded - ROUNDER), POWER);
    let tail = if size > 6.0 { 0.0 } else { fitted };
    if x > 0.0 { 1.0 - tail } else { tail }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks the special values, and evenly spaced bit patterns across all of f32.
    fn assert_within(ulps: u32, ours: fn(f32) -> f32, exact: fn(f64) -> f64) {
        let special = [0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, 88.72, 88.73, -103.9, -104.0];
        for x in (0..=u32::MAX).step_by(9973).map(f32::from_bits).chain(special) {
            let (actual, expected) = (ours(x), exact(x.into()) as f32);
            let is_near = actual.to_bits().abs_diff(expected.to_bits()) <= ulps
                && actual.is_finite() == expected.is_finite();
            assert!(
                if expected.is_nan() { actual.is_nan() } else { is_near },
                "at {x:e}: {actual:e}, not {expected:e}"
            );
        }
    }

    #[test]
    fn exp_is_within_one_unit_of_the_last_place() {
        assert_within(1, exp, libm::exp);
    }

    #[test]
    fn the_others_are_within_two() {
        assert_within(2, log, libm::log);
        assert_within(2, tanh, libm::tanh);
        assert_within(2, |x| if are_moderate(&[x]) { sine(x, 0) } else { x.sin() }, libm::sin);
        assert_within(2, |x| if are_moderate(&[x]) { sine(x, 1) } else { x.cos() }, libm::cos);
    }

    #[test]
    fn the_normal_distribution_is_within_the_rounding_of_one() {
        for x in (0..=u32::MAX).step_by(997).map(f32::from_bits).chain([f32::INFINITY]) {
            let exact = libm::erfc(-f64::from(x) * core::f64::consts::FRAC_1_SQRT_2) / 2.0;
            let error = (f64::from(normal_cdf(x)) - exact).abs();
            assert!(
                if x.is_nan() { error.is_nan() } else { error < 1.5e-7 },
                "at {x:e}: {error:e}"
            );
        }
        assert_eq!([-7.0, f32::MIN, 7.0].map(normal_cdf), [0.0, 0.0, 1.0]);
    }

    #[test]
    fn powers_of_two_are_exact() {
        (-126..=128).for_each(|k| assert_eq!(power_of_two(k as f32), libm::exp2(k.into()) as f32));
    }
}
