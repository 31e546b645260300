//! A warp's product of two slabs in shared memory, on tensor cores or with plain arithmetic.
//!
//! Both keep the tensor cores' layout. Thread `4·g + t` of a warp holds row `g` and columns `2t` and
//! `2t + 1` of each block. Rows count positions in shared memory, which the loader may reorder.

use cubecl::prelude::*;

use super::loader::shared_index;
use super::view::{Pair, pair};
use crate::plan::tile::{BLOCK, Multiplier, SLAB, Tiling, WARP};

/// A thread's accumulators for one block: the real parts of its two values, then the imaginary parts.
pub(super) type Sums<F> = Array<Pair<F>>;

#[cube]
pub(super) fn zero_sums<F: Float>() -> Sums<F> {
    let mut sums = Sums::<F>::new(2usize);
    sums[0] = Pair::<F>::new(F::new(0.0));
    sums[1] = Pair::<F>::new(F::new(0.0));
    sums
}

type Fragment = Array<Vector<tf32, Const<1>>>;

/// A thread's position in its tile.
#[derive(CubeType, Clone, Copy)]
pub(super) struct Seat {
    /// The warp's first row and column.
    pub row: usize,
    pub column: usize,
    pub g: usize,
    pub t: usize,
}

#[cube]
impl Seat {
    pub fn of_thread(#[comptime] tiling: Tiling) -> Seat {
        let thread = UNIT_POS as usize;
        let warp = thread / WARP;
        let warps_down = comptime![tiling.tile.warps[0]];
        Seat {
            row: warp % warps_down * comptime![BLOCK * tiling.tile.blocks[0]],
            column: warp / warps_down * comptime![BLOCK * tiling.tile.blocks[1]],
            g: thread % WARP / 4,
            t: thread % 4,
        }
    }
}

#[cube]
pub(super) fn multiply_plainly<F: Float>(
    sums: &mut Sequence<Sums<F>>,
    shared: &SharedMemory<Pair<F>>,
    base: usize,
    seat: Seat,
    #[comptime] tiling: Tiling,
    #[comptime] is_rhs_real: bool,
) {
    let across = comptime![tiling.tile.blocks[1]];
    for slot in 0..SLAB {
        let lhs_base = base + shared_index(seat.row + seat.g, slot, tiling.lhs);
        let rhs_base = base
            + comptime![tiling.lhs.len()]
            + shared_index(seat.column + 2 * seat.t, slot, tiling.rhs);
        let mut rhs_re = Sequence::<Pair<F>>::new();
        let mut rhs_im = Sequence::<Pair<F>>::new();
        #[unroll]
        for block in 0..across {
            let left = shared[rhs_base + comptime![shared_index(BLOCK * block, 0, tiling.rhs)]];
            let right =
                shared[rhs_base + comptime![shared_index(BLOCK * block + 1, 0, tiling.rhs)]];
            rhs_re.push(pair::<F>(left[0], right[0]));
            rhs_im.push(pair::<F>(left[1], right[1]));
        }
        #[unroll]
        for down in 0..comptime![tiling.tile.blocks[0]] {
            let lhs = shared[lhs_base + comptime![shared_index(BLOCK * down, 0, tiling.lhs)]];
            let (re, im) = (Pair::<F>::new(lhs[0]), Pair::<F>::new(lhs[1]));
            // CubeCL emits no valid CUDA for the negative of a vector.
            let minus_im = Pair::<F>::new(-lhs[1]);
            #[unroll]
            for block in 0..across {
                let own = sums.index_mut(comptime![down * across + block]);
                own[0] = fma(re, rhs_re[block], own[0]);
                own[1] = fma(im, rhs_re[block], own[1]);
                if comptime![!is_rhs_real] {
                    own[0] = fma(minus_im, rhs_im[block], own[0]);
                    own[1] = fma(re, rhs_im[block], own[1]);
                }
            }
        }
    }
}

/// Reinterprets `pairs` as a TF32 fragment. Tensor cores read only the top 19 bits of each float.
#[cube]
fn fragment<F: Float>(pairs: &Sequence<Pair<F>>) -> Fragment {
    let mut fragment = Fragment::new(comptime![2 * pairs.len()]);
    #[unroll]
    for at in 0..comptime![2 * pairs.len()] {
        let pair = pairs[comptime![at / 2]];
        let bits = u32::reinterpret(pair[comptime![at % 2]]);
        fragment[at] = Vector::new(<tf32 as Reinterpret>::reinterpret(bits));
    }
    fragment
}

/// Rounds to the nearest finite TF32 number. A NaN or an infinity survives in `value - leading_bits(value)`.
#[cube]
fn leading_bits<F: Float>(value: F) -> F {
    let largest = F::new(comptime![f32::from_bits(0x7f7f_e000)]);
    let bits = u32::reinterpret(min(max(value, -largest), largest));
    F::reinterpret((bits + 0x1000u32) & 0xffff_e000u32)
}

