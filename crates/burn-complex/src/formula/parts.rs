//! A complex number as two reals, and its ring operations.

use core::ops::{Add, Mul, Neg, Sub};

use super::Arithmetic;

#[derive(Clone, Copy)]
pub struct Parts<R> {
    pub re: R,
    pub im: R,
}

impl<R> Parts<R> {
    pub fn new(re: R, im: R) -> Self {
        Self { re, im }
    }

    pub fn map<T>(self, mut f: impl FnMut(R) -> T) -> Parts<T> {
        Parts::new(f(self.re), f(self.im))
    }

    /// Exchanges the parts: `i·conj(z)`.
    pub fn swapped(self) -> Self {
        Self::new(self.im, self.re)
    }
}

impl<R: Arithmetic> Parts<R> {
    pub fn from_real(re: R) -> Self {
        let im = re.constant(0.0);
        Self::new(re, im)
    }

    /// `exp(i·angle)`.
    pub fn unit(angle: R) -> Self {
        Self::new(angle.clone().cos(), angle.sin())
    }

    pub fn conj(self) -> Self {
        Self::new(self.re, -self.im)
    }

    pub fn times_i(self) -> Self {
        Self::new(-self.im, self.re)
    }

    pub fn over_i(self) -> Self {
        Self::new(self.im, -self.re)
    }

    pub fn scale(self, factor: R) -> Self {
        Self::new(self.re * factor.clone(), self.im * factor)
    }

    /// Adds a real, keeping the sign of a zero imaginary part.
    pub fn plus(self, value: f64) -> Self {
        Self::new(self.re.plus(value), self.im)
    }

    pub fn square(self) -> Self {
        self.clone() * self
    }

    /// `Re(conj(self)·rhs)`.
    pub fn dot(self, rhs: Self) -> R {
        self.re * rhs.re + self.im * rhs.im
    }

    /// `self·conj(rhs)`.
    pub fn mul_conj(self, rhs: Self) -> Self {
        let re = self.clone().dot(rhs.clone());
        Self::new(re, self.im * rhs.re - self.re * rhs.im)
    }

    /// `other` where `mask` holds, and `self` elsewhere.
    pub fn replace(self, mask: &R::Mask, other: Self) -> Self {
        Self::new(self.re.replace(mask, other.re), self.im.replace(mask, other.im))
    }

    pub fn is_zero(&self) -> R::Mask {
        (self.re.clone().abs() + self.im.clone().abs()).is_zero()
    }
}

impl<R: Arithmetic> Add for Parts<R> {
    type Output = Self;

    fn add(self, rhs: Self) -> Self {
        Self::new(self.re + rhs.re, self.im + rhs.im)
    }
}

impl<R: Arithmetic> Sub for Parts<R> {
    type Output = Self;

    fn sub(self, rhs: Self) -> Self {
        Self::new(self.re - rhs.re, self.im - rhs.im)
    }
}

impl<R: Arithmetic> Mul for Parts<R> {
    type Output = Self;

    fn mul(self, rhs: Self) -> Self {
        let re = self.re.clone() * rhs.re.clone() - self.im.clone() * rhs.im.clone();
        Self::new(re, self.re * rhs.im + self.im * rhs.re)
    }
}

impl<R: Arithmetic> Neg for Parts<R> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(|part| -part)
    }
}
