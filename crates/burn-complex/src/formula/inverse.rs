//! The inverse circular and hyperbolic functions, with the branch cuts of C99 and PyTorch.
//!
//! They follow Kahan's method of factoring `1 − z²` into two square roots, which neither cancels
//! near `±1` nor overflows, and which carries the sign of a zero to the right side of each cut.

use super::real_functions::{asinh, folded, is_sign_negative, log1p, negate_where};
use super::{Arithmetic, Parts};

impl<R: Arithmetic> Parts<R> {
    /// `√(1 − z)` and `√(1 + z)`.
    pub(super) fn circular_roots(self) -> (Self, Self) {
        let z = self.without_infinities();
        ((-z.clone()).plus(1.0).sqrt(), z.plus(1.0).sqrt())
    }

    /// `√(z − 1)` and `√(z + 1)`.
    pub(super) fn hyperbolic_roots(self) -> (Self, Self) {
        let z = self.without_infinities();
        (z.clone().plus(-1.0).sqrt(), z.plus(1.0).sqrt())
    }

    /// `asinh(x)`, made infinite wherever `self` is, which undoes the clamping of `without_infinities`.
    fn unbounded_asinh(self, x: R) -> R {
        let long = self.sides().long;
        let infinite = long.above(long.largest());
        let value = asinh(x);
        value.clone().replace(&infinite, value * long)
    }

    /// Cuts along the real axis, outside `[−1, 1]`.
    pub fn asin(self) -> Self {
        let (minus, plus) = self.clone().circular_roots();
        let cosine = (minus.clone() * plus.clone()).re;
        let re = Self::new(cosine, self.clone().without_infinities().re).angle();
        Self::new(re, self.unbounded_asinh(plus.mul_conj(minus).im))
    }

    /// Cuts along the real axis, outside `[−1, 1]`.
    pub fn acos(self) -> Self {
        let (minus, plus) = self.clone().circular_roots();
        let re = Self::new(plus.re.clone(), minus.re.clone()).angle().times(2.0);
        Self::new(re, self.unbounded_asinh(minus.mul_conj(plus).im))
    }

    /// A cut along the real axis, below one.
    pub fn acosh(self) -> Self {
        let (minus, plus) = self.clone().hyperbolic_roots();
        let im = Self::new(plus.re.clone(), minus.im.clone()).angle().times(2.0);
        Self::new(self.unbounded_asinh(minus.dot(plus)), im)
    }

    /// Cuts along the real axis, outside `(−1, 1)`.
    pub fn atanh(self) -> Self {
        let left = is_sign_negative(&self.re);
        let z = Self::new(folded(self.re), self.im).without_infinities();
        let (minus, plus) = ((-z.clone()).plus(1.0), z.clone().plus(1.0));

        // ½·log(|1 + z| / |1 − z|), which cancels unless z is close to the pole.
        let gap = minus.clone().magnitude();
        let far = log1p((z.re / gap.clone() / gap.clone()).times(4.0)).times(0.25);
        let close = (plus.clone().log_magnitude() - gap.clone().log()).times(0.5);
        let re = negate_where(far.replace(&gap.below(0.5), close), &left);
        Self::new(re, (plus.angle() - minus.angle()).times(0.5))
    }

    /// Cuts along the imaginary axis, outside `[−i, i]`.
    pub fn asinh(self) -> Self {
        self.swapped().asin().swapped()
    }

    /// Cuts along the imaginary axis, outside `(−i, i)`.
    pub fn atan(self) -> Self {
        self.swapped().atanh().swapped()
    }
}
