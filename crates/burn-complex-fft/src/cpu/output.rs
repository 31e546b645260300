//! Packed results, in which the transformed axis is the innermost in memory.

use std::ops::Range;

use burn_backend::Shape;
use burn_complex::backend::{Format, Storage};
use burn_complex::contract::cpu::{TASK_LEN, run_lens, write_runs};

use super::Sample;

/// A run of consecutive values of a result.
pub(super) type Target<'a, F> = Storage<&'a mut [F]>;

pub(super) fn len_of<F>(target: &Target<'_, F>) -> usize {
    target.first().len() / target.format().floats_per_value()
}

/// Cuts `target` into runs of at most `len` values.
pub(super) fn chunks<F>(target: Target<'_, F>, len: usize) -> impl Iterator<Item = Target<'_, F>> {
    let (count, floats) = (len_of(&target).div_ceil(len), len * target.format().floats_per_value());
    let mut buffers = target.map(|buffer| buffer.chunks_mut(floats));
    (0..count).map(move |_| buffers.as_mut().map(|buffer| buffer.next().unwrap_or_default()))
}

/// Room for `len` values at the start of `buffers`, which grow to hold them.
pub(super) fn room<F: Sample>(buffers: &mut Storage<Vec<F>>, len: usize) -> Target<'_, F> {
    let floats = len * buffers.format().floats_per_value();
    buffers.as_mut().map(|buffer| leading(buffer, floats))
}

/// The first `len` values of `buffer`, which grows to hold them.
pub(super) fn leading<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.resize(len, T::default());
    }
    &mut buffer[..len]
}

pub(crate) struct Filled<F> {
    pub buffers: Storage<Vec<F>>,
    pub output: Output,
}

/// How a result lies in memory.
pub(crate) struct Output {
    pub format: Format,
    pub shape: Shape,
    /// The axes in the order that they lie in memory, outermost first.
    pub order: Vec<usize>,
}

impl Output {
    fn line_len(&self) -> usize {
        self.shape[self.order[self.order.len() - 1]]
    }

    pub(super) fn lines(&self) -> usize {
        self.shape.num_elements() / self.line_len()
    }

    /// Allocates the result and calls `fill` on up to `block` lines at a time, with their line numbers.
    pub(super) fn fill_lines<F: Sample, S>(
        &self,
        block: usize,
        state: impl Fn() -> S + Send + Sync,
        fill: impl Fn(&mut S, Range<usize>, Target<'_, F>) + Send + Sync,
    ) -> Storage<Vec<F>> {
        let len = self.line_len();
        let lens = run_lens(self.shape.num_elements(), TASK_LEN.next_multiple_of(block * len));
        write_runs(self.format, lens, state, |state, start, run| {
            for (first, target) in (start / len..).step_by(block).zip(chunks(run, block * len)) {
                fill(state, first..first + len_of(&target) / len, target);
            }
        })
    }
}
