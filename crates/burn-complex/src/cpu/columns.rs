//! Sums down the columns of wide matrices. A fused op would load and store each f64 sum for every term.

use alloc::{vec, vec::Vec};
use core::array::from_fn;

use super::fill::{TASK_LEN, run_lens, write_runs};
use super::{CpuFloat, vectorised};
use crate::plan::storage::{Format, Storage};

/// The most columns in a task, whose sums stay in the L1 cache.
const WIDTH: usize = 1 << 11;
/// Fewer columns are mostly loop overhead, and fewer sums would leave cores idle.
const FEWEST_COLUMNS: usize = 64;
const FEWEST_SUMS: usize = 16 * WIDTH;

/// The sizes for [`column_sums`], if it suits a sum from the shape `whole` to `reduced`.
pub(crate) fn suit(whole: &[usize], reduced: &[usize]) -> Option<[usize; 3]> {
    let is_summed = |&axis: &usize| whole[axis] != reduced[axis];
    let (first, last) = ((0..whole.len()).find(is_summed)?, (0..whole.len()).rfind(is_summed)?);
    let sizes @ [matrices, _, columns] =
        [0..first, first..last + 1, last + 1..whole.len()].map(|axes| whole[axes].iter().product());
    let are_adjacent = reduced[first..=last].iter().all(|&len| len == 1);
    (are_adjacent && columns >= FEWEST_COLUMNS && matrices * columns >= FEWEST_SUMS)
        .then_some(sizes)
}

/// For packed `[matrices, rows, columns]` floats, each column's sum over `divisor`.
pub(crate) fn column_sums<F: CpuFloat>(
    floats: &[F],
    [matrices, rows, columns]: [usize; 3],
    divisor: f64,
) -> Vec<F> {
    let lens = run_lens(matrices * columns, WIDTH.max(TASK_LEN / rows));
    let wide = F::elem::<f64>;
    let write = |sums: &mut Vec<f64>, mut start: usize, run: Storage<&mut [F]>| {
        let mut run = run.into_first();
        while !run.is_empty() {
            let (matrix, column) = (start / columns, start % columns);
            let len = WIDTH.min(run.len()).min(columns - column);
            let results = run.split_off_mut(..len).expect("the run is that long");
            let row = |row: usize| &floats[(matrix * rows + row) * columns + column..][..len];
            vectorised(
                #[inline(always)]
                || {
                    let sums = &mut sums[..len];
                    sums.fill(0.0);
                    for first in (0..rows / 4).map(|group| 4 * group) {
                        let [a, b, c, d] = from_fn(|at| row(first + at));
                        for at in 0..len {
                            sums[at] += (wide(a[at]) + wide(b[at])) + (wide(c[at]) + wide(d[at]));
                        }
                    }
                    for terms in (rows / 4 * 4..rows).map(row) {
                        for (sum, &term) in sums.iter_mut().zip(terms) {
                            *sum += wide(term);
                        }
                    }
                    for (result, &sum) in results.iter_mut().zip(&*sums) {
                        *result = F::from_elem(sum / divisor);
                    }
                },
            );
            start += len;
        }
    };
    write_runs(Format::Real, lens, || vec![0.0; WIDTH], write).into_first()
}
