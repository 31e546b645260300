//! A tensor in host memory as a numbered set of lines.

use std::cmp::Reverse;
use std::ops::Range;

use burn_backend::{Shape, TensorMetadata};
use burn_complex::__private::{HostBackend, HostView};
use burn_complex::backend::Storage;

use super::lines::{Lines, Plane};
use super::{Sample, Values};

/// The lines of a tensor along `dim`.
pub(super) struct Input<'a, F: Sample> {
    views: Storage<HostView<'a, F>>,
    shape: Shape,
    dim: usize,
    /// The other axes, outermost first, in the order that numbers the lines.
    pub others: Vec<usize>,
}

impl<'a, F: Sample> Input<'a, F> {
    /// Numbers the lines in row-major order.
    pub fn new<B: HostBackend>(values: &'a Values<B>, dim: usize) -> Self {
        let others = (0..values.rank()).filter(|&axis| axis != dim).collect();
        Self { views: values.as_ref().map(B::view), shape: values.shape(), dim, others }
    }

    /// Numbers the lines as they lie, so that neighbours share cache lines.
    pub fn in_memory_order(mut self) -> Self {
        self.others.sort_by_key(|&axis| Reverse(self.views.first().strides[axis]));
        self
    }

    /// Whether the values of a line lie apart.
    pub fn is_strided(&self) -> bool {
        self.views.first().strides[self.dim] > self.views.format().floats_per_value()
    }

    pub fn line(&self, index: usize) -> Lines<'_, F> {
        self.evenly_spaced(index..index + 1)
    }

    /// The lines of `range`, in as few groups as their spacing allows.
    pub fn groups(&self, mut range: Range<usize>) -> impl Iterator<Item = Lines<'_, F>> {
        std::iter::from_fn(move || {
            let group = (!range.is_empty()).then(|| self.evenly_spaced(range.clone()))?;
            range.start += group.count;
            Some(group)
        })
    }

    /// The leading lines of `range`, as far as they are evenly spaced.
    fn evenly_spaced(&self, range: Range<usize>) -> Lines<'_, F> {
        let mut count = range.len();
        let mut plane = |view, shift| {
            let (plane, period) = self.plane(view, range.start, shift);
            count = count.min(period - range.start % period);
            plane
        };
        let (re, im, is_packed_pairs) = match &self.views {
            Storage::Real(view) => (plane(view, 0), None, false),
            Storage::Split { re, im } => (plane(re, 0), Some(plane(im, 0)), false),
            Storage::Interleaved(view) => {
                let (re, shift) = (plane(view, 0), view.strides[self.shape.rank()]);
                (re, Some(plane(view, shift)), re.step == 2 && shift == 1)
            }
        };
        Lines { re, im, is_packed_pairs, len: self.shape[self.dim], count }
    }

    /// One plane from line `index`, and after how many lines its spacing breaks each time.
    fn plane<'v>(
        &self,
        view: &'v HostView<'_, F>,
        mut index: usize,
        mut start: usize,
    ) -> (Plane<'v, F>, usize) {
        let axes = self.others.iter().rev().map(|&axis| (self.shape[axis], view.strides[axis]));
        let mut axes = axes.filter(|&(len, _)| len > 1).peekable();
        let spacing = axes.peek().map_or(0, |&(_, stride)| stride);
        let (mut period, mut is_even) = (1, true);
        for (len, stride) in axes {
            start += index % len * stride;
            index /= len;
            is_even &= stride == spacing * period;
            period *= if is_even { len } else { 1 };
        }
        (Plane { data: &view.data[start..], step: view.strides[self.dim], spacing }, period)
    }
}
