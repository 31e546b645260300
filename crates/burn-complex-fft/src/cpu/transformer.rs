//! Chooses how to transform blocks of lines.

use super::lines::Lines;
use super::output::Target;
use super::{Sample, library};
use crate::spec::AxisTransform;

/// How many values to transform at once, so that they stay in the L1 cache from load to store.
pub(super) const BLOCK_LEN: usize = 1 << 10;

/// One thread's plan and buffers.
pub(super) trait Transformer<F> {
    /// Transforms each line of `groups`, times any `window`, into a row of `target`. Lines are equally long.
    fn transform(&mut self, groups: &[Lines<'_, F>], window: Option<&[F]>, target: Target<'_, F>);
}

/// The facts about a transform's lines that decide its method.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only the lanes count lines"))]
pub(crate) struct Batch {
    pub lines: usize,
    /// Whether consecutive values of a line are not adjacent in memory.
    pub is_strided: bool,
    /// How many lines lie side by side, as the columns of a matrix do.
    pub columns: usize,
}

impl Batch {
    /// A batch of lines that are each contiguous.
    pub(super) fn of_rows(lines: usize) -> Self {
        Self { lines, is_strided: false, columns: 1 }
    }
}

/// A planned transform.
pub(crate) struct Method<F> {
    /// How many lines to transform at once.
    pub(super) block: usize,
    start: Box<dyn Fn() -> Box<dyn Transformer<F>> + Send + Sync>,
}

impl<F: Sample> Method<F> {
    /// The fastest method for the batch.
    pub(super) fn choose(axis: &AxisTransform, batch: Batch) -> Self {
        F::across_lines(axis, batch).unwrap_or_else(|| library::method(axis, batch.is_strided))
    }

    pub(super) fn new<T: Transformer<F> + 'static>(
        block: usize,
        start: impl Fn() -> T + Send + Sync + 'static,
    ) -> Self {
        Self { block, start: Box::new(move || Box::new(start())) }
    }

    /// A transformer for the calling thread.
    pub(super) fn start(&self) -> Box<dyn Transformer<F>> {
        (self.start)()
    }
}
