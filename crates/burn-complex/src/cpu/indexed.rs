//! Reads and sums at integer positions along the middle axis of packed floats.

use alloc::vec::Vec;

use super::CpuFloat;
use super::fill::{TASK_LEN, run_lens, write_runs};
use crate::plan::storage::Format;

/// A table is `[outer, len, inner]`, and what is read from it or added to it `[outer, count, inner]`.
#[derive(Clone, Copy)]
pub(crate) struct Lines {
    pub outer: usize,
    pub len: usize,
    pub count: usize,
    pub inner: usize,
    /// The adjacent floats that share a place.
    pub run: usize,
    pub adds: bool,
}

/// Reads `source` at `places`, or adds it there to `table` or to zeros. The places cover one outer position, and
/// then repeat, or cover them all.
pub(crate) fn at_places<F: CpuFloat, I: Copy + Into<i64> + Sync>(
    Lines { outer, len, count, inner, run, adds }: Lines,
    places: &[I],
    source: &[F],
    table: Option<&[F]>,
) -> Vec<F> {
    let [read, written] = if adds { [count, len] } else { [len, count] }.map(|len| len * inner);
    let each = count * inner / run;
    let lens = run_lens(outer * written, written * TASK_LEN.div_ceil(written));
    let floats = write_runs(
        Format::Real,
        lens,
        || (),
        |(), start, target| {
            let target = target.into_first();
            match table {
                Some(table) => target.copy_from_slice(&table[start..][..target.len()]),
                None if adds => target.fill(F::zero()),
                None => {}
            }
            for (block, target) in (start / written..).zip(target.chunks_mut(written)) {
                let (source, places) = (
                    &source[block * read..][..read],
                    &places[block * each % places.len()..][..each],
                );
                let mut column = 0;
                let offsets = places.iter().map(|&place| {
                    let offset = place.into() as usize * inner + column;
                    column = if column + run == inner { 0 } else { column + run };
                    offset
                });
                match (adds, run) {
                    (false, 1) => {
                        target.iter_mut().zip(offsets).for_each(|(float, at)| *float = source[at])
                    }
                    (true, 1) => {
                        source.iter().zip(offsets).for_each(|(&term, at)| target[at] += term)
                    }
                    (false, _) => {
                        target
                            .chunks_mut(run)
                            .zip(offsets)
                            .for_each(|(own, at)| own.copy_from_slice(&source[at..at + run]));
                    }
                    (true, _) => source.chunks(run).zip(offsets).for_each(|(terms, at)| {
                        target[at..at + run]
                            .iter_mut()
                            .zip(terms)
                            .for_each(|(sum, &term)| *sum += term);
                    }),
                }
            }
        },
    );
    floats.into_first()
}
