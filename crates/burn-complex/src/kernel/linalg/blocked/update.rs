//! The product of two blocks, added to a third where it lies. The contraction kernels are faster on large
//! matrices, but write only a tensor of their own, and take longer to launch than most of these take to run.

use cubecl::prelude::*;

use super::Batch;
use crate::kernel::complex::{Pair, Value};
use crate::kernel::view::{Bound, View, addresses, view};
use crate::kernel::{REVISION, Revision};
use crate::plan::limits::Limits;

/// The threads along each side of a tile.
const SIDE: usize = 16;
/// The values of each factor that a cube holds at a time.
const SLAB: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Factor<'a> {
    pub matrix: &'a Bound,
    pub conjugate: bool,
    /// Whether its diagonal counts as ones.
    pub is_unit: bool,
}

impl<'a> Factor<'a> {
    pub fn of(matrix: &'a Bound) -> Self {
        Self { matrix, conjugate: false, is_unit: false }
    }
}

/// What becomes of the product.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Landing {
    Subtract,
    /// Subtracted on and below the diagonal.
    SubtractLower,
    Assign,
    /// Stored, but with the second factor's diagonal as that lies in memory.
    AssignOffDiagonal,
}

/// The options are not compiled in, so that all updates share a few kernels.
#[derive(CubeLaunch, CubeType, Clone, Copy)]
struct Side {
    lines: usize,
    tiles: usize,
    conjugates: u32,
    is_unit: u32,
}

/// Loads `lines` by depth values, with the depth outermost. `matrix` has a row for each line.
#[cube]
#[allow(clippy::too_many_arguments)]
fn load<F: Float>(
    slab: &mut SharedMemory<Pair<F>>,
    matrix: &View<F>,
    side: Side,
    start: usize,
    first_line: usize,
    first_step: usize,
    depth: usize,
    #[comptime] lines: usize,
) {
    let (steps, runs_deep) = (comptime![SLAB / lines], matrix.across < matrix.down);
    #[unroll]
    for round in 0..comptime![SLAB / (SIDE * SIDE)] {
        let at = UNIT_POS as usize + comptime![round * SIDE * SIDE];
        let (line, step) =
            (select(runs_deep, at / steps, at % lines), select(runs_deep, at % steps, at / lines));
        let (row, column) =
            (min(first_line + line, side.lines - 1), min(first_step + step, depth - 1));
        let value = matrix.read(start + row * matrix.down + column * matrix.across);
        let value = value.replaced_if(side.conjugates == 1, value.conj());
        let value =
            value.replaced_if(side.is_unit == 1 && row == column, Value::<F>::real(F::new(1.0)));
        slab[step * comptime![lines + 1] + line] = value.kept_if(first_step + step < depth).pair();
    }
}

