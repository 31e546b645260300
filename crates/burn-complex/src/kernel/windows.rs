//! Pooling and its adjoint. Each thread gathers the terms of one output, so no atomics are needed.

use cubecl::calculate_cube_count_elemwise;
use cubecl::prelude::*;
use cubecl::std::FastDivmod;

use super::complex::Value;
use super::view::{Bound, View, addresses, view};
use super::{INDEPENDENT_THREADS, REVISION, Revision};
use crate::plan::windows::{Pooled, Sliding};

/// See [`Slide`](crate::plan::windows::Slide).
#[derive(CubeLaunch, CubeType)]
struct Axis {
    len: usize,
    size: usize,
    stride: usize,
    padding: usize,
    count: usize,
}

#[cube]
impl Axis {
    /// The positions that window `at` covers, or for the adjoint the windows that cover position `at`.
    fn terms(&self, at: usize, #[comptime] is_adjoint: bool) -> (usize, usize) {
        if is_adjoint {
            let padded = at + self.padding;
            let first = (max(padded + self.stride, self.size) - self.size) / self.stride;
            (first, min(self.count, padded / self.stride + 1))
        } else {
            let start = at * self.stride;
            (
                max(start, self.padding) - self.padding,
                min(self.len, start + self.size - self.padding),
            )
        }
    }
}

/// The outputs are packed as `[outer, rows, between, columns]`.
#[derive(CubeLaunch, CubeType)]
struct Grid {
    outputs: usize,
    columns: FastDivmod<usize>,
    between: FastDivmod<usize>,
    rows: FastDivmod<usize>,
    images_between: usize,
    down: Axis,
    across: Axis,
    gain: InputScalar,
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
fn slide<F: Float>(
    values: &View<F>,
    others: &View<F>,
    results: &mut View<F>,
    positions: &mut View<F>,
    grid: &Grid,
    #[comptime] pooled: Pooled,
    #[comptime] is_adjoint: bool,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if ABSOLUTE_POS >= grid.outputs {
        terminate!();
    }
    let (rest, column) = grid.columns.div_mod(ABSOLUTE_POS);
    let (rest, between) = grid.between.div_mod(rest);
    let (outer, row) = grid.rows.div_mod(rest);
    let image = outer * grid.images_between + between;
    let (first, first_other) = (values.outer.offset(image), others.outer.offset(image));
    let (top, bottom) = grid.down.terms(row, is_adjoint);
    let (left, right) = grid.across.terms(column, is_adjoint);

    let mut sum = Value::<F>::zero().pair();
    let (mut highest, mut best_y, mut best_x) = (F::new(-1.0), top, left);
    for y in top..bottom {
        for x in left..right {
            let other = others.read(first_other + y * others.down + x * others.across).re;
            if comptime![pooled == Pooled::Greatest && !is_adjoint] {
                best_y = select(other > highest, y, best_y);
                best_x = select(other > highest, x, best_x);
                highest = select(other > highest, other, highest);
            } else {
                let tap =
                    if comptime![pooled == Pooled::All] { row - y * grid.down.stride } else { x };
                let value = values.read(first + y * values.down + tap * values.across);
                let is_chosen = other == F::cast_from((row * grid.across.len + column) as u32);
                sum += value.kept_if(is_chosen || comptime![pooled != Pooled::Greatest]).pair();
            }
        }
    }
    if comptime![pooled == Pooled::Greatest && !is_adjoint] {
        results.write(
            ABSOLUTE_POS,
            values.read(first + best_y * values.down + best_x * values.across),
        );
        let position = F::cast_from((best_y * grid.across.len + best_x) as u32);
        positions.write(ABSOLUTE_POS, Value::<F>::real(position));
    } else {
        results.write(ABSOLUTE_POS, Value::<F>::from_pair(sum).scaled(grid.gain.get::<F>()));
    }
}

/// A second input holds the ranks, or for the adjoint the chosen positions.
///
/// # Safety
/// The tensors must hold `outer·between` matrices of the sizes that `sliding` gives, and the outputs be packed.
pub(crate) unsafe fn launch<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    (sliding, [outer, between]): (Sliding, [usize; 2]),
    [inputs, outputs]: [&[Bound]; 2],
) {
    let [_, [rows, columns]] = sliding.sizes();
    let count = outer * rows * between * columns;
    let [down, across] = (sliding.slides)
        .map(|own| AxisLaunch::new(own.len, own.size, own.stride, own.padding, own.count()));
    let gain = InputScalar::new(sliding.gain(), dtype);
    // SAFETY: surplus threads stop at once, and a thread's terms lie inside its own image.
    unsafe {
        slide::launch_unchecked::<R>(
            client,
            calculate_cube_count_elemwise(client, count, INDEPENDENT_THREADS),
            INDEPENDENT_THREADS,
            addresses(inputs.iter().chain(outputs), dtype),
            view(inputs.first(), dtype),
            view(inputs.get(1), dtype),
            view(outputs.first(), dtype),
            view(outputs.get(1), dtype),
            GridLaunch::new(count, columns, between, rows, between, down, across, gain),
            sliding.pooled,
            sliding.is_adjoint,
            REVISION,
            dtype,
        );
    }
}
