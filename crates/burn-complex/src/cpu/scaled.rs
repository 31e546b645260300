//! A running product with a separate exponent, so that intermediate values cannot overflow or underflow.

use num_complex::{Complex, Complex64};

use super::CpuFloat;

/// `2^exponent`, which must be a normal f64.
#[inline(always)]
pub(super) fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits((exponent.wrapping_add(1023) as u64) << 52)
}

/// `mantissa·2^exponent`.
#[derive(Clone, Copy)]
pub(super) struct Scaled {
    mantissa: Complex64,
    exponent: i64,
}

fn shifted(z: Complex64, exponent: i64) -> Complex64 {
    let exponent = exponent.clamp(-4096, 4096) as i32;
    Complex::new(libm::scalbn(z.re, exponent), libm::scalbn(z.im, exponent))
}

impl Scaled {
    pub const ONE: Self = Self { mantissa: Complex64::ONE, exponent: 0 };

    fn of(z: Complex64) -> Self {
        let exponent = i64::from(libm::frexp(z.re.abs().max(z.im.abs())).1);
        Self { mantissa: shifted(z, -exponent), exponent }
    }

    #[inline]
    pub fn times<F: CpuFloat>(self, factor: Complex<F>) -> Self {
        let factor = Complex64::new(factor.re.elem(), factor.im.elem());
        let mantissa = self.mantissa * factor;
        if (1e-150..1e150).contains(&mantissa.l1_norm()) {
            return Self { mantissa, ..self };
        }
        let [own, other] = [self.mantissa, factor].map(Self::of);
        let exponent = self.exponent + own.exponent + other.exponent;
        Self { mantissa: own.mantissa * other.mantissa, exponent }
    }

    /// A mantissa whose larger part is from ½ to 1 in size, and its exponent.
    pub fn parts<F: CpuFloat>(self) -> (Complex<F>, i64) {
        let Self { mantissa: Complex { re, im }, exponent } = Self::of(self.mantissa);
        (Complex::new(F::from_elem(re), F::from_elem(im)), self.exponent + exponent)
    }

    #[inline]
    pub fn value<F: CpuFloat>(self) -> Complex<F> {
        let z = match self.exponent {
            0 => self.mantissa,
            // Most long products underflow to zero. This shortcut avoids slow subnormal arithmetic.
            ..-1600 => self.mantissa * 0.0,
            exponent => shifted(self.mantissa, exponent),
        };
        Complex::new(F::from_elem(z.re), F::from_elem(z.im))
    }
}
