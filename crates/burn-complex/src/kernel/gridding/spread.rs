//! From the points to the grid. Each cell adds the points of its own strip, and of those before it.

use cubecl::prelude::*;

use super::window::{Coils, Place, Shape, index_of, read, store, wrapped, zeros};
use super::{Sizes, whole};
use crate::kernel::Revision;
use crate::kernel::complex::{Pair, Value};
use crate::kernel::view::View;
use crate::plan::limits::Limits;

/// The bins of a tile, which are two quads of cells along the last axis.
pub(super) const DEPTH: usize = 8;
/// The most crowded tile sets the pace, and takes this many points at a time. More would idle on the others.
const TILE_THREADS: usize = 256;
/// A cube that takes fewer points at a time would mostly wait at barriers.
const FEWEST_STAGED: usize = 16;

type Quad<F> = Vector<F, Const<4>>;

/// How a cube spreads onto a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tiles {
    pub threads: usize,
    /// How many points it holds in shared memory at a time.
    staged: usize,
}

impl Tiles {
    /// Also returns `shape` with as many coils as the cube has threads for.
    pub fn plan(shape: Shape, limits: &Limits) -> Option<(Shape, Self)> {
        let [planes, rows, _] = shape.edges;
        let threads = TILE_THREADS.min(limits.threads);
        let shape = Shape { coils: shape.coils.min(threads / (planes * rows)), ..shape };
        let floats = |staged: usize| {
            (staged + 1) * (DEPTH + planes + rows + 2 * shape.coils) + 2 * (DEPTH + 1) * threads
        };
        // The bounds of the runs take less than this.
        let spare = 2 * runs(shape) * size_of::<u64>() + 64;
        let staged = (FEWEST_STAGED.ilog2()..=threads.ilog2())
            .map(|level| 1 << level)
            .rfind(|&staged| floats(staged) * limits.float_bytes + spare <= limits.shared_bytes)?;
        // A browser rejects a barrier in a loop whose length depends on shared memory.
        let suits = shape.axes > 1 && shape.coils > 0 && !cfg!(target_family = "wasm");
        suits.then_some((shape, Self { threads, staged }))
    }
}

/// How many runs of sorted points can reach a strip's cells. Along each axis but the last, they lie in that strip,
/// in the one before it, and in one more if the one before it is the narrow last one. Along the last axis there is
/// a second run where windows wrap round.
fn runs(shape: Shape) -> usize {
    2 * 3_usize.pow(shape.axes as u32 - 1)
}

/// Some cells of one strip, from `column` up to `end`.
#[derive(CubeType, Clone, Copy)]
struct Target {
    batch: usize,
    plane: usize,
    row: usize,
    column: usize,
    end: usize,
}

/// The strip that is `back` before `own` along an axis, and whether its windows reach `own`.
#[cube]
fn earlier(
    own: usize,
    back: usize,
    sizes: Sizes,
    #[comptime] axis: usize,
    #[comptime] shape: Shape,
) -> (usize, bool) {
    let (count, edge) = (sizes.bins(axis, shape), comptime![shape.edges[axis]]);
    let reaches = back < 2 || own == 0 && count * edge > sizes.along(axis);
    (wrapped(own + count - back, count), reaches)
}

/// The first sorted point of one of the [`runs`], and how many there are.
#[cube]
fn run<F: Float>(
    starts: &View<F>,
    target: Target,
    number: usize,
    sizes: Sizes,
    #[comptime] shape: Shape,
) -> (usize, usize) {
    let (plane, reaches_plane) = earlier(target.plane, number / 6, sizes, 0usize, shape);
    let (row, reaches_row) = earlier(target.row, number / 2 % 3, sizes, 1usize, shape);
    let (reach, is_near) = (comptime![shape.widths[2] - 1], number & 1 == 0);
    let near = target.column - min(target.column, reach);
    let far = max(sizes.columns + min(target.column, reach) - reach, target.end);
    let (first, end) = (select(is_near, near, far), select(is_near, target.end, sizes.columns));

    let strip = (plane * sizes.bins(1usize, shape) + row) * sizes.columns;
    let table = starts.outer.offset(target.batch) + strip * starts.across;
    let end = whole::<F>(starts.read(table + end * starts.across).re, sizes.points + 1);
    let first = whole::<F>(starts.read(table + first * starts.across).re, end + 1);
    (first, select(reaches_plane && reaches_row, end - first, 0))
}