/// The TF32 terms of an operand: the value itself, or for `SplitTf32` its leading bits and the remainder.
#[cube]
fn terms<F: Float>(value: Pair<F>, #[comptime] multiplier: Multiplier) -> Sequence<Pair<F>> {
    let mut terms = Sequence::<Pair<F>>::new();
    if comptime![multiplier == Multiplier::SplitTf32] {
        let leading = pair::<F>(leading_bits::<F>(value[0]), leading_bits::<F>(value[1]));
        terms.push(leading);
        terms.push(value - leading);
    } else {
        terms.push(value);
    }
    terms
}

/// One real product of 16 × 8 by 8 × 8 is a complex one of 8 × 4 by 4 × 8:
///
/// ```text
/// | sum.re |   | lhs.re  −lhs.im |   | rhs.re |
/// | sum.im | = | lhs.im   lhs.re | · | rhs.im |
/// ```
///
/// With a real `rhs`, the right half of the left matrix holds four more steps of the depth instead.
///
/// `SplitTf32` takes three such products; remainder × remainder is below rounding error. Tensor cores round
/// sums towards zero, so the three are summed from zero and added to the accumulator by plain addition.
#[cube]
pub(super) fn multiply_on_tensor_cores<F: Float>(
    sums: &mut Sequence<Sums<F>>,
    shared: &SharedMemory<Pair<F>>,
    base: usize,
    seat: Seat,
    #[comptime] tiling: Tiling,
    #[comptime] is_rhs_real: bool,
) {
    let product = cmma::MmaDefinition::<tf32, tf32, F>::new(16usize, 8usize, 8usize);
    let (across, multiplier) = comptime![(tiling.tile.blocks[1], tiling.multiplier)];
    let count = comptime![if multiplier == Multiplier::SplitTf32 { 2usize } else { 1usize }];
    let lhs_base = base + shared_index(seat.row + seat.g, seat.t, tiling.lhs);
    let rhs_base =
        base + comptime![tiling.lhs.len()] + shared_index(seat.column + seat.g, seat.t, tiling.rhs);
    let steps = comptime![if is_rhs_real { 8usize } else { 4usize }];
    #[unroll]
    for round in 0..comptime![SLAB / steps] {
        let slot = comptime![round * steps];
        let mut rhs = Sequence::<Fragment>::new();
        #[unroll]
        for block in 0..across {
            let column = comptime![BLOCK * block];
            let first = shared[rhs_base + comptime![shared_index(column, slot, tiling.rhs)]];
            let value = if comptime![is_rhs_real] {
                let later =
                    shared[rhs_base + comptime![shared_index(column, slot + 4, tiling.rhs)]];
                pair::<F>(first[0], later[0])
            } else {
                first
            };
            let own = terms::<F>(value, multiplier);
            #[unroll]
            for term in 0..count {
                let mut pairs = Sequence::<Pair<F>>::new();
                pairs.push(own[term]);
                rhs.push(fragment::<F>(&pairs));
            }
        }
        #[unroll]
        for down in 0..comptime![tiling.tile.blocks[0]] {
            let row = comptime![BLOCK * down];
            let later = comptime![slot + steps - 4];
            let left = shared[lhs_base + comptime![shared_index(row, slot, tiling.lhs)]];
            let right = shared[lhs_base + comptime![shared_index(row, later, tiling.lhs)]];
            let (left, right) = (terms::<F>(left, multiplier), terms::<F>(right, multiplier));
            let mut lhs = Sequence::<Fragment>::new();
            #[unroll]
            for term in 0..count {
                let own = left[term];
                let mut pairs = Sequence::<Pair<F>>::new();
                pairs.push(own);
                if comptime![is_rhs_real] {
                    pairs.push(right[term]);
                } else {
                    // `fma` forces a new register: given one twice, ptxas copies all four for each product.
                    pairs.push(pair::<F>(-own[1], fma(own[0], F::new(1.0), F::new(0.0))));
                }
                lhs.push(fragment::<F>(&pairs));
            }
            #[unroll]
            for block in 0..across {
                let own = sums.index_mut(comptime![down * across + block]);
                let leading = rhs.index(comptime![count * block]);
                if comptime![count == 1] {
                    product.execute_inplace(lhs.index(0usize), leading, own);
                } else {
                    let remainder = rhs.index(comptime![count * block + 1]);
                    let mut short = zero_sums::<F>();
                    product.execute_inplace(lhs.index(1usize), leading, &mut short);
                    product.execute_inplace(lhs.index(0usize), remainder, &mut short);
                    product.execute_inplace(lhs.index(0usize), leading, &mut short);
                    own[0] += short[0];
                    own[1] += short[1];
                }
            }
        }
    }
}
