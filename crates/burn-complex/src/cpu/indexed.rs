//! Reads and sums at positions along the middle axis of packed floats.

use alloc::vec::Vec;
use core::sync::atomic::{AtomicBool, Ordering};

use super::fill::{TASK_LEN, run_lens, write_runs};
use super::{CpuFloat, vectorised};
use crate::plan::storage::{Format, Storage};

/// In floats, a table is `[outer, len, inner]`, and what is read from it or added to it `[outer, count, inner]`.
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

/// Reads `source` at `places`, or adds it there to `table` or to zeros. The places are whole numbers, which cover
/// one outer position, and then repeat, or cover them all. `None` if one is outside `0..len`.
pub(crate) fn at_places<F: CpuFloat>(
    lines @ Lines { outer, len, count, inner, run, adds }: Lines,
    places: &[F],
    source: Storage<&[F]>,
    table: Option<Storage<&[F]>>,
) -> Option<Storage<Vec<F>>> {
    let [read, written] = if adds { [count, len] } else { [len, count] }.map(|len| len * inner);
    let each = count * inner / run;
    // Sums need all of an outer position, whereas reads can stop after any row.
    let unit = if adds { written } else { inner };
    let lens = run_lens(outer * written, unit * TASK_LEN.div_ceil(unit));
    let (format, has_stray) = (source.format(), AtomicBool::new(false));
    let buffers = if format == Format::Split { format } else { Format::Real };
    let source = Storage::from_tensors(buffers, source.into_vec());
    let table = table.map(|table| Storage::from_tensors(buffers, table.into_vec()));
    let state = || (Vec::new(), 0..0);
    let floats = write_runs(buffers, lens, state, |(offsets, located), start, mut targets| {
        let end = start + targets.first().len();
        for block in start / written..end.div_ceil(written) {
            let own = start.max(block * written)..end.min((block + 1) * written);
            let entries = match adds {
                true => 0..each,
                false => (own.start - block * written) / run..(own.end - block * written) / run,
            };
            let first = block * each % places.len();
            let wanted = first + entries.start..first + entries.end;
            if *located != wanted && !locate(lines, &places[wanted.clone()], offsets) {
                *located = 0..0;
                return has_stray.store(true, Ordering::Relaxed);
            }
            *located = wanted;

            let mut target =
                targets.as_mut().map(|part| &mut part[own.start - start..own.end - start]);
            match &table {
                Some(table) => {
                    _ = target
                        .as_mut()
                        .zip(table.as_ref())
                        .map(|(part, table)| part.copy_from_slice(&table[own.clone()]))
                }
                None if adds => _ = target.as_mut().map(|part| part.fill(F::zero())),
                None => {}
            }
            let source = source.as_ref().map(|part| &part[block * read..][..read]);
            match (target.zip(source), run) {
                (Storage::Split { re, im }, 1) => transfer_each::<F, 1, 2>([re, im], offsets, adds),
                (parts, 1) => _ = parts.map(|part| transfer_each::<F, 1, 1>([part], offsets, adds)),
                (parts, 2) => _ = parts.map(|part| transfer_each::<F, 2, 1>([part], offsets, adds)),
                (parts, _) => _ = parts.map(|part| transfer_runs(part, offsets, run, adds)),
            }
        }
    });
    (!has_stray.into_inner()).then(|| Storage::from_tensors(format, floats.into_vec()))
}

/// Finds the offset within its outer position of each place of some whole rows. Returns whether all exist.
fn locate<F: CpuFloat>(
    Lines { len, inner, run, .. }: Lines,
    places: &[F],
    offsets: &mut Vec<usize>,
) -> bool {
    // Adding this leaves a whole number in the lowest bits, which unlike a cast becomes vector code.
    const ROUNDER: f64 = (1_u64 << 52) as f64;
    offsets.resize(places.len(), 0);
    let mut largest = 0;
    vectorised(
        #[inline(always)]
        || {
            let mut own = 0;
            for (offset, place) in offsets.iter_mut().zip(places) {
                let row = place.elem::<f64>() * inner as f64 + ROUNDER;
                let start = row.to_bits().wrapping_sub(ROUNDER.to_bits());
                (*offset, own) = (start as usize, start.max(own));
            }
            largest = own;
        },
    );
    if largest >= (len * inner) as u64 {
        return false;
    }
    for row in offsets.chunks_mut(inner / run).take_while(|_| run < inner) {
        row.iter_mut().enumerate().for_each(|(column, offset)| *offset += column * run);
    }
    true
}

/// Moves `RUN` floats for each offset, which is a multiple of that, between each target and its source.
fn transfer_each<F: CpuFloat, const RUN: usize, const N: usize>(
    parts: [(&mut [F], &[F]); N],
    offsets: &[usize],
    adds: bool,
) {
    // With the lengths known to be equal, the loops check one index for all parts.
    let [written, read] = [parts[0].0.len() / RUN, parts[0].1.len() / RUN];
    let [written, read] = if adds { [written, offsets.len()] } else { [offsets.len(), read] };
    let mut parts = parts
        .map(|(target, source)| (target.as_chunks_mut::<RUN>().0, source.as_chunks::<RUN>().0));
    assert!(parts.iter().all(|(target, source)| target.len() == written && source.len() == read));
    for (entry, &offset) in offsets.iter().enumerate() {
        for (target, source) in &mut parts {
            if adds {
                let (sums, terms) = (&mut target[offset / RUN], source[entry]);
                (0..RUN).for_each(|at| sums[at] += terms[at]);
            } else {
                target[entry] = source[offset / RUN];
            }
        }
    }
}

/// As [`transfer_each`], for long runs.
fn transfer_runs<F: CpuFloat>(
    (target, source): (&mut [F], &[F]),
    offsets: &[usize],
    run: usize,
    adds: bool,
) {
    for (entry, &offset) in offsets.iter().enumerate() {
        if adds {
            let terms = target[offset..][..run].iter_mut().zip(&source[entry * run..][..run]);
            terms.for_each(|(sum, &term)| *sum += term);
        } else {
            target[entry * run..][..run].copy_from_slice(&source[offset..][..run]);
        }
    }
}
