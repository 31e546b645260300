//! Real FFTs of even length, by a half-length complex FFT that takes each pair of samples as one value.
//!
//! With `a` and `b` the values at `k` and `len − k`, both directions replace them with
//! `(a + b̄) + turn·(a − b̄)` and the conjugate of `(a + b̄) − turn·(a − b̄)`, where `turn` is a twiddle.

use num_complex::Complex32;

use super::point::{Parts, Point};
use super::vector::Isa;

#[inline(always)]
fn tangled<S: Isa>(value: Point<S>, mirror: Point<S>, turn: Complex32) -> [Point<S>; 2] {
    let (even, odd) = (value + mirror.conj(), (value - mirror.conj()).times(turn));
    [even + odd, (even - odd).conj()]
}

/// Converts the FFT of the sample pairs into the half spectrum, in place. Bin `k` is at `places[k]` before
/// and after. `weights` multiply the real and imaginary parts of every bin but 0 and Nyquist.
pub(super) fn untangle<S: Isa>(
    simd: S,
    points: &mut [Parts<S>],
    places: &[u32],
    turns: &[Complex32],
    weights: [f32; 2],
) {
    let len = places.len() - 1;
    simd.run(
        #[inline(always)]
        move || {
            let ([even, odd], zero) = (points[0], simd.splat_f32s(0.0));
            points[0] = [simd.add_f32s(even, odd), zero];
            points[len] = [simd.sub_f32s(even, odd), zero];
            let halved = [weights[0] / 2.0, weights[1] / 2.0];
            for k in 1..len / 2 + 1 {
                let (low, high) = (places[k] as usize, places[len - k] as usize);
                let (value, mirror) =
                    (Point::new(simd, points[low]), Point::new(simd, points[high]));
                let [value, mirror] = tangled(value, mirror, turns[k].conj());
                points[low] = value.scaled(halved).parts();
                points[high] = mirror.scaled(halved).parts();
            }
        },
    );
}

/// The reverse of [`untangle`], run before an inverse FFT. The bins must be in natural order.
pub(super) fn tangle<S: Isa>(
    simd: S,
    points: &mut [Parts<S>],
    turns: &[Complex32],
    weights: [f32; 2],
) {
    let len = points.len() - 1;
    simd.run(
        #[inline(always)]
        move || {
            let (first, last) = (points[0][0], points[len][0]);
            points[0] = [simd.add_f32s(first, last), simd.sub_f32s(first, last)];
            for k in 1..len / 2 + 1 {
                let value = Point::new(simd, points[k]).scaled(weights);
                let mirror = Point::new(simd, points[len - k]).scaled(weights);
                let [value, mirror] = tangled(value, mirror, turns[k]);
                (points[k], points[len - k]) = (value.parts(), mirror.parts());
            }
        },
    );
}
