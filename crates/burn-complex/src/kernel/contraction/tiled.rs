//! The tiled kernel: one cube for each tile of the output and each split of the depth.

use cubecl::prelude::*;
use cubecl::std::FastDivmod;

use super::loader::Loader;
use super::multiply::{Seat, Sums, multiply_on_tensor_cores, multiply_plainly, zero_sums};
use super::view::{Pair, Parts, Place, View, pair, read, write};
use crate::kernel::Revision;
use crate::plan::storage::Format;
use crate::plan::tile::{BLOCK, Multiplier, SLAB, Tiling};

/// The cube index runs fastest along the output's side with fewer tiles, so that cubes which read the same
/// operands run at the same time.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Grid {
    pub cubes: usize,
    pub fewer_tiles: FastDivmod<usize>,
    pub more_tiles: FastDivmod<usize>,
    pub splits: FastDivmod<usize>,
    /// 1 if there are fewer tiles down than across.
    pub is_wide: u32,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub split_depth: usize,
    /// The distance between the outputs of two splits.
    pub split_stride: usize,
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn contract_tiles<F: Float, L: Size, R: Size, B: Size, O: Size>(
    lhs_parts: &Parts<F, L>,
    rhs_parts: &Parts<F, R>,
    bias_parts: &Parts<F, B>,
    output_parts: &mut Parts<F, O>,
    lhs: &View,
    rhs: &View,
    bias: &Sequence<View>,
    output: &View,
    grid: &Grid,
    #[comptime] tiling: Tiling,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if CUBE_POS >= grid.cubes {
        terminate!();
    }
    let (rest, inner) = grid.fewer_tiles.div_mod(CUBE_POS);
    let (rest, outer) = grid.more_tiles.div_mod(rest);
    let (batch, split) = grid.splits.div_mod(rest);
    let first_row = select(grid.is_wide == 1, inner, outer) * comptime![tiling.tile.sides()[0]];
    let first_column = select(grid.is_wide == 1, outer, inner) * comptime![tiling.tile.sides()[1]];
    let start = split * grid.split_depth;
    let end = min(start + grid.split_depth, grid.depth);

    let seat = Seat::of_thread(tiling);
    let share = Share {
        batch,
        row: first_row + seat.row + seat.g * comptime![tiling.lhs.run],
        column: first_column + seat.column + 2 * seat.t,
    };
    let mut sums = initial_sums::<F, B>(bias_parts, bias, grid, share, split == 0, tiling);
    let mut lhs_loader = Loader::<F, L>::new(lhs, batch, first_row, grid.rows, tiling.lhs);
    let mut rhs_loader = Loader::<F, R>::new(rhs, batch, first_column, grid.columns, tiling.rhs);
    let mut shared = SharedMemory::<Pair<F>>::new(comptime![tiling.shared_len()]);
    let slab_len = comptime![tiling.shared_len() / tiling.slabs];
    let is_rhs_real = comptime![rhs.format == Format::Real];

    // The next slab is prefetched into registers while the current one is multiplied.
    let slabs = (end - start).div_ceil(SLAB);
    lhs_loader.fetch(lhs_parts, lhs, start, end);
    rhs_loader.fetch(rhs_parts, rhs, start, end);
    for slab in 0..slabs {
        let base = slab % tiling.slabs * slab_len;
        lhs_loader.stash(lhs, &mut shared, base, tiling.multiplier);
        rhs_loader.stash(rhs, &mut shared, base + comptime![tiling.lhs.len()], tiling.multiplier);
        sync_cube();
        if slab + 1 < slabs {
            lhs_loader.fetch(lhs_parts, lhs, start + (slab + 1) * SLAB, end);
            rhs_loader.fetch(rhs_parts, rhs, start + (slab + 1) * SLAB, end);
        }
        if comptime![tiling.multiplier != Multiplier::Plain] {
            multiply_on_tensor_cores::<F>(&mut sums, &shared, base, seat, tiling, is_rhs_real);
        } else {
            multiply_plainly::<F>(&mut sums, &shared, base, seat, tiling, is_rhs_real);
        }
        if comptime![tiling.slabs == 1] {
            sync_cube();
        }
    }

    let across = comptime![tiling.tile.blocks[1]];
    let run = comptime![tiling.lhs.run];
    let matrix = output.matrix(batch) + split * grid.split_stride;
    let steps = share.steps(output, tiling);
    #[unroll]
    for store in 0..comptime![tiling.tile.blocks[0] / run] {
        let row = share.row(comptime![store * run], tiling);
        let line = output.line(matrix, row);
        #[unroll]
        for at in 0..comptime![2 * across] {
            let mut values = Sequence::<Pair<F>>::new();
            #[unroll]
            for down in comptime![store * run]..comptime![(store + 1) * run] {
                let own = sums.index(comptime![down * across + at / 2]);
                let (re, im) = (own[0], own[1]);
                values.push(pair::<F>(re[comptime![at % 2]], im[comptime![at % 2]]));
            }
            let wanted = row < grid.rows && share.column(at) < grid.columns;
            write::<F, O>(output_parts, output, &line, steps.index(at), wanted, &values);
        }
    }
}

