//! From the grid to the points.

use cubecl::prelude::*;

use super::window::{Coils, Place, Shape, index_of, read, store, zeros};
use super::{Sizes, THREADS};
use crate::kernel::Revision;
use crate::kernel::complex::{Pair, Value};
use crate::kernel::view::View;

/// A point has a thread for each column of its window, so that neighbouring threads read neighbouring cells.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn to_points<F: Float>(
    grid: &View<F>,
    sorted: &View<F>,
    _starts: &View<F>,
    output: &mut View<F>,
    sizes: Sizes,
    #[comptime] shape: Shape,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let (width, thread) = (comptime![shape.widths[2]], UNIT_POS as usize);
    let (own, step) = (thread / width, thread % width);
    let point = CUBE_POS * comptime![THREADS / width] + own;
    let coils = Coils::new(point / sizes.points, sizes, shape);
    let row = sorted.outer.offset(coils.batch) + point % sizes.points * sorted.down;
    let x = Place::<F>::read(sorted, row, sizes, 0usize, shape);
    let y = Place::<F>::read(sorted, row, sizes, 1usize, shape);
    let z = Place::<F>::read(sorted, row, sizes, 2usize, shape);

    let (mut weights, mut cells) = (Sequence::<F>::new(), Sequence::<usize>::new());
    #[unroll]
    for second in 0..comptime![shape.widths[1]] {
        weights.push(y.weight(second, 1usize, shape));
        cells.push(y.cell(second) * sizes.columns + z.cell(step));
    }
    let (mut sums, inner) = (zeros::<F>(shape), z.weight(step, 2usize, shape));
    for first in 0..comptime![shape.widths[0]] {
        let plane = x.cell(first) * sizes.rows * sizes.columns;
        let outer = x.weight(first, 0usize, shape) * inner;
        #[unroll]
        for second in 0..comptime![shape.widths[1]] {
            let (cell, weight) = (plane + cells[second], outer * weights[second]);
            #[unroll]
            for coil in 0..shape.coils {
                sums[coil] += read::<F>(grid, coils, coil, cell).scaled(weight).pair();
            }
        }
    }

    let mut shared = SharedMemory::<Pair<F>>::new(comptime![shape.coils * (THREADS + 1)]);
    #[unroll]
    for coil in 0..shape.coils {
        shared[coil * (THREADS + 1) + thread] = sums[coil];
    }
    sync_cube();
    if own < comptime![THREADS / width] {
        for coil in range_stepped(step, shape.coils, width) {
            let mut sum = Value::<F>::zero().pair();
            #[unroll]
            for column in 0..width {
                sum += shared[coil * (THREADS + 1) + own * width + column];
            }
            store::<F>(output, coils, coil, index_of::<F>(sorted, row, sizes, shape), sum);
        }
    }
}