/// A thread takes one cell, and works out its weight for each point.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn by_cells<F: Float>(
    values: &View<F>,
    sorted: &View<F>,
    starts: &View<F>,
    output: &mut View<F>,
    sizes: Sizes,
    #[comptime] shape: Shape,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let (cell, coils) =
        (ABSOLUTE_POS % sizes.cells(), Coils::new(ABSOLUTE_POS / sizes.cells(), sizes, shape));
    let (column, line) = (cell % sizes.columns, cell / sizes.columns);
    let (plane, row) = (line / sizes.rows, line % sizes.rows);
    let target = Target {
        batch: coils.batch,
        plane: plane / comptime![shape.edges[0]],
        row: row / comptime![shape.edges[1]],
        column,
        end: column + 1,
    };
    let mut sums = zeros::<F>(shape);
    for number in 0..select(coils.exist(), comptime![runs(shape)], 0) {
        let (first, count) = run::<F>(starts, target, number, sizes, shape);
        for point in first..first + count {
            let at = sorted.outer.offset(coils.batch) + point * sorted.down;
            let x = Place::<F>::read(sorted, at, sizes, 0usize, shape);
            let y = Place::<F>::read(sorted, at, sizes, 1usize, shape);
            let z = Place::<F>::read(sorted, at, sizes, 2usize, shape);
            let weight = x.weight_of(plane, 0usize, shape)
                * y.weight_of(row, 1usize, shape)
                * z.weight_of(column, 2usize, shape);
            let index = index_of::<F>(sorted, at, sizes, shape);
            #[unroll]
            for coil in 0..shape.coils {
                sums[coil] += read::<F>(values, coils, coil, index).scaled(weight).pair();
            }
        }
    }
    #[unroll]
    for coil in 0..shape.coils {
        store::<F>(output, coils, coil, cell, sums[coil]);
    }
}

/// Counts from both ends towards the middle. Most trajectories crowd the ends, whose slow tiles so start first.
#[cube]
fn from_the_ends(number: usize, count: usize) -> usize {
    select(number & 1 == 0, number / 2, count - 1 - number / 2)
}