/// The coordinates of a thread's first output.
#[derive(CubeType, Clone, Copy)]
struct Share {
    batch: usize,
    row: usize,
    column: usize,
}

#[cube]
impl Share {
    fn row(self, #[comptime] down: usize, #[comptime] tiling: Tiling) -> usize {
        self.row + comptime![down / tiling.lhs.run * tiling.lhs.run * BLOCK + down % tiling.lhs.run]
    }

    fn column(self, #[comptime] at: usize) -> usize {
        self.column + comptime![at / 2 * BLOCK + at % 2]
    }

    /// Where each of the thread's columns lies in the output or the bias.
    fn steps(self, view: &View, #[comptime] tiling: Tiling) -> Sequence<Place> {
        let mut steps = Sequence::<Place>::new();
        #[unroll]
        for at in 0..comptime![2 * tiling.tile.blocks[1]] {
            steps.push(view.step(self.column(at)));
        }
        steps
    }
}

/// The initial accumulators: the bias if there is one and it is `wanted`, or else zeros.
#[cube]
fn initial_sums<F: Float, B: Size>(
    parts: &Parts<F, B>,
    bias: &Sequence<View>,
    grid: &Grid,
    share: Share,
    wanted: bool,
    #[comptime] tiling: Tiling,
) -> Sequence<Sums<F>> {
    let across = comptime![tiling.tile.blocks[1]];
    let down = comptime![tiling.tile.blocks[0]];
    let mut sums = Sequence::<Sums<F>>::new();
    #[unroll]
    for _ in 0..comptime![down * across] {
        sums.push(zero_sums::<F>());
    }
    if comptime![bias.len() == 1] {
        // A bias varies along the rows or along the columns, never both.
        let view = bias.index(0usize);
        let follows_rows = comptime![view.across.len() == 0];
        let matrix = view.matrix(share.batch);
        let mut values = Sequence::<Pair<F>>::new();
        #[unroll]
        for at in 0..comptime![if follows_rows { down } else { 2 * across }] {
            let line = view.line(matrix, min(share.row(at, tiling), grid.rows - 1));
            let step = view.step(min(share.column(at), grid.columns - 1));
            values.push(read::<F, B>(parts, view, &line, &step, wanted));
        }
        #[unroll]
        for block in 0..comptime![down * across] {
            let first = comptime![if follows_rows { block / across } else { block % across * 2 }];
            let left = values[first];
            let right = values[comptime![if follows_rows { first } else { first + 1 }]];
            let own = sums.index_mut(block);
            own[0] = pair::<F>(left[0], right[0]);
            own[1] = pair::<F>(left[1], right[1]);
        }
    }
    sums
}
