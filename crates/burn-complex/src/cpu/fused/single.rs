//! Functions of an f32 with no branch and no call, so that a loop of them becomes vector code.

use core::f32::consts::LOG2_E;

/// `c₀ + c₁x + c₂x² + …`.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[N - 1];
    for at in (0..N - 1).rev() {
        sum = sum * x + coefficients[at];
    }
    sum
}

/// Computes `exp(x)` as `2ᵏ·exp(r)`, where `r` is small enough for a Taylor series.
#[inline(always)]
pub(super) fn exp(x: f32) -> f32 {
    // Adding this leaves the nearest integer in the lowest bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    // ln 2 as high + low. The high term has so few bits that its product with `k` is exact.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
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

/// The coefficients are least-squares fits: of `erf(x) / x` in `x²` up to 1, and of `ln erfc(x)` in
/// `x − 1` from there to 4, weighted by `erfc(x)`.
#[inline(always)]
pub(super) fn erf(x: f32) -> f32 {
    const NEAR: [f32; 7] = [
        core::f32::consts::FRAC_2_SQRT_PI,
        -0.376_126_26,
        0.112_835_97,
        -0.026_854_329,
        0.005_189_312,
        -8.018_855e-4,
        7.882_497_4e-5,
    ];
    const FAR: [f32; 6] =
        [-1.849_605_6, -2.638_958_7, -0.843_224_8, -0.041_033_648, 0.009_036_382, -1.154_876_3e-3];

    // Past 4.5 the result is 1, and clamping there avoids slow subnormal numbers.
    let size = x.abs().clamp(0.0, 4.5);
    let near = size * polynomial(size * size, NEAR);
    let far = 1.0 - exp(polynomial(size - 1.0, FAR));
    (if size < 1.0 { near } else { far }).copysign(x)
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
                if x.is_nan() { actual.is_nan() } else { is_near },
                "at {x:e}: {actual:e}, not {expected:e}"
            );
        }
    }

    #[test]
    fn exp_is_within_one_unit_of_the_last_place() {
        assert_within(1, exp, libm::exp);
    }

    #[test]
    fn erf_is_within_two() {
        assert_within(2, erf, libm::erf);
    }
}
