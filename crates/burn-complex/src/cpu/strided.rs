//! Reads and writes tensors of any format as batches of lines or matrices. Inputs may have any strides.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use num_complex::Complex;

use super::fill::buffer;
use super::threads::for_each;
use super::{CpuFloat, CpuView, offset};
use crate::plan::storage::{Format, Storage};
use crate::plan::strides::Strides;

/// A tensor that is read.
pub(crate) struct Source<'a, F: CpuFloat> {
    /// One buffer per part, or a single buffer if the tensor is interleaved.
    buffers: Vec<(Cow<'a, [F]>, Strides)>,
    /// The stride from a real part to its imaginary part, if the tensor is interleaved.
    gap: Option<usize>,
}

/// The offset of one line or matrix in the first buffer and in the last (the same, unless split).
pub(super) type Origin = [usize; 2];

impl<'a, F: CpuFloat> Source<'a, F> {
    /// See [`Strides::new`].
    pub fn new(
        views: Storage<CpuView<'a, F>>,
        shape: &[usize],
        whole: &[usize],
        inner: &[usize],
    ) -> Self {
        let gap =
            (views.format() == Format::Interleaved).then(|| views.first().strides[shape.len()]);
        let buffers =
            views.map(|view| (view.data, Strides::new(shape, &view.strides, whole, inner)));
        Self { buffers: buffers.into_vec(), gap }
    }

    pub(super) fn origin(&self, index: usize) -> Origin {
        [0, self.buffers.len() - 1].map(|part| offset(&self.buffers[part].1.outer, index))
    }

    /// Whether each step of a line lies next to the one before, in real parts or in pairs.
    pub(super) fn has_adjacent_steps(&self) -> bool {
        self.buffers[0].1.inner[0] <= 1 + usize::from(self.gap.is_some())
    }

    /// Returns a function that reads `[step, 0]` of a line, or `[row, column]` of a matrix.
    #[inline(always)]
    pub(super) fn reader(&self) -> impl Fn(Origin, [usize; 2]) -> Complex<F> {
        let part = |at: usize| (&self.buffers[at].0[..], self.buffers[at].1.inner);
        let (re, im) = (part(0), part(self.buffers.len() - 1));
        let (is_real, gap) = (self.buffers.len() == 1 && self.gap.is_none(), self.gap.unwrap_or(0));
        #[inline(always)]
        move |origin, [row, column]| {
            let read = |(data, [down, across]): (&[F], [usize; 2]), start: usize| {
                data[start + row * down + column * across]
            };
            Complex::new(
                read(re, origin[0]),
                if is_real { F::zero() } else { read(im, origin[1] + gap) },
            )
        }
    }
}

/// A stretch of a packed tensor that is written.
pub(super) type Target<'a, F> = Storage<&'a mut [F]>;

#[inline(always)]
pub(super) fn write<F: Copy>(target: &mut Target<'_, F>, at: usize, value: Complex<F>) {
    match target {
        Storage::Real(values) => values[at] = value.re,
        Storage::Split { re, im } => (re[at], im[at]) = (value.re, value.im),
        Storage::Interleaved(pairs) => pairs[2 * at..][..2].copy_from_slice(&[value.re, value.im]),
    }
}

/// Builds packed tensors of `count` items each. `items` gives each tensor's format and values per item.
/// `fill` gets its thread's `state`, and must overwrite the given range of at most `at_once` items.
pub(super) fn write_items<F: CpuFloat, S>(
    items: &[(Format, usize)],
    [count, at_once]: [usize; 2],
    state: impl Fn() -> S + Send + Sync,
    fill: impl Fn(&mut S, core::ops::Range<usize>, &mut [Target<'_, F>]) + Send + Sync,
) -> Vec<Storage<Vec<F>>> {
    let floats = |&(format, len): &(Format, usize)| len * format.floats_per_value();
    let mut tensors: Vec<_> = items
        .iter()
        .map(|item| Storage::from_fn(item.0, || buffer(count * floats(item))))
        .collect();
    let mut chunks: Vec<_> = (tensors.iter_mut().zip(items))
        .map(|(tensor, item)| tensor.as_mut().map(|part| part.chunks_mut(at_once * floats(item))))
        .collect();
    let tasks = (0..count).step_by(at_once).map(|first| {
        let targets = chunks.iter_mut().map(|buffers| {
            buffers.as_mut().map(|part| part.next().expect("the buffers hold every item"))
        });
        (first..count.min(first + at_once), targets.collect::<Vec<_>>())
    });
    for_each(tasks.collect(), state, |state, (range, mut targets)| {
        fill(state, range, &mut targets)
    });
    tensors
}
