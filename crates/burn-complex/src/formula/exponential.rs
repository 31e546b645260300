//! The exponential, the logarithms, powers, and the hyperbolic and circular functions.

use num_traits::Float;

use super::algebraic::Sides;
use super::real_functions::{folded, guarded, log1p, tanh};
use super::{Arithmetic, Parts};

/// `value·first·second`, where `first·second` alone may overflow and a zero must stay zero.
fn grow<R: Arithmetic>(value: R, first: &R, second: &R) -> R {
    let zero =
        guarded(value.clone(), |_| first.below(Float::sqrt(first.largest()) / 2.0)).is_zero();
    (value.clone() * first.clone() * second.clone()).replace(&zero, value)
}

/// `exp(−2|x|)` and `tanh(x)`: every hyperbolic function of `x` follows without overflow.
fn decay_and_tanh<R: Arithmetic>(x: R) -> (R, R) {
    let decay = folded(x.clone()).times(-2.0).exp();
    (decay.clone(), tanh(x, decay))
}

/// `tanh` of a real, finite however large `x` is.
pub(crate) fn real_tanh<R: Arithmetic>(x: R) -> R {
    decay_and_tanh(x).1
}

impl<R: Arithmetic> Parts<R> {
    pub fn exp(self) -> Self {
        // A non-finite angle is ignored only when the real part is −∞, where the modulus is exactly zero.
        let vanishes = self.re.below(-self.re.largest());
        let root = self.re.times(0.5).exp();
        let Parts { re: cos, im: sin } = Self::unit(self.im.fill(&vanishes, 0.0));
        Self::new(cos * root.clone() * root.clone(), grow(sin, &root, &root))
    }

    /// Uses a series near zero, since shading languages do not guarantee an accurate `sin` of small angles.
    pub fn expm1(self) -> Self {
        let near_zero = (self.re.clone().abs() + self.im.clone().abs()).below(0.5);
        // Far from zero the series would overflow, and spoil a gradient though it is not chosen.
        let small = self.clone().map(|part| match part.is_tracked() {
            true => part.constant(0.0).replace(&near_zero, part),
            false => part,
        });
        let term = |rest: Self, degree: u8| {
            (small.clone() * rest.plus(1.0)).map(|part| part.times(1.0 / f64::from(degree)))
        };
        let degree = if self.re.is_double() { 15 } else { 9 };
        let series = (1..=degree).rev().fold(Self::from_real(self.re.constant(0.0)), term);
        self.exp().plus(-1.0).replace(&near_zero, series)
    }

    pub(super) fn log_magnitude(self) -> R {
        let Sides { long, short, ratio, .. } = self.sides();
        // Near the unit circle, form |z|² − 1 without rounding |z|² first.
        let near_one = long.clone().plus(-1.0).abs().below(0.4);
        let excess = long.clone().plus(-1.0) * long.clone().plus(1.0) + short.square();
        let correction = log1p(ratio.square().replace(&near_one, excess));
        long.log().fill(&near_one, 0.0) + correction.times(0.5)
    }

    /// The cut lies along the negative real axis.
    pub fn log(self) -> Self {
        Self::new(self.clone().log_magnitude(), self.angle())
    }

    pub fn log1p(self) -> Self {
        let Parts { re, im } = self.clone();
        let near_zero = (re.clone().abs() + im.clone().abs()).below(0.5);
        let small = log1p(re.clone() * re.plus(2.0) + im.square()).times(0.5);
        let shifted = self.plus(1.0).log();
        Self::new(shifted.re.replace(&near_zero, small), shifted.im)
    }

    /// `log(z)`, with zero standing in at the origin.
    pub(super) fn log_or_zero(self) -> Self {
        let origin = self.is_zero();
        self.log().map(|part| part.fill(&origin, 0.0))
    }

    /// The principal value. `0^w` is one for `w = 0`, zero for `Re w > 0`, and else infinite.
    pub fn pow(self, exponent: Self) -> Self {
        let origin = self.is_zero();
        let trivial = exponent.is_zero();
        let at_origin =
            guarded(self.re.clone().abs(), |re| (re.clone() + self.im.clone().abs()).above(0.0))
                .recip()
                .fill(&exponent.re.above(0.0), 0.0);
        let Parts { re, im } = (exponent * self.log_or_zero()).exp();
        Self::new(re.replace(&origin, at_origin).fill(&trivial, 1.0), im.fill(&trivial, 0.0))
    }

    /// Multiplies by `cosh(x)`, which may overflow when the product does not.
    fn times_cosh(self, x: R, decay: R) -> Self {
        let root = folded(x).times(0.5).exp();
        let rest = root.clone() * decay.plus(1.0).times(0.5);
        self.map(|part| grow(part, &root, &rest))
    }

    pub fn sinh(self) -> Self {
        let (decay, tanh) = decay_and_tanh(self.re.clone());
        let Parts { re: cos, im: sin } = Self::unit(self.im);
        Self::new(tanh * cos, sin).times_cosh(self.re, decay)
    }

    pub fn cosh(self) -> Self {
        let (decay, tanh) = decay_and_tanh(self.re.clone());
        let Parts { re: cos, im: sin } = Self::unit(self.im);
        Self::new(cos, tanh * sin).times_cosh(self.re, decay)
    }

    /// `(tanh x + i·sech²x·sin y·cos y) / (tanh²x + sech²x·cos²y)`, whose terms are all bounded.
    pub fn tanh(self) -> Self {
        let endless = self.re.clone().abs().above(self.re.largest());
        let (decay, tanh) = decay_and_tanh(self.re);
        let Parts { re: cos, im: sin } = Self::unit(self.im.fill(&endless, 0.0));
        let damped_cos = decay.clone().times(4.0) / decay.plus(1.0).square() * cos.clone();
        let denominator = tanh.clone().square() + damped_cos.clone() * cos;
        Self::new(tanh, damped_cos * sin).map(|part| part / denominator.clone())
    }

    pub fn sin(self) -> Self {
        self.times_i().sinh().over_i()
    }

    pub fn cos(self) -> Self {
        self.times_i().cosh()
    }

    pub fn tan(self) -> Self {
        self.times_i().tanh().over_i()
    }
}
