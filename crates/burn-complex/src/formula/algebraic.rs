//! Magnitude, angle, division and square root.
//!
//! None of them squares a part: they work with the ratio of the smaller part to the larger, so
//! they overflow and underflow only when the result does.

use core::f64::consts::{FRAC_PI_2, PI};

use super::real_functions::{atan_unit, clamp, folded, guarded, is_sign_negative, negate_where};
use super::{Arithmetic, Comparison, Parts};

/// The absolute values of the two parts, sorted by size.
pub(super) struct Sides<R: Arithmetic> {
    pub long: R,
    pub short: R,
    /// `short / long`: zero at the origin, and one when both are infinite.
    pub ratio: R,
    /// Where the imaginary part is the larger.
    pub steep: R::Mask,
}

impl<R: Arithmetic> Parts<R> {
    pub(super) fn sides(self) -> Sides<R> {
        let Parts { re, im } = self.map(folded);
        let steep = re.compare(Comparison::Less, &im);
        let (long, short) = (re.clone().replace(&steep, im.clone()), im.replace(&steep, re));
        // A constant has no slope, so a tracked tie takes one only where the quotient may fail.
        let tied = if short.is_tracked() {
            short.clone().fill(&short.below(1e30), -1.0)
        } else {
            short.clone()
        };
        let ratio = (short.clone() / guarded(long.clone(), R::is_zero))
            .fill(&tied.compare(Comparison::Equal, &long), 1.0)
            .fill(&(long.clone() + short.clone()).is_zero(), 0.0);
        Sides { long, short, ratio, steep }
    }

    pub fn magnitude(self) -> R {
        let Sides { long, ratio, .. } = self.sides();
        long * ratio.square().plus(1.0).sqrt()
    }

    /// In `[−π, π]`; on the negative real axis, the sign of the zero picks the side.
    pub fn angle(self) -> R {
        let (left, lower) = (is_sign_negative(&self.re), is_sign_negative(&self.im));
        let Sides { ratio, steep, .. } = self.sides();
        let octant = atan_unit(ratio);
        let quadrant = octant.clone().replace(&steep, (-octant).plus(FRAC_PI_2));
        let half = quadrant.clone().replace(&left, (-quadrant).plus(PI));
        negate_where(half, &lower)
    }

    /// `z / |z|`, and zero at zero.
    pub fn sign(self) -> Self {
        let bound = self.re.largest();
        // Halving keeps the magnitude of two large parts finite.
        let large = (self.re.clone().abs() + self.im.clone().abs()).above(bound);
        let z = self.map(|part| part.clone().replace(&large, part.times(0.5)));
        let magnitude = z.clone().magnitude();
        let at_origin = magnitude.is_zero();
        let divisor = magnitude.fill(&at_origin, 1.0);
        z.map(|part| part / divisor.clone())
    }

    /// Clamps each part to a quarter of the largest float, so that `|re| + |im|` is finite.
    pub(super) fn without_infinities(self) -> Self {
        self.map(|part| {
            let bound = part.largest() / 4.0;
            clamp(part, bound)
        })
    }

    /// Smith's form of `1 / z`, as `numerator / denominator` with a numerator of size near one.
    fn inverse_fraction(self) -> (Self, R) {
        let Parts { re, im } = self;
        let steep = re.clone().abs().compare(Comparison::Less, &im.clone().abs());
        let (long, short) = (re.clone().replace(&steep, im.clone()), im.replace(&steep, re));
        let ratio = short / long.clone().fill(&long.is_zero(), 1.0);
        let major = ratio.clone().square().plus(1.0).recip();
        let minor = ratio * major.clone();
        let re = major.clone().replace(&steep, minor.clone());
        (Self::new(re, -minor.replace(&steep, major)), long)
    }

    pub fn divide(self, divisor: Self) -> Self {
        let (numerator, denominator) = divisor.inverse_fraction();
        (self * numerator).map(|part| part / denominator.clone())
    }

    pub fn recip(self) -> Self {
        let (numerator, denominator) = self.inverse_fraction();
        numerator.map(|part| part / denominator.clone())
    }

    /// `1 / z`, but zero at the origin, where PyTorch gives `angle` and `sgn` a zero gradient.
    pub(super) fn recip_or_zero(self) -> Self {
        let pole = self.is_zero();
        self.recip().map(|part| part.fill(&pole, 0.0))
    }

    /// The root with a non-negative real part. The cut lies along the negative real axis.
    pub fn sqrt(self) -> Self {
        let left =
            if self.re.is_tracked() { is_sign_negative(&self.re) } else { self.re.below(0.0) };
        let (lower, height) = (is_sign_negative(&self.im), folded(self.im.clone()));
        let Sides { long, ratio, steep, .. } = self.sides();

        // major = √((|re| + |z|) / 2) and minor = |im| / (2·major), so that nothing cancels.
        let width = long.constant(1.0).replace(&steep, ratio.clone());
        let major = long.sqrt() * (width + ratio.square().plus(1.0).sqrt()).times(0.5).sqrt();
        let flat = if height.is_tracked() { major.is_zero() } else { height.is_zero() };
        let endless = height.above(height.largest());
        let minor =
            (height.clone() / major.clone().times(2.0)).fill(&flat, 0.0).replace(&endless, height);

        let re = major.clone().replace(&left, minor.clone());
        Self::new(re, negate_where(minor.replace(&left, major), &lower))
    }
}
