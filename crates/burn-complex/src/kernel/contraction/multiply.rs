//! A team's product of two slabs in shared memory, on tensor cores or with plain arithmetic.
//!
//! Both keep the tensor cores' layout. Unit `4·g + t` of a team holds row `g` and columns `2t` and
//! `2t + 1` of each block. Rows count positions in shared memory, which the loader may reorder.

use cubecl::prelude::*;

use super::loader::shared_index;
use super::view::{Pair, pair};
use crate::plan::tile::{BLOCK, SLAB, TEAM, Tiling};

/// A unit's share of a block: the real parts of its two values, and then the imaginary parts.
pub(super) type Sums<F> = Array<Pair<F>>;

type Fragment = Array<Vector<tf32, Const<1>>>;

/// Where a unit stands in its tile.
#[derive(CubeType, Clone, Copy)]
pub(super) struct Seat {
    /// The team's first row and column.
    pub row: usize,
    pub column: usize,
    pub g: usize,
    pub t: usize,
}

#[cube]
impl Seat {
    pub fn of_unit(#[comptime] tiling: Tiling) -> Seat {
        let unit = UNIT_POS as usize;
        let team = unit / TEAM;
        let teams_down = comptime![tiling.tile.teams[0]];
        Seat {
            row: team % teams_down * comptime![BLOCK * tiling.tile.blocks[0]],
            column: team / teams_down * comptime![BLOCK * tiling.tile.blocks[1]],
            g: unit % TEAM / 4,
            t: unit % 4,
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

#[cube]
fn register<F: Float>(value: F) -> Vector<tf32, Const<1>> {
    Vector::new(<tf32 as Reinterpret>::reinterpret(u32::reinterpret(value)))
}

/// One real product of 16 × 8 by 8 × 8 is a complex one of 8 × 4 by 4 × 8:
///
/// ```text
/// | sum.re |   | lhs.re  −lhs.im |   | rhs.re |
/// | sum.im | = | lhs.im   lhs.re | · | rhs.im |
/// ```
///
/// With a real `rhs`, the right half takes four more steps of the depth instead.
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
    let across = comptime![tiling.tile.blocks[1]];
    let lhs_base = base + shared_index(seat.row + seat.g, seat.t, tiling.lhs);
    let rhs_base =
        base + comptime![tiling.lhs.len()] + shared_index(seat.column + seat.g, seat.t, tiling.rhs);
    let steps = comptime![if is_rhs_real { 8usize } else { 4usize }];
    #[unroll]
    for round in 0..comptime![SLAB / steps] {
        let slot = comptime![round * steps];
        let mut fragments = Sequence::<Fragment>::new();
        #[unroll]
        for block in 0..across {
            let column = comptime![BLOCK * block];
            let rhs = shared[rhs_base + comptime![shared_index(column, slot, tiling.rhs)]];
            let mut fragment = Fragment::new(2usize);
            fragment[0] = register::<F>(rhs[0]);
            if comptime![is_rhs_real] {
                let later =
                    shared[rhs_base + comptime![shared_index(column, slot + 4, tiling.rhs)]];
                fragment[1] = register::<F>(later[0]);
            } else {
                fragment[1] = register::<F>(rhs[1]);
            }
            fragments.push(fragment);
        }
        #[unroll]
        for down in 0..comptime![tiling.tile.blocks[0]] {
            let row = comptime![BLOCK * down];
            let lhs = shared[lhs_base + comptime![shared_index(row, slot, tiling.lhs)]];
            let right = if comptime![is_rhs_real] {
                shared[lhs_base + comptime![shared_index(row, slot + 4, tiling.lhs)]]
            } else {
                // With one register twice in a fragment, ptxas copies all four for each product.
                pair::<F>(-lhs[1], fma(lhs[0], F::new(1.0), F::new(0.0)))
            };
            let mut fragment = Fragment::new(4usize);
            #[unroll]
            for part in 0..2usize {
                fragment[part] = register::<F>(lhs[part]);
                fragment[comptime![2 + part]] = register::<F>(right[part]);
            }
            #[unroll]
            for block in 0..across {
                let own = sums.index_mut(comptime![down * across + block]);
                product.execute_inplace(&fragment, fragments.index(block), own);
            }
        }
    }
}
