//! The windowed sums, for a few coils at a time.

use cubecl::prelude::*;

use super::{Sizes, whole};
use crate::kernel::Revision;
use crate::kernel::complex::{Pair, Value, constant};
use crate::kernel::shader::is_nan;
use crate::kernel::view::View;
use crate::plan::lattice::{EDGE, beta};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub axes: usize,
    pub width: usize,
    /// The coils of a thread.
    pub coils: usize,
    pub slope: Option<usize>,
}

impl Shape {
    /// The width along one of the three axes.
    fn width_along(self, axis: usize) -> usize {
        if axis + self.axes < 3 { 1 } else { self.width }
    }
}

/// A sorted point's place along one of the three axes.
#[derive(CubeType, Clone, Copy)]
struct Place<F: Float> {
    bin: usize,
    fraction: F,
}

#[cube]
impl<F: Float> Place<F> {
    fn read(
        sorted: &View<F>,
        row: usize,
        sizes: Sizes,
        #[comptime] axis: usize,
        #[comptime] shape: Shape,
    ) -> Place<F> {
        let position =
            sorted.read(row + comptime![(axis + shape.axes).saturating_sub(3)] * sorted.across).re;
        let bin = whole::<F>(position, sizes.along(axis));
        Place::<F> { bin, fraction: position - F::cast_from(bin as u32) }
    }

    /// The weight of the cell `step` after the bin.
    fn weight(self, step: usize, #[comptime] axis: usize, #[comptime] shape: Shape) -> F {
        if comptime![axis + shape.axes < 3] {
            F::new(1.0)
        } else {
            let (one, beta) = (F::new(1.0), constant::<F>(comptime![beta(shape.width)]));
            let scale = constant::<F>(comptime![2.0 / shape.width as f64]);
            let z = (F::cast_from(step as u32 + 1) - self.fraction) * scale - one;
            let square = one - z * z;
            let mut weight = (beta * (square.abs().sqrt() - one)).exp();
            if comptime![shape.slope == Some(axis + shape.axes - 3)] {
                weight *= beta * scale * z / max(square, constant::<F>(EDGE)).sqrt();
            }
            select(is_nan::<F>(z), z, weight)
        }
    }
}

/// The coils of one batch that a thread takes, and its sum for each.
#[derive(CubeType)]
struct Coils<F: Float> {
    batch: usize,
    first: usize,
    sums: Array<Pair<F>>,
}

#[cube]
impl<F: Float> Coils<F> {
    fn new(group: usize, sizes: Sizes, #[comptime] shape: Shape) -> Coils<F> {
        let (groups, mut sums) =
            (sizes.coils.div_ceil(shape.coils), Array::<Pair<F>>::new(shape.coils));
        #[unroll]
        for coil in 0..shape.coils {
            sums[coil] = Value::<F>::zero().pair();
        }
        Coils::<F> { batch: group / groups, first: group % groups * shape.coils, sums }
    }

    fn add(
        &mut self,
        data: &View<F>,
        at: usize,
        weight: F,
        sizes: Sizes,
        #[comptime] shape: Shape,
    ) {
        let start = data.outer.offset(self.batch) + at * data.across;
        #[unroll]
        for coil in 0..shape.coils {
            self.sums[coil] += data
                .read(start + min(self.first + coil, sizes.coils - 1) * data.down)
                .scaled(weight)
                .pair();
        }
    }

    fn store(&self, output: &mut View<F>, at: usize, sizes: Sizes, #[comptime] shape: Shape) {
        let start = output.outer.offset(self.batch) + at * output.across;
        #[unroll]
        for coil in 0..shape.coils {
            if self.first + coil < sizes.coils {
                output.write(
                    start + (self.first + coil) * output.down,
                    Value::<F>::from_pair(self.sums[coil]),
                );
            }
        }
    }
}

/// `index`, which is less than twice `len`, within the period.
#[cube]
fn wrapped(index: usize, len: usize) -> usize {
    select(index >= len, index - min(index, len), index)
}

