//! New tensors in main memory, written by all cores at once.

use alloc::vec::Vec;

use super::CpuFloat;
use super::threads::for_each;
use crate::plan::storage::{Format, Storage};

/// Values per task, the piece of work that a thread takes at a time.
pub const TASK_LEN: usize = 1 << 14;

/// Cuts `total` into runs of `len`, and a last one that may be shorter.
pub fn run_lens(total: usize, len: usize) -> impl Iterator<Item = usize> {
    (0..total).step_by(len).map(move |start| len.min(total - start))
}

/// Builds a tensor from consecutive runs of `lens` values, in parallel. `fill` gets its thread's `state`, the
/// index of the run's first value, and the run, zeroed.
///
/// Zeroing the whole result first would be one more pass over memory, and on one core.
pub fn fill_runs<F: CpuFloat, S>(
    format: Format,
    lens: impl Iterator<Item = usize>,
    state: impl Fn() -> S + Send + Sync,
    fill: impl Fn(&mut S, usize, Storage<&mut [F]>) + Send + Sync,
) -> Storage<Vec<F>> {
    write_runs(format, lens, state, |state, start, mut run| {
        run.as_mut().map(|part| part.fill(F::zero()));
        fill(state, start, run);
    })
}

/// As [`fill_runs`], for a `write` that overwrites all of its run and reads none of it.
pub fn write_runs<F: CpuFloat, S>(
    format: Format,
    lens: impl Iterator<Item = usize>,
    state: impl Fn() -> S + Send + Sync,
    write: impl Fn(&mut S, usize, Storage<&mut [F]>) + Send + Sync,
) -> Storage<Vec<F>> {
    let (lens, width): (Vec<_>, _) = (lens.collect(), format.floats_per_value());
    let floats = lens.iter().sum::<usize>() * width;
    let mut parts = Storage::from_fn(format, || buffer(floats));

    let (mut rest, mut start) = (parts.as_mut().map(Vec::as_mut_slice), 0);
    let runs = lens.into_iter().map(|len| {
        let run = rest.as_mut().map(|part| part.split_off_mut(..len * width));
        start += len;
        (start - len, run.map(|part| part.expect("the parts hold every run")))
    });
    for_each(runs.collect(), state, |state, (start, run)| write(state, start, run));
    parts
}

/// `len` floats with arbitrary contents, for a caller that overwrites them all.
pub(crate) fn buffer<F: CpuFloat>(len: usize) -> Vec<F> {
    #[cfg(all(feature = "std", feature = "flex"))]
    if let Some(floats) = super::pool::reuse(len) {
        return floats;
    }
    // Zeros are cheapest, but debug builds use NaN so that tests notice an unwritten value.
    let floats = alloc::vec![if cfg!(debug_assertions) { F::nan() } else { F::zero() }; len];
    #[cfg(all(feature = "std", target_os = "linux"))]
    ask_for_huge_pages(&floats);
    floats
}

/// Many systems give them only on request. Each saves 511 page faults, and keeps a prefetcher going.
#[cfg(all(feature = "std", target_os = "linux"))]
fn ask_for_huge_pages<F>(floats: &[F]) {
    const PAGE: usize = 2 << 20;
    let skipped = floats.as_ptr().addr().wrapping_neg() % PAGE;
    let len = size_of_val(floats).saturating_sub(skipped) / PAGE * PAGE;
    if len > 0 {
        let start = floats.as_ptr().wrapping_byte_add(skipped).cast_mut().cast();
        // SAFETY: the pages lie inside `floats`, and this advice changes no contents. A refusal is harmless.
        unsafe { libc::madvise(start, len, libc::MADV_HUGEPAGE) };
    }
}