/// Each thread takes `each` by `each` outputs. `rhs` is transposed.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
fn multiply_blocks<F: Float>(
    lhs: &View<F>,
    rhs: &View<F>,
    target: &mut View<F>,
    down: Side,
    across: Side,
    depth: usize,
    count: usize,
    splits: usize,
    landing: u32,
    #[comptime] each: usize,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let (lines, steps) = comptime![(SIDE * each, SLAB / (SIDE * each))];
    let (left, top) =
        (CUBE_POS % across.tiles * lines, CUBE_POS / across.tiles % down.tiles * lines);
    let matrix = CUBE_POS / (across.tiles * down.tiles);
    let (index, split) = (matrix / splits, matrix % splits);
    let is_lower = landing == comptime![Landing::SubtractLower as u32];
    if index >= count || is_lower && left > top {
        terminate!();
    }
    let (of_lhs, of_rhs) = (lhs.outer.offset(index), rhs.outer.offset(index));
    let (x, y) = (UNIT_POS as usize % SIDE, UNIT_POS as usize / SIDE);
    let mut rows = SharedMemory::<Pair<F>>::new(comptime![SLAB + steps]);
    let mut columns = SharedMemory::<Pair<F>>::new(comptime![SLAB + steps]);
    let mut sums = Array::<F>::new(comptime![2 * each * each]);
    #[unroll]
    for at in 0..comptime![2 * each * each] {
        sums[at] = F::new(0.0);
    }

    for first in range_stepped(split * steps, depth, splits * steps) {
        load::<F>(&mut rows, lhs, down, of_lhs, top, first, depth, lines);
        load::<F>(&mut columns, rhs, across, of_rhs, left, first, depth, lines);
        sync_cube();
        // Quads of steps keep several loads in flight. Steps past the depth hold zeros.
        for quad in range_stepped(0usize, min(depth - first, steps.runtime()), 4usize) {
            #[unroll]
            for offset in 0..4usize {
                let line = (quad + offset) * comptime![lines + 1];
                #[unroll]
                for row in 0..each {
                    let a = rows[line + y + comptime![row * SIDE]];
                    #[unroll]
                    for column in 0..each {
                        let b = columns[line + x + comptime![column * SIDE]];
                        let re = comptime![2 * (row * each + column)];
                        let im = comptime![re + 1];
                        sums[re] = fma(-a[1], b[1], fma(a[0], b[0], sums[re]));
                        sums[im] = fma(a[1], b[0], fma(a[0], b[1], sums[im]));
                    }
                }
            }
        }
        sync_cube();
    }

    let start = target.outer.offset(index) + split * down.lines * target.down;
    #[unroll]
    for at in 0..comptime![each * each] {
        let (row, column) =
            (top + y + comptime![at / each * SIDE], left + x + comptime![at % each * SIDE]);
        if row < down.lines && column < across.lines && (!is_lower || row >= column) {
            let place = start + row * target.down + column * target.across;
            let sum = Value::<F>::new(sums[comptime![2 * at]], sums[comptime![2 * at + 1]]);
            let mut result = sum.pair();
            if landing < comptime![Landing::Assign as u32] {
                result = target.read(place).minus(sum).pair();
            } else if landing == comptime![Landing::AssignOffDiagonal as u32] && row == column {
                result =
                    rhs.read(of_rhs + row * (rhs.down + rhs.across)).kept_if(split == 0).pair();
            }
            target.write(place, Value::<F>::from_pair(result));
        }
    }
}

pub(super) fn fits(limits: &Limits) -> bool {
    4 * (SLAB + SLAB / SIDE) * limits.float_bytes <= limits.shared_bytes
        && SIDE * SIDE <= limits.threads
}

impl<R: Runtime> Batch<'_, R> {
    /// # Safety
    /// The blocks must be `rows` by `depth`, `depth` by `columns` and `rows` by `columns`, and the last must
    /// overlap neither of the others.
    pub(super) unsafe fn update(
        &self,
        factors: [Factor<'_>; 2],
        target: &Bound,
        extent: [usize; 3],
        landing: Landing,
    ) {
        // SAFETY: the caller's promise is the same.
        unsafe { self.update_in_splits(factors, (target, 1), extent, landing) }
    }

    /// Gives each of `splits` cubes a share of the depth, and lands their products one below another.
    ///
    /// # Safety
    /// As for [`Self::update`], with `splits` times as many rows in the target.
    pub(super) unsafe fn update_in_splits(
        &self,
        [lhs, rhs]: [Factor<'_>; 2],
        (target, splits): (&Bound, usize),
        [rows, columns, depth]: [usize; 3],
        landing: Landing,
    ) {
        if rows == 0 {
            return;
        }
        let cubes =
            |each: usize| self.count * rows.div_ceil(SIDE * each) * columns.div_ceil(SIDE * each);
        let is_large = !self.limits.emulated
            && rows.min(columns) > 2 * SIDE
            && 2 * cubes(4) >= self.limits.multiprocessors;
        let each = if is_large { 4 } else { 1 };
        let side = |factor: Factor, lines: usize| {
            SideLaunch::new(
                lines,
                lines.div_ceil(SIDE * each),
                factor.conjugate.into(),
                factor.is_unit.into(),
            )
        };
        // SAFETY: surplus cubes stop at once, loads are clamped to the blocks, and stores are guarded.
        unsafe {
            multiply_blocks::launch_unchecked::<R>(
                self.client,
                self.cubes(splits * cubes(each)),
                CubeDim::new_1d((SIDE * SIDE) as u32),
                addresses([lhs.matrix, rhs.matrix, target], self.dtype),
                view(Some(lhs.matrix), self.dtype),
                view(Some(&rhs.matrix.transposed()), self.dtype),
                view(Some(target), self.dtype),
                side(lhs, rows),
                side(rhs, columns),
                depth,
                self.count,
                splits,
                landing as u32,
                each,
                REVISION,
                self.dtype,
            );
        }
    }
}
