//! How the positions of a fused op are divided among tasks. The division does not depend on the core count.

use alloc::vec::Vec;
use core::ops::Range;

use crate::cpu::fill::TASK_LEN;
use crate::plan::axes::Axis;

/// A task with its own copy of all sums should add at least this many terms to each.
const FEWEST_TERMS: usize = 16;
const MOST_COPIES: usize = 64;
/// Tasks take sums of their own if that gives this many, or saves them from copies of this many sums.
const ENOUGH_TASKS: usize = 16;
const MANY_SUMS: usize = 1 << 12;
/// The fewest adjacent positions that stream well from memory.
const SHORTEST_RUN: usize = 1 << 10;

/// One task's work.
pub(super) struct Share {
    /// The positions of its first run. The others follow at distances of `period`, up to `end`.
    pub run: Range<usize>,
    pub period: usize,
    pub end: usize,
    /// The sums that it adds to.
    pub sums: Range<usize>,
}

/// Either each share has its own sums, or each has all of them. The last stride of each axis is that of the
/// `outputs` sums, and every run starts at a multiple of `row`.
pub(super) fn shares(axes: &[Axis], outputs: usize, row: usize) -> Vec<Share> {
    let count: usize = axes.iter().map(|axis| axis.len).product();
    let stride = |axis: &Axis| axis.strides[axis.strides.len() - 1];
    if let Some(kept) = axes.iter().rposition(|axis| stride(axis) > 0) {
        let (len, inner): (_, usize) =
            (axes[kept].len, axes[..kept].iter().map(|axis| axis.len).product());
        let each = TASK_LEN.div_ceil(count / len).max(SHORTEST_RUN.div_ceil(inner));
        if len / each >= ENOUGH_TASKS
            || outputs >= MANY_SUMS
            || kept + 1 == axes.len() && len / each >= 2
        {
            let share = |first: usize| {
                let [run, sums] =
                    [inner, stride(&axes[kept])].map(|by| first * by..len.min(first + each) * by);
                Share { run, period: len * inner, end: count, sums }
            };
            return (0..len).step_by(each).map(share).collect();
        }
    }
    let most = count
        .checked_div(outputs)
        .map_or(count, |terms| (terms / FEWEST_TERMS).clamp(1, MOST_COPIES));
    let len = count.div_ceil(most).max(TASK_LEN).next_multiple_of(row);
    let share = |start| Share {
        run: start..count.min(start + len),
        period: count,
        end: count,
        sums: 0..outputs,
    };
    (0..count).step_by(len).map(share).collect()
}
