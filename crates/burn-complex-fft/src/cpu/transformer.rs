//! Chooses how to transform blocks of lines.

use super::lines::Lines;
use super::output::Target;
use super::{Sample, library};
use crate::spec::AxisTransform;

/// Values that stay in the nearest cache from loading to storing.
pub(super) const BLOCK_LEN: usize = 1 << 10;

/// One thread's plan and buffers.
pub(super) trait Transformer<F> {
    /// Fills a row of `target` from each line of `groups`, under any `window`. All lines have one length.
    fn transform(&mut self, groups: &[Lines<'_, F>], window: Option<&[F]>, target: Target<'_, F>);
}

/// The lines of a transform, as far as they decide its method.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only the lanes count lines"))]
pub(crate) struct Batch {
    pub lines: usize,
    /// Whether the values of a line lie apart.
    pub is_strided: bool,
    /// How many lines lie side by side, as the columns of a matrix do.
    pub columns: usize,
}

impl Batch {
    /// Lines that are each one run of values.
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
    /// The fastest for the batch.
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
