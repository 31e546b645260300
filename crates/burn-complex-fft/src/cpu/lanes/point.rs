//! Complex arithmetic on one point of every line of a bundle.

use std::ops::{Add, Sub};

use num_complex::Complex32;
use pulp::Simd;

use super::vector::Vector;

/// A point as it lies in a bundle: the real parts, then the imaginary ones.
pub(super) type Parts<S> = [Vector<S>; 2];

#[derive(Clone, Copy)]
pub(super) struct Point<S: Simd> {
    simd: S,
    re: Vector<S>,
    im: Vector<S>,
}

impl<S: Simd> Point<S> {
    #[inline(always)]
    pub fn new(simd: S, [re, im]: Parts<S>) -> Self {
        Self { simd, re, im }
    }

    #[inline(always)]
    pub fn parts(self) -> Parts<S> {
        [self.re, self.im]
    }

    #[inline(always)]
    pub fn times(self, factor: Complex32) -> Self {
        let Self { simd, re, im } = self;
        let (cos, sin) = (simd.splat_f32s(factor.re), simd.splat_f32s(factor.im));
        Self {
            simd,
            re: simd.negate_mul_add_f32s(im, sin, simd.mul_f32s(re, cos)),
            im: simd.mul_add_f32s(re, sin, simd.mul_f32s(im, cos)),
        }
    }

    /// Multiplies each part by a factor of its own.
    #[inline(always)]
    pub fn scaled(self, [of_re, of_im]: [f32; 2]) -> Self {
        let Self { simd, re, im } = self;
        let (of_re, of_im) = (simd.splat_f32s(of_re), simd.splat_f32s(of_im));
        Self { simd, re: simd.mul_f32s(re, of_re), im: simd.mul_f32s(im, of_im) }
    }

    /// `self + term·weight`
    #[inline(always)]
    pub fn plus_scaled(self, term: Self, weight: f32) -> Self {
        let (Self { simd, re, im }, weight) = (self, self.simd.splat_f32s(weight));
        let re = simd.mul_add_f32s(term.re, weight, re);
        Self { simd, re, im: simd.mul_add_f32s(term.im, weight, im) }
    }

    /// `self + i·other` and `self − i·other`
    #[inline(always)]
    pub fn with_turned(self, other: Self) -> [Self; 2] {
        let Self { simd, re, im } = self;
        [
            Self { simd, re: simd.sub_f32s(re, other.im), im: simd.add_f32s(im, other.re) },
            Self { simd, re: simd.add_f32s(re, other.im), im: simd.sub_f32s(im, other.re) },
        ]
    }

    #[inline(always)]
    pub fn conj(self) -> Self {
        Self { im: self.simd.neg_f32s(self.im), ..self }
    }
}

impl<S: Simd> Add for Point<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let Self { simd, re, im } = self;
        Self { simd, re: simd.add_f32s(re, other.re), im: simd.add_f32s(im, other.im) }
    }
}

impl<S: Simd> Sub for Point<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        let Self { simd, re, im } = self;
        Self { simd, re: simd.sub_f32s(re, other.re), im: simd.sub_f32s(im, other.im) }
    }
}
