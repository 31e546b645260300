//! The untiled kernel: each thread computes a few outputs. It serves where a tile would be mostly empty, as
//! with many small matrices and depthwise convolutions.

use cubecl::prelude::*;
use cubecl::std::FastDivmod;

use super::view::{Pair, Parts, Place, View, pair, read, write};
use crate::kernel::Revision;
use crate::plan::storage::Format;

#[derive(CubeLaunch, CubeType)]
pub(super) struct Extent {
    pub threads: usize,
    /// The number of threads per column, which is also the distance between one thread's rows.
    pub threads_down: FastDivmod<usize>,
    pub columns: FastDivmod<usize>,
    pub row_distance: usize,
    pub rows: usize,
    pub depth: usize,
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn contract_directly<F: Float, L: Size, R: Size, B: Size, O: Size>(
    lhs_parts: &Parts<F, L>,
    rhs_parts: &Parts<F, R>,
    bias_parts: &Parts<F, B>,
    output_parts: &mut Parts<F, O>,
    lhs: &View,
    rhs: &View,
    bias: &Sequence<View>,
    output: &View,
    extent: &Extent,
    #[comptime] rows_per_thread: usize,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if ABSOLUTE_POS >= extent.threads {
        terminate!();
    }
    let (rest, first_row) = extent.threads_down.div_mod(ABSOLUTE_POS);
    let (batch, column) = extent.columns.div_mod(rest);

    let mut lines = Sequence::<Place>::new();
    let mut sums = Array::<Pair<F>>::new(rows_per_thread);
    #[unroll]
    for at in 0..rows_per_thread {
        let row = min(first_row + at * extent.row_distance, extent.rows - 1);
        lines.push(lhs.line(lhs.matrix(batch), row));
        if comptime![bias.len() == 0] {
            sums[at] = Pair::<F>::new(F::new(0.0));
        } else {
            let view = bias.index(0usize);
            let line = view.line(view.matrix(batch), row);
            sums[at] = read::<F, B>(bias_parts, view, &line, &view.step(column), true);
        }
    }

    let rhs_line = rhs.line(rhs.matrix(batch), column);
    for depth in 0..extent.depth {
        let factor = read::<F, R>(rhs_parts, rhs, &rhs_line, &rhs.step(depth), true);
        let step = lhs.step(depth);
        #[unroll]
        for at in 0..rows_per_thread {
            let value = read::<F, L>(lhs_parts, lhs, lines.index(at), &step, true);
            sums[at] = fma(value, Pair::<F>::new(factor[0]), sums[at]);
            if comptime![rhs.format != Format::Real] {
                sums[at] = fma(pair::<F>(-value[1], value[0]), Pair::<F>::new(factor[1]), sums[at]);
            }
        }
    }

    let step = output.step(column);
    #[unroll]
    for at in 0..rows_per_thread {
        let row = first_row + at * extent.row_distance;
        let line = output.line(output.matrix(batch), row);
        let mut values = Sequence::<Pair<F>>::new();
        values.push(sums[at]);
        write::<F, O>(output_parts, output, &line, &step, row < extent.rows, &values);
    }
}
