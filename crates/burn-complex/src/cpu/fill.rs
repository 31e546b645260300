//! New tensors in main memory, written by all cores at once.

use alloc::vec::Vec;
use core::mem::MaybeUninit;

use super::CpuFloat;
use crate::plan::storage::{Format, Storage};

/// Values in one thread's share of the work.
pub const TASK_LEN: usize = 1 << 14;

/// Cuts `total` into parts of `len`, and a last one that may be shorter.
pub fn run_lens(total: usize, len: usize) -> impl Iterator<Item = usize> {
    (0..total).step_by(len).map(move |start| len.min(total - start))
}

/// Joins runs of the given numbers of values. `fill` gets each run, zeroed, with the index of its
/// first value and its thread's `state`.
///
/// Zeroing the whole result first would be one more pass over memory, and on one core.
pub fn fill_runs<F: CpuFloat, S>(
    format: Format,
    lens: impl Iterator<Item = usize>,
    state: impl Fn() -> S + Send + Sync,
    fill: impl Fn(&mut S, usize, Storage<&mut [F]>) + Send + Sync,
) -> Storage<Vec<F>> {
    // SAFETY: `zeroed` writes every value.
    unsafe {
        write_runs(format, lens, state, |state, start, run| fill(state, start, run.map(zeroed)))
    }
}

/// As [`fill_runs`], for work so light that zeroing would be a good part of it.
///
/// # Safety
/// `write` must initialise every value of its run, or panic.
pub(super) unsafe fn write_runs<F: CpuFloat, S>(
    format: Format,
    lens: impl Iterator<Item = usize>,
    state: impl Fn() -> S + Send + Sync,
    write: impl Fn(&mut S, usize, Storage<&mut [MaybeUninit<F>]>) + Send + Sync,
) -> Storage<Vec<F>> {
    let (lens, width): (Vec<_>, _) = (lens.collect(), format.floats_per_value());
    let floats = lens.iter().sum::<usize>() * width;
    let mut planes = Storage::from_fn(format, || Vec::with_capacity(floats));

    let (mut rest, mut start) = (planes.as_mut().map(Vec::spare_capacity_mut), 0);
    let runs = lens.into_iter().map(|len| {
        let run = rest.as_mut().map(|plane| plane.split_off_mut(..len * width));
        start += len;
        (start - len, run.map(|plane| plane.expect("the capacity holds every run")))
    });
    for_each(runs.collect(), state, |state, (start, run)| write(state, start, run));

    planes.map(|mut plane| {
        // SAFETY: the runs cover the first `floats` values, and `write` initialised each.
        unsafe { plane.set_len(floats) };
        plane
    })
}

fn zeroed<F: CpuFloat>(run: &mut [MaybeUninit<F>]) -> &mut [F] {
    run.fill(MaybeUninit::zeroed());
    // SAFETY: `MaybeUninit<F>` has the layout of `F`, and zeros are valid for any `Pod`.
    unsafe { core::slice::from_raw_parts_mut(run.as_mut_ptr().cast(), run.len()) }
}

/// Runs `task` on each item, on all cores, with one `state` for each share of them.
pub(super) fn for_each<T: Send, S>(
    items: Vec<T>,
    state: impl Fn() -> S + Send + Sync,
    task: impl Fn(&mut S, T) + Send + Sync,
) {
    #[cfg(feature = "std")]
    if items.len() > 1 {
        use rayon::prelude::*;
        return items.into_par_iter().for_each_init(state, task);
    }
    let mut state = state();
    items.into_iter().for_each(|item| task(&mut state, item));
}
