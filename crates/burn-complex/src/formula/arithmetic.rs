//! The real operations that formulas are made of.

use core::ops::{Add, Div, Mul, Neg, Sub};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RealFunction {
    Abs,
    Floor,
    /// `2^x`, exact for an integer `x` if the result is a normal float.
    PowerOfTwo,
    Sqrt,
    Exp,
    Log,
    Log1p,
    Sin,
    Cos,
    Tanh,
    Atan,
    /// The standard normal distribution function, `(1 + erf(x/√2)) / 2`.
    NormalCdf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Less,
    AtMost,
    Equal,
    Greater,
}

/// Real numbers, handled many at a time.
pub trait Arithmetic:
    Clone
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    type Mask;

    /// Whether these are f64; otherwise they are f32.
    fn is_double(&self) -> bool;
    /// Whether each step will be differentiated. Formulas then avoid kinks on the axes and the diagonals, which costs
    /// a few steps and changes no value.
    fn is_tracked(&self) -> bool;
    /// `value` in the shape and precision of `self`.
    fn constant(&self, value: f64) -> Self;
    fn apply(self, function: RealFunction) -> Self;
    fn compare(&self, comparison: Comparison, rhs: &Self) -> Self::Mask;
    /// `other` where `mask` holds, and `self` elsewhere.
    fn replace(self, mask: &Self::Mask, other: Self) -> Self;

    fn plus(self, value: f64) -> Self {
        let value = self.constant(value);
        self + value
    }

    fn times(self, value: f64) -> Self {
        let value = self.constant(value);
        self * value
    }

    fn compare_value(&self, comparison: Comparison, value: f64) -> Self::Mask {
        self.compare(comparison, &self.constant(value))
    }

    fn fill(self, mask: &Self::Mask, value: f64) -> Self {
        let value = self.constant(value);
        self.replace(mask, value)
    }

    fn below(&self, value: f64) -> Self::Mask {
        self.compare_value(Comparison::Less, value)
    }

    fn above(&self, value: f64) -> Self::Mask {
        self.compare_value(Comparison::Greater, value)
    }

    fn is_zero(&self) -> Self::Mask {
        self.compare_value(Comparison::Equal, 0.0)
    }

    /// The largest finite value. Formulas compare with it because WGSL has no infinite literal.
    fn largest(&self) -> f64 {
        match self.is_double() {
            true => f64::MAX,
            false => f32::MAX.into(),
        }
    }

    fn abs(self) -> Self {
        self.apply(RealFunction::Abs)
    }

    fn floor(self) -> Self {
        self.apply(RealFunction::Floor)
    }

    fn sqrt(self) -> Self {
        self.apply(RealFunction::Sqrt)
    }

    fn exp(self) -> Self {
        self.apply(RealFunction::Exp)
    }

    fn log(self) -> Self {
        self.apply(RealFunction::Log)
    }

    fn sin(self) -> Self {
        self.apply(RealFunction::Sin)
    }

    fn cos(self) -> Self {
        self.apply(RealFunction::Cos)
    }

    fn tanh(self) -> Self {
        self.apply(RealFunction::Tanh)
    }

    fn normal_cdf(self) -> Self {
        self.apply(RealFunction::NormalCdf)
    }

    fn square(self) -> Self {
        self.clone() * self
    }

    /// A true division: NdArray's `recip` keeps only twelve bits.
    fn recip(self) -> Self {
        self.constant(1.0) / self
    }
}
