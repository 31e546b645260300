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

/// A planned transform.
pub(crate) struct Method<F> {
    /// How many lines to transform at once.
    pub(super) block: usize,
    start: Box<dyn Fn() -> Box<dyn Transformer<F>> + Send + Sync>,
}

impl<F: Sample> Method<F> {
    /// The fastest for so many `lines`, whose values may lie apart.
    pub(super) fn choose(axis: &AxisTransform, lines: usize, is_strided: bool) -> Self {
        F::across_lines(axis, lines).unwrap_or_else(|| library::method(axis, is_strided))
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
