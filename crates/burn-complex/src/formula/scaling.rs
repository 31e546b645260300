//! Exact scaling by powers of two, which keeps long products and sums of squares in range. No gradient
//! flows through an exponent.

use core::f64::consts::LOG2_E;

use super::program::Value;
use super::real_functions::clamp;
use super::{Arithmetic, Parts, RealFunction};

impl Value<'_> {
    /// The base-two logarithm of a size. It is always finite, and zero for a zero or a NaN.
    pub fn bits(self) -> Self {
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

    /// The two factors that make two to a whole `exponent`, which alone may be no float.
    pub(crate) fn halves_of(exponent: Value<'t>) -> [Value<'t>; 2] {
        let largest = if exponent.is_double() { f64::MAX_EXP } else { f32::MAX_EXP } - 2;
        let exponent = clamp(exponent.frozen(), f64::from(2 * largest));
        let half = exponent.times(0.5).floor();
        [half, exponent - half].map(Value::power_of_two)
    }

    /// This times two to a whole `exponent`. It saturates at zero and at infinity.
    pub fn shifted(self, exponent: Value<'t>) -> Self {
        Self::halves_of(exponent).into_iter().fold(self, Self::scale)
    }

    /// A power of two that brings the terms of a sum to where their squares can be summed, and its
    /// inverse, which is about `least` or more.
    pub fn range_factors(self, least: f64) -> [Value<'t>; 2] {
        // No further, so that a gradient times either stays in range too.
        let bound: f64 = num_traits::Float::powi(2.0, if self.re.is_double() { 640 } else { 80 });
        let total = self.size().sum().frozen().at_least(self.re.constant(least.max(1.0 / bound)));
        let exponent = clamp(total, bound).bits().floor();
        [-exponent, exponent].map(Value::power_of_two)
    }

    /// `√(weight·Σ|z|²)`, which overflows and underflows only if it must. Its slope at zero is zero.
    pub fn norm(self, weight: f64) -> Value<'t> {
        let [down, up] = self.range_factors(0.0);
        let scaled = self.scale(down);
        let energy = scaled.dot(scaled).sum() * up.scalar(weight);
        let is_zero = energy.is_zero();
        energy.fill(&is_zero, 1.0).sqrt().fill(&is_zero, 0.0) * up
    }
}
