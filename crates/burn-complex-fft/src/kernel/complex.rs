//! A complex number in two registers.

use cubecl::{intrinsic, prelude::*};

/// A complex number in memory.
pub(super) type Pair<F> = Vector<F, Const<2>>;

#[derive(CubeType, Clone, Copy)]
pub(super) struct Value<F: Float> {
    pub re: F,
    pub im: F,
}

/// A constant at the full precision of `F`; `F::new` would round it to f32 first.
#[cube]
#[allow(unused_variables)]
pub(super) fn constant<F: Float>(#[comptime] value: f64) -> F {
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

    /// Zero unless `keep` holds. Not a product, which would let a NaN through.
    pub fn kept_if(self, keep: bool) -> Value<F> {
        Value::<F>::new(select(keep, self.re, F::new(0.0)), select(keep, self.im, F::new(0.0)))
    }

    /// A bin of half a spectrum: an edge is made real, and any other is multiplied by `weight`.
    pub fn as_bin(self, is_edge: bool, weight: F) -> Value<F> {
        Value::<F>::new(
            select(is_edge, self.re, self.re * weight),
            select(is_edge, F::new(0.0), self.im * weight),
        )
    }

    /// `(a + b̄) + turn·(a − b̄)` for `a = self` and `b = mirror`, and its own mirror image. In
    /// either direction, this relates a real signal's spectrum to that of its samples packed in pairs.
    pub fn tangled(self, mirror: Value<F>, turn: Value<F>) -> (Value<F>, Value<F>) {
        let even = self.plus(mirror.conj());
        let odd = turn.times(self.minus(mirror.conj()));
        (even.plus(odd), even.minus(odd).conj())
    }
}

/// The entry of a table that starts at `offset`.
#[cube]
pub(super) fn lookup<F: Float>(
    table: &Array<Pair<F>>,
    #[comptime] offset: usize,
    index: usize,
) -> Value<F> {
    Value::<F>::from_pair(table[index + offset])
}
