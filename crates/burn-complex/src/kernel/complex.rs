//! A complex number in two registers.
#![allow(missing_docs, reason = "`cube` makes an undocumented twin of each item")]

use cubecl::{intrinsic, prelude::*};

/// A complex number in memory.
pub type Pair<F> = Vector<F, Const<2>>;

#[derive(CubeType, Clone, Copy)]
pub struct Value<F: Float> {
    pub re: F,
    pub im: F,
}

/// A constant at the full precision of `F`; `F::new` would round it to f32 first.
#[cube]
#[allow(unused_variables)]
pub fn constant<F: Float>(#[comptime] value: f64) -> F {
    intrinsic!(|scope| NativeExpand::from_lit(scope, value))
}

#[cube]
impl<F: Float> Value<F> {
    pub fn new(re: F, im: F) -> Value<F> {
        Value::<F> { re, im }
    }

    pub fn zero() -> Value<F> {
        Value::<F>::new(F::new(0.0), F::new(0.0))
    }

    pub fn real(re: F) -> Value<F> {
        Value::<F>::new(re, F::new(0.0))
    }

    pub fn from_pair(pair: Pair<F>) -> Value<F> {
        Value::<F>::new(pair[0], pair[1])
    }

    pub fn pair(self) -> Pair<F> {
        let mut pair = Pair::<F>::empty();
        pair[0] = self.re;
        pair[1] = self.im;
        pair
    }

    pub fn plus(self, other: Value<F>) -> Value<F> {
        Value::<F>::new(self.re + other.re, self.im + other.im)
    }

    pub fn minus(self, other: Value<F>) -> Value<F> {
        Value::<F>::new(self.re - other.re, self.im - other.im)
    }

    pub fn times(self, other: Value<F>) -> Value<F> {
        Value::<F>::new(
            self.re * other.re - self.im * other.im,
            self.re * other.im + self.im * other.re,
        )
    }

    pub fn scaled(self, factor: F) -> Value<F> {
        Value::<F>::new(self.re * factor, self.im * factor)
    }

    pub fn conj(self) -> Value<F> {
        Value::<F>::new(self.re, -self.im)
    }

    /// This value if `keep`, or else zero. It selects, because multiplying by zero would let a NaN through.
    pub fn kept_if(self, keep: bool) -> Value<F> {
        Value::<F>::new(select(keep, self.re, F::new(0.0)), select(keep, self.im, F::new(0.0)))
    }

    /// `other` if `replaces`, or else this value.
    pub fn replaced_if(self, replaces: bool, other: Value<F>) -> Value<F> {
        Value::<F>::new(select(replaces, other.re, self.re), select(replaces, other.im, self.im))
    }

    /// `|z|²`.
    pub fn power(self) -> F {
        self.re * self.re + self.im * self.im
    }

    /// `|re| + |im|`: a magnitude with no squares that could overflow.
    pub fn size(self) -> F {
        self.re.abs() + self.im.abs()
    }

    /// `1 / z`, which is not finite at zero.
    pub fn recip(self) -> Value<F> {
        let inverse = F::new(1.0) / self.size();
        let scaled = self.scaled(inverse);
        scaled.conj().scaled(inverse / scaled.power())
    }

    /// One of the two square roots.
    pub fn root(self) -> Value<F> {
        let turned = self.direction().conj().times(self);
        let larger = ((turned.re + self.re.abs()) * F::new(0.5)).sqrt();
        let smaller = select(larger > F::new(0.0), self.im * F::new(0.5) / larger, F::new(0.0));
        Value::<F>::new(larger, smaller)
            .replaced_if(self.re < F::new(0.0), Value::<F>::new(smaller, larger))
    }

    /// `z / |z|`, or one if `z` is zero or subnormal.
    pub fn direction(self) -> Value<F> {
        let is_tiny = self.size() < least_normal::<F>();
        let scaled = self.scaled(F::new(1.0) / self.size());
        let unit = scaled.scaled(F::new(1.0) / scaled.power().sqrt());
        unit.replaced_if(is_tiny, Value::<F>::real(F::new(1.0)))
    }
}

#[cube]
pub fn epsilon<F: Float>() -> F {
    let bytes = F::type_size();
    constant::<F>(comptime![if bytes == 8 { f64::EPSILON } else { f32::EPSILON.into() }])
}

#[cube]
pub fn least_normal<F: Float>() -> F {
    let bytes = F::type_size();
    let is_double = comptime![bytes == 8];
    constant::<F>(comptime![if is_double { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() }])
}