/// A thread takes one point, in sorted order so that neighbours read the same cells.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn interpolate<F: Float>(
    grid: &View<F>,
    sorted: &View<F>,
    _starts: &View<F>,
    output: &mut View<F>,
    sizes: Sizes,
    #[comptime] shape: Shape,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let mut coils = Coils::<F>::new(ABSOLUTE_POS / sizes.points, sizes, shape);
    if coils.batch < sizes.batch {
        let row = sorted.outer.offset(coils.batch) + ABSOLUTE_POS % sizes.points * sorted.down;
        let x = Place::<F>::read(sorted, row, sizes, 0usize, shape);
        let y = Place::<F>::read(sorted, row, sizes, 1usize, shape);
        let z = Place::<F>::read(sorted, row, sizes, 2usize, shape);
        let mut weights = Sequence::<F>::new();
        #[unroll]
        for step in 0..shape.width {
            weights.push(z.weight(step, 2usize, shape));
        }
        for first in 0..comptime![shape.width_along(0)] {
            let (plane, outer) =
                (wrapped(x.bin + first, sizes.planes), x.weight(first, 0usize, shape));
            for second in 0..comptime![shape.width_along(1)] {
                let line =
                    (plane * sizes.rows + wrapped(y.bin + second, sizes.rows)) * sizes.columns;
                let shared = outer * y.weight(second, 1usize, shape);
                #[unroll]
                for step in 0..shape.width {
                    coils.add(
                        grid,
                        line + wrapped(z.bin + step, sizes.columns),
                        shared * weights[step],
                        sizes,
                        shape,
                    );
                }
            }
        }
        coils.store(
            output,
            whole::<F>(sorted.read(row + shape.axes * sorted.across).re, sizes.points),
            sizes,
            shape,
        );
    }
}

/// A thread takes one cell. The points that reach it from one line of bins are one run, or two at the period's end.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn spread<F: Float>(
    values: &View<F>,
    sorted: &View<F>,
    starts: &View<F>,
    output: &mut View<F>,
    sizes: Sizes,
    #[comptime] shape: Shape,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let (cell, mut coils) =
        (ABSOLUTE_POS % sizes.cells(), Coils::<F>::new(ABSOLUTE_POS / sizes.cells(), sizes, shape));
    if coils.batch < sizes.batch {
        let (column, own_row, own_plane) = (
            cell % sizes.columns,
            cell / sizes.columns % sizes.rows,
            cell / sizes.columns / sizes.rows,
        );
        let (table, rows) = (starts.outer.offset(coils.batch), sorted.outer.offset(coils.batch));
        let inside = min(column + 1, shape.width);
        for first in 0..comptime![shape.width_along(0)] {
            for second in 0..comptime![shape.width_along(1)] {
                let plane = wrapped(own_plane + sizes.planes - first, sizes.planes);
                let line = (plane * sizes.rows
                    + wrapped(own_row + sizes.rows - second, sizes.rows))
                    * sizes.columns;
                let (near, near_len) = run::<F>(starts, table, line + column + 1, inside, sizes);
                let (far, far_len) =
                    run::<F>(starts, table, line + sizes.columns, shape.width - inside, sizes);
                for taken in 0..near_len + far_len {
                    let row = rows
                        + select(
                            taken < near_len,
                            near + taken,
                            far + taken - min(taken, near_len),
                        ) * sorted.down;
                    let z = Place::<F>::read(sorted, row, sizes, 2usize, shape);
                    let weight = Place::<F>::read(sorted, row, sizes, 0usize, shape)
                        .weight(first, 0usize, shape)
                        * Place::<F>::read(sorted, row, sizes, 1usize, shape)
                            .weight(second, 1usize, shape)
                        * z.weight(
                            wrapped(column + sizes.columns - z.bin, sizes.columns),
                            2usize,
                            shape,
                        );
                    let point =
                        whole::<F>(sorted.read(row + shape.axes * sorted.across).re, sizes.points);
                    coils.add(values, point, weight, sizes, shape);
                }
            }
        }
        coils.store(output, cell, sizes, shape);
    }
}

/// The first sorted point in the `count` bins before bin `end`, and how many there are.
#[cube]
fn run<F: Float>(
    starts: &View<F>,
    table: usize,
    end: usize,
    count: usize,
    sizes: Sizes,
) -> (usize, usize) {
    let last = whole::<F>(starts.read(table + end * starts.across).re, sizes.points + 1);
    let first = whole::<F>(starts.read(table + (end - count) * starts.across).re, last + 1);
    (first, last - first)
}
