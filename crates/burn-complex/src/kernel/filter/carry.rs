//! From the states that chunks leave from rest to the true ones: Brent and Kung's scan of `s ← P·s + end`.
//!
//! Level `k` of the scan joins spans of `2ᵏ` chunks, by that power of a chunk's transition matrix `P`. With poles
//! near one, the entries of `P` are huge and cancel, which f32 would not survive.

use cubecl::prelude::*;

use super::wide::{Packed, Wide};
use crate::kernel::Revision;
use crate::kernel::complex::Value;
use crate::kernel::view::View;
use crate::plan::filter::Cascade;

pub(super) const THREADS: usize = 256;
/// Each product is fifty instructions or more.
const MOST_UNROLLED: usize = 8;

#[derive(CubeLaunch, CubeType, Clone, Copy)]
pub(super) struct Tree {
    lines: usize,
    chunks: usize,
    levels: usize,
}

/// The state after a sample of zero, from one that is zero but for a one at `column`.
#[cube]
fn one_step(
    taps: &View<f32>,
    line: usize,
    column: usize,
    #[comptime] cascade: Cascade,
    #[comptime] is_real: bool,
) -> Array<Packed> {
    let (order, mut state) = (cascade.order, Array::<Packed>::new(comptime![cascade.states()]));
    let mut sample = Wide::of(Value::<f32>::zero()).pack();
    #[unroll]
    for section in 0..cascade.sections {
        let (own, x) = (comptime![section * order], Wide::unpack(sample));
        let first = taps.outer.offset(line) + comptime![section * cascade.stride()] * taps.down;
        let y = Wide::of(Value::<f32>::real(1.0).kept_if(own == column)).plus_product(
            Wide::of(taps.read(first)),
            x,
            is_real,
        );
        #[unroll]
        for k in 1..comptime![order + 1] {
            let b = Wide::of(taps.read(first + k * taps.down));
            let a = Wide::of(taps.read(first + (order + k) * taps.down).scaled(-1.0));
            let next = Wide::of(Value::<f32>::real(1.0).kept_if(k < order && own + k == column));
            state[comptime![own + k - 1]] =
                next.plus_product(b, x, is_real).plus_product(a, y, is_real).pack();
        }
        sample = y.pack();
    }
    state
}

/// A cube squares one line's matrix again and again. The first `skipped` squarings lead from a sample to a chunk.
/// `powers` is `[lines, levels, columns, rows]`.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn find_powers(
    taps: &View<f32>,
    powers: &mut Array<Packed>,
    tree: Tree,
    skipped: usize,
    #[comptime] cascade: Cascade,
    #[comptime] is_real: bool,
    #[comptime] _revision: Revision,
) {
    let (states, thread) = (comptime![cascade.states()], UNIT_POS as usize);
    let (size, rounds) =
        (comptime![states * states], comptime![(states * states).div_ceil(THREADS)]);
    let mut matrix = SharedMemory::<Packed>::new(size);
    if thread < states {
        let column = one_step(taps, min(CUBE_POS, tree.lines - 1), thread, cascade, is_real);
        #[unroll]
        for at in 0..states {
            matrix[thread * states + at] = column[at];
        }
    }
    let mut squares = Array::<Packed>::new(rounds);
    for done in 1..skipped + tree.levels {
        sync_cube();
        for round in 0..rounds {
            let entry = min(round * THREADS + thread, size - 1);
            let (at, mut sum) = (entry % states, Wide::of(Value::<f32>::zero()).pack());
            for inner in 0..states {
                let (left, right) = (matrix[inner * states + at], matrix[entry - at + inner]);
                sum = plus_product(sum, left, right, is_real);
            }
            squares[round] = sum;
        }
        sync_cube();
        for round in 0..rounds {
            let entry = round * THREADS + thread;
            if entry < size {
                matrix[entry] = squares[round];
                if done >= skipped && CUBE_POS < tree.lines {
                    powers[(CUBE_POS * tree.levels + done - skipped) * size + entry] =
                        squares[round];
                }
            }
        }
    }
}

#[cube]
fn plus_product(sum: Packed, a: Packed, b: Packed, #[comptime] is_real: bool) -> Packed {
    Wide::unpack(sum).plus_product(Wide::unpack(a), Wide::unpack(b), is_real).pack()
}

/// Some levels of the scan, from `first` on. A cube takes the last chunks of `2^depth` spans of that level.
#[derive(CubeLaunch, CubeType, Clone, Copy)]
pub(super) struct Tier {
    first: usize,
    depth: usize,
    /// The cubes of each line.
    blocks: usize,
    /// The first `depth` turns go up the levels, and the next go down again.
    first_turn: usize,
    end_turn: usize,
}

/// `table` is `[lines, chunks, states]`. A cube's row 0 is the last of the cube before it, which it only reads.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn join_spans(
    powers: &Array<Packed>,
    table: &mut Array<Packed>,
    tree: Tree,
    tier: Tier,
    #[comptime] states: usize,
    #[comptime] most_depth: usize,
    #[comptime] is_real: bool,
    #[comptime] _revision: Revision,
) {
    let (line, thread) = (min(CUBE_POS / tier.blocks, tree.lines - 1), UNIT_POS as usize);
    let (full, before) = (1 << tier.depth, (CUBE_POS % tier.blocks) << tier.depth);
    let count = min(full, ((tree.chunks - 1) >> tier.first) - before);
    let count = select(CUBE_POS / tier.blocks < tree.lines, count, 0);
    let goes_up = tier.first_turn == 0;
    let mut rows = SharedMemory::<Packed>::new(comptime![((1 << most_depth) + 1) * states]);
    let first_row = select(goes_up || before == 0 || count == 0, 1usize, 0usize);
    for place in range_stepped(first_row * states + thread, (count + 1) * states, THREADS) {
        let chunk = ((before + place / states) << tier.first) - 1;
        rows[place] = table[(line * tree.chunks + chunk) * states + place % states];
    }

    for turn in tier.first_turn..tier.end_turn {
        sync_cube();
        let is_up = turn < tier.depth;
        let level = select(is_up, turn, 2 * tier.depth - 1 - turn);
        let matrix = (line * tree.levels + tier.first + level) * states * states;
        for task in range_stepped(thread, (full >> (level + 1)) * states, THREADS) {
            let (source, at) =
                ((2 * (task / states) + usize::cast_from(is_up)) << level, task % states);
            let target = source + (1 << level);
            if source >= first_row && target <= count {
                let mut sum = rows[target * states + at];
                // All loads come first, so that none waits for a product.
                let mut entries = Array::<Packed>::new(states);
                #[unroll]
                for inner in 0..states {
                    entries[inner] = powers[matrix + inner * states + at];
                }
                #[unroll(states <= MOST_UNROLLED)]
                for inner in 0..states {
                    sum = plus_product(sum, entries[inner], rows[source * states + inner], is_real);
                }
                rows[target * states + at] = sum;
            }
        }
    }

    sync_cube();
    let last_row = select(goes_up, count, min(count, full - 1));
    for place in range_stepped(states + thread, (last_row + 1) * states, THREADS) {
        let chunk = ((before + place / states) << tier.first) - 1;
        table[(line * tree.chunks + chunk) * states + place % states] = rows[place];
    }
}
