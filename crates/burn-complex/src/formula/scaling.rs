//! Exact scaling by powers of two, which keeps long products and sums of squares in range. No gradient
//! flows through an exponent.

use core::f64::consts::LOG2_E;

use super::program::Value;
use super::real_functions::clamp;
use super::{Arithmetic, Parts, RealFunction};

impl Value<'_> {
    /// The base-two logarithm of a non-negative value. It is always finite, and zero for a zero or a NaN.
    pub fn log2(self) -> Self {
        let size = self.frozen();
        size.constant(0.0)
            .replace(&size.above(0.0), clamp(size, size.largest()).log().times(LOG2_E))
    }

    fn power_of_two(self) -> Self {
        self.frozen().apply(RealFunction::PowerOfTwo)
    }
}

impl<'t> Parts<Value<'t>> {
    /// `|re| + |im|`, which is within √2 of the magnitude.
    pub fn size(self) -> Value<'t> {
        self.re.abs() + self.im.abs()
    }

    /// Two factors of `2^exponent`, for an integer `exponent`. The power itself may not fit in a float.
    pub(crate) fn halves_of(exponent: Value<'t>) -> [Value<'t>; 2] {
        let largest = if exponent.is_double() { f64::MAX_EXP } else { f32::MAX_EXP } - 2;
        let exponent = clamp(exponent.frozen(), f64::from(2 * largest));
        let half = exponent.times(0.5).floor();
        [half, exponent - half].map(Value::power_of_two)
    }

    /// `self·2^exponent`, for an integer `exponent`. It saturates at zero and at infinity.
    pub fn shifted(self, exponent: Value<'t>) -> Self {
        Self::halves_of(exponent).into_iter().fold(self, Self::scale)
    }

    /// `[down, up]`: a power of two that scales the terms of a sum so that their squares can be summed in
    /// range, and its inverse, which is at least about `least`.
    pub fn range_factors(self, least: f64) -> [Value<'t>; 2] {
        // The factors are bounded, so that a gradient times either factor stays in range too.
        let bound: f64 = num_traits::Float::powi(2.0, if self.re.is_double() { 640 } else { 80 });
        let total = self.size().sum().frozen().at_least(self.re.constant(least.max(1.0 / bound)));
        let exponent = clamp(total, bound).log2().floor();
        [-exponent, exponent].map(Value::power_of_two)
    }

    /// `√(weight·Σ|z|²)`, which leaves the float range only if the result does. Its gradient at 0 is 0.
    pub fn norm(self, weight: f64) -> Value<'t> {
        let [down, up] = self.range_factors(0.0);
        let scaled = self.scale(down);
        let energy = scaled.dot(scaled).sum() * up.scalar(weight);
        let is_zero = energy.is_zero();
        energy.fill(&is_zero, 1.0).sqrt().fill(&is_zero, 0.0) * up
    }
}