/// A cube takes one tile. Its threads stage a point each, with its weights for the tile's cells. Then a thread adds
/// staged points to one coil's line of cells, in registers. Groups of threads take turns at the points.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn by_tiles<F: Float>(
    values: &View<F>,
    sorted: &View<F>,
    starts: &View<F>,
    output: &mut View<F>,
    sizes: Sizes,
    #[comptime] shape: Shape,
    #[comptime] tiles: Tiles,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let (planes, rows) = (comptime![shape.edges[0]], comptime![shape.edges[1]]);
    let (lines, runs) = (comptime![planes * rows * shape.coils], comptime![runs(shape)]);
    let (groups, pitch) = (comptime![tiles.threads / lines], comptime![tiles.staged + 1]);
    let thread = UNIT_POS as usize;

    let (blocks, strips) = (sizes.columns.div_ceil(DEPTH), sizes.bins(1usize, shape));
    let (column, strip) = (CUBE_POS % blocks * DEPTH, CUBE_POS / blocks);
    let (layer, layers) = (strip / strips, sizes.bins(0usize, shape));
    let coils = Coils::new(layer / layers, sizes, shape);
    let target = Target {
        batch: coils.batch,
        plane: from_the_ends(layer % layers, layers),
        row: from_the_ends(strip % strips, strips),
        column,
        end: min(column + DEPTH, sizes.columns),
    };

    let mut bounds = SharedMemory::<usize>::new(comptime![2 * runs]);
    if thread < runs {
        let (first, count) = run::<F>(starts, target, thread, sizes, shape);
        bounds[2 * thread] = first;
        bounds[2 * thread + 1] = select(coils.exist(), count, 0);
    }
    sync_cube();
    let mut total = 0usize.runtime();
    #[unroll]
    for number in 0..runs {
        total += bounds[2 * number + 1];
    }

    let mut along = SharedMemory::<Quad<F>>::new(comptime![2 * tiles.staged]);
    let mut across = SharedMemory::<F>::new(comptime![(planes + rows) * pitch]);
    let mut staged = SharedMemory::<Pair<F>>::new(comptime![shape.coils * pitch]);
    let (group, line) = (thread / lines, thread % lines);
    let (coil, plane, row) = (line / comptime![planes * rows], line / rows % planes, line % rows);
    let mut sums = Array::<Quad<F>>::new(4usize);
    #[unroll]
    for quad in 0..4usize {
        sums[quad] = Quad::<F>::new(F::new(0.0));
    }
    for done in range_stepped(0, total, tiles.staged) {
        let count = min(total - done, tiles.staged);
        if thread < count {
            let (mut point, mut before) = (0usize.runtime(), 0usize.runtime());
            #[unroll]
            for number in 0..runs {
                let is_past = done + thread >= before;
                point = select(
                    is_past,
                    bounds[2 * number] + max(done + thread, before) - before,
                    point,
                );
                before += bounds[2 * number + 1];
            }
            let at = sorted.outer.offset(coils.batch) + point * sorted.down;
            let x = Place::<F>::read(sorted, at, sizes, 0usize, shape);
            let y = Place::<F>::read(sorted, at, sizes, 1usize, shape);
            let z = Place::<F>::read(sorted, at, sizes, 2usize, shape);
            let index = index_of::<F>(sorted, at, sizes, shape);
            #[unroll]
            for own in 0..shape.coils {
                staged[own * pitch + thread] = read::<F>(values, coils, own, index).pair();
            }
            #[unroll]
            for own in 0..planes {
                across[own * pitch + thread] =
                    x.weight_of(target.plane * planes + own, 0usize, shape);
            }
            #[unroll]
            for own in 0..rows {
                let weight = y.weight_of(target.row * rows + own, 1usize, shape);
                across[(planes + own) * pitch + thread] = weight;
            }
            #[unroll]
            for half in 0..2usize {
                let mut quad = Quad::<F>::empty();
                #[unroll]
                for own in 0..4usize {
                    quad[own] = z.weight_of(column + 4 * half + own, 2usize, shape);
                }
                along[half * tiles.staged + thread] = quad;
            }
        }
        sync_cube();
        for point in range_stepped(group, select(group < groups, count, 0), groups) {
            let weight = across[plane * pitch + point] * across[(planes + row) * pitch + point];
            let value = Value::<F>::from_pair(staged[coil * pitch + point]).scaled(weight);
            #[unroll]
            for half in 0..2usize {
                let quad = along[half * tiles.staged + point];
                sums[half] += quad * Quad::<F>::new(value.re);
                sums[2 + half] += quad * Quad::<F>::new(value.im);
            }
        }
        sync_cube();
    }

    // Adding the groups' sums also turns the tile, so that neighbouring threads write neighbouring cells.
    let mut totals = SharedMemory::<Pair<F>>::new(comptime![(DEPTH + 1) * tiles.threads]);
    #[unroll]
    for own in 0..DEPTH {
        let (half, lane) = (comptime![own / 4], comptime![own % 4]);
        let (re, im) = (sums[half], sums[2 + half]);
        totals[thread * (DEPTH + 1) + own] = Value::<F>::new(re[lane], im[lane]).pair();
    }
    sync_cube();
    for place in range_stepped(thread, comptime![lines * DEPTH], tiles.threads) {
        let (line, own) = (place / DEPTH, place % DEPTH);
        let mut sum = Value::<F>::zero().pair();
        for group in 0..groups {
            sum += totals[(group * lines + line) * (DEPTH + 1) + own];
        }
        let plane = target.plane * planes + line / rows % planes;
        let row = target.row * rows + line % rows;
        if plane < sizes.planes && row < sizes.rows && column + own < sizes.columns {
            let cell = (plane * sizes.rows + row) * sizes.columns + column + own;
            store::<F>(output, coils, line / comptime![planes * rows], cell, sum);
        }
    }
}
