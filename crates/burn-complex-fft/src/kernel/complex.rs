//! Helpers on complex values that are specific to transforms.

pub(super) use burn_complex::contract::cube::complex::{Pair, Value, constant};
use cubecl::prelude::*;

use super::codelet::rotate;

/// A bin of half a spectrum: an edge bin (zero or Nyquist) is made real, and any other is scaled by `weight`.
#[cube]
pub(super) fn as_bin<F: Float>(value: Value<F>, is_edge: bool, weight: F) -> Value<F> {
    Value::<F>::new(
        select(is_edge, value.re, value.re * weight),
        select(is_edge, F::new(0.0), value.im * weight),
    )
}

/// Returns `(a + b̄) + twiddle·(a − b̄)` for `a = value` and `b = mirror`, and the result for the mirror bin.
/// This converts, in either direction, between a real signal's spectrum and that of its packed sample pairs.
#[cube]
pub(super) fn tangled<F: Float>(
    value: Value<F>,
    mirror: Value<F>,
    twiddle: Value<F>,
) -> (Value<F>, Value<F>) {
    let even = value.plus(mirror.conj());
    let odd = twiddle.times(value.minus(mirror.conj()));
    (even.plus(odd), even.minus(odd).conj())
}

/// Entry `index` of the table that starts at `offset`.
#[cube]
pub(super) fn lookup<F: Float>(
    table: &Array<Pair<F>>,
    #[comptime] offset: usize,
    index: usize,
) -> Value<F> {
    Value::<F>::from_pair(table[index + offset])
}

/// The twist of `slot`, given the twist `first` of slot 0. The twist rotates by 90° over a whole line.
#[cube]
pub(super) fn twist<F: Float>(
    first: Value<F>,
    #[comptime] slot: usize,
    #[comptime] radix: usize,
) -> Value<F> {
    rotate::<F>(first, comptime![4 * radix - slot], comptime![4 * radix])
}
