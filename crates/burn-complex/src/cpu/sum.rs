//! Pairwise sums over any axes. The result does not depend on the number of cores.

use alloc::vec::Vec;
use core::ops::Range;

use super::fill::{TASK_LEN, fill_runs, run_lens};
use super::{CpuFloat, offset};
use crate::plan::reduction::Reduction;
use crate::plan::storage::Format;

/// The most terms in one running sum.
const RUN: usize = 32;
/// The running sums that share a stretch of adjacent terms.
const LANES: usize = 16;
/// The most outputs that are summed side by side.
const WIDEST: usize = 512;

pub(crate) fn sum<F: CpuFloat>(data: &[F], plan: &Reduction, divisor: f64) -> Vec<F> {
    let (terms, abreast, divisor) = (plan.terms(), plan.abreast(), F::from_elem(divisor));
    let lens = run_lens(plan.outputs(), (4 * TASK_LEN / terms).max(abreast.min(WIDEST)));
    let sums = fill_runs(
        Format::Real,
        lens,
        || (),
        |(), mut output, run| {
            let mut rest = run.into_first();
            while !rest.is_empty() {
                let width = (abreast - output % abreast).min(WIDEST).min(rest.len());
                let (sums, later) = rest.split_at_mut(width);
                add_terms(&data[offset(&plan.kept, output)..], plan, 0..terms, sums);
                sums.iter_mut().for_each(|sum: &mut F| *sum /= divisor);
                (output, rest) = (output + width, later);
            }
        },
    );
    sums.into_first()
}

/// Adds `terms` to the zeroed `sums` of neighbouring outputs, the first of which starts `data`.
fn add_terms<F: CpuFloat>(data: &[F], plan: &Reduction, terms: Range<usize>, sums: &mut [F]) {
    let (width, (len, stride), spacing) = (sums.len(), plan.summed[0], plan.kept[0].1);
    let is_dense = stride == width && (width == 1 || spacing == 1) && LANES.is_multiple_of(width);
    if terms.len() > if is_dense { RUN * LANES / width } else { RUN } {
        return add_halves(data, plan, terms, sums);
    }
    let (mut lanes, mut start) = ([F::zero(); LANES], terms.start);
    while start < terms.end {
        let count = (len - start % len).min(terms.end - start);
        let line = &data[offset(&plan.summed, start)..];
        if is_dense {
            let (whole, rest) = line[..count * width].as_chunks::<LANES>();
            whole.iter().for_each(|chunk| add(&mut lanes, chunk));
            add(&mut lanes, rest);
        } else if spacing == 1 {
            (0..count).for_each(|term| add(sums, &line[term * stride..]));
        } else {
            for (at, sum) in sums.iter_mut().enumerate() {
                *sum = (0..count).fold(*sum, |sum, term| sum + line[at * spacing + term * stride]);
            }
        }
        start += count;
    }
    if is_dense {
        lanes.chunks(width).for_each(|lanes| add(sums, lanes));
    }
}

fn add_halves<F: CpuFloat>(data: &[F], plan: &Reduction, terms: Range<usize>, sums: &mut [F]) {
    let (width, middle) = (sums.len(), terms.start + terms.len() / 2);
    let (mut narrow, mut wide) = ([F::zero(); LANES], Vec::new());
    let later = match narrow.get_mut(..width) {
        Some(later) => later,
        None => {
            wide.resize(width, F::zero());
            &mut wide[..]
        }
    };
    let mut first = || add_terms(data, plan, terms.start..middle, sums);
    let mut second = || add_terms(data, plan, middle..terms.end, later);
    match () {
        #[cfg(feature = "std")]
        () if terms.len() * width > 8 * TASK_LEN => _ = rayon::join(first, second),
        () => _ = (first(), second()),
    }
    add(sums, later);
}

#[inline]
fn add<F: CpuFloat>(sums: &mut [F], terms: &[F]) {
    sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum += term);
}
