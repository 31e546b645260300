//! Short forward DFTs, which the compiler unrolls into arithmetic on registers.

use std::f32::consts::FRAC_1_SQRT_2;

use num_complex::Complex32;
use pulp::Simd;

use super::point::Point;

/// The lengths that have a codelet, in the order that a plan uses them.
pub(super) const RADICES: [usize; 9] = [8, 4, 2, 3, 5, 7, 11, 13, 17];
/// A larger prime factor is faster by the libraries' convolutions than by [`odd_prime`].
pub(super) const LARGEST_PRIME: usize = 127;

/// The DFT of `R` points, in place. `roots` holds the powers of `exp(−2πi/R)`.
#[inline(always)]
pub(super) fn dft<S: Simd, const R: usize>(x: &mut [Point<S>; R], roots: &[Complex32; R]) {
    if const { R == 2 } {
        (x[0], x[1]) = (x[0] + x[1], x[0] - x[1]);
    } else if const { R == 4 } {
        [x[0], x[1], x[2], x[3]] = four([x[0], x[1], x[2], x[3]]);
    } else if const { R == 8 } {
        let even = four([x[0], x[2], x[4], x[6]]);
        let odd = four([x[1], x[3], x[5], x[7]]);
        (x[0], x[4]) = (even[0] + odd[0], even[0] - odd[0]);
        [x[6], x[2]] = even[2].with_turned(odd[2]);
        // The other two twiddles are (1 − i)/√2 and −(1 + i)/√2.
        let (first, third) = (odd[1].with_turned(odd[1])[1], odd[3].with_turned(odd[3])[0]);
        x[1] = even[1].plus_scaled(first, FRAC_1_SQRT_2);
        x[5] = even[1].plus_scaled(first, -FRAC_1_SQRT_2);
        x[3] = even[3].plus_scaled(third, -FRAC_1_SQRT_2);
        x[7] = even[3].plus_scaled(third, FRAC_1_SQRT_2);
    } else {
        let mut folded = *x;
        odd_prime(x, &mut folded, roots);
    }
}

#[inline(always)]
fn four<S: Simd>([a, b, c, d]: [Point<S>; 4]) -> [Point<S>; 4] {
    let (even, odd) = (a + c, b + d);
    let [third, first] = (a - c).with_turned(b - d);
    [even + odd, first, even - odd, third]
}

/// Folds points `j` and `R − j`, which have equal cosines and opposite sines, as do bins `k` and `R − k`.
/// `folded` is room for as many points as `x` has.
#[inline(always)]
pub(super) fn odd_prime<S: Simd>(x: &mut [Point<S>], folded: &mut [Point<S>], roots: &[Complex32]) {
    let (radix, first) = (x.len(), x[0]);
    let (folded, roots) = (&mut folded[..radix], &roots[..radix]);
    for j in 1..radix / 2 + 1 {
        (folded[j], folded[radix - j]) = (x[j] + x[radix - j], x[j] - x[radix - j]);
        x[0] = x[0] + folded[j];
    }
    for k in 1..radix / 2 + 1 {
        let mut even = first.plus_scaled(folded[1], roots[k].re);
        let (mut odd, mut power) = (folded[radix - 1].scaled([roots[k].im; 2]), k);
        for j in 2..radix / 2 + 1 {
            power = if power + k < radix { power + k } else { power + k - radix };
            even = even.plus_scaled(folded[j], roots[power].re);
            odd = odd.plus_scaled(folded[radix - j], roots[power].im);
        }
        [x[k], x[radix - k]] = even.with_turned(odd);
    }
}
