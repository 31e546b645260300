//! A tensor in host memory as a numbered set of lines.

use std::cmp::Reverse;
use std::ops::Range;

use burn_backend::Shape;
use burn_complex::backend::Storage;
use burn_complex::contract::cpu::CpuView;
use burn_complex::contract::{Axis, merged_axes};

use super::Sample;
use super::lines::{Lines, PartView};
use super::transformer::Batch;

/// A tensor's floats, borrowed in place with their strides.
pub(crate) struct Borrowed<'a, F: Sample> {
    pub views: Storage<CpuView<'a, F>>,
    pub shape: Shape,
}

/// The lines of a tensor along `dim`.
pub(super) struct Input<'a, F: Sample> {
    views: Storage<CpuView<'a, F>>,
    shape: Shape,
    dim: usize,
    /// The other axes, outermost first, in the order that numbers the lines.
    pub others: Vec<usize>,
    /// `others`, innermost first, merged where their lines are evenly spaced.
    merged: Vec<Axis>,
}

impl<'a, F: Sample> Input<'a, F> {
    /// Numbers the lines in row-major order.
    pub fn new(values: Borrowed<'a, F>, dim: usize) -> Self {
        Self::with_order(values, dim, |_, _| ())
    }

    /// Numbers the lines in memory order, so that consecutive lines share cache lines.
    pub fn in_memory_order(values: Borrowed<'a, F>, dim: usize) -> Self {
        Self::with_order(values, dim, |others, strides| {
            others.sort_by_key(|&axis| Reverse(strides[axis]));
        })
    }

    fn with_order(
        Borrowed { views, shape }: Borrowed<'a, F>,
        dim: usize,
        reorder: impl FnOnce(&mut [usize], &[usize]),
    ) -> Self {
        let mut others: Vec<_> = (0..shape.rank()).filter(|&axis| axis != dim).collect();
        reorder(&mut others, &views.first().strides);

        let of_others = |all: &[usize]| others.iter().map(|&axis| all[axis]).collect::<Vec<_>>();
        let lens = of_others(&shape);
        let strides = views.as_ref().map(|view| of_others(&view.strides)).into_vec();
        let merged = merged_axes(&lens, strides.iter().map(Vec::as_slice));
        Self { views, shape, dim, others, merged }
    }

    /// Describes the memory layout of a batch of `lines` lines, for choosing a method.
    pub fn batch(&self, lines: usize) -> Batch {
        let (width, inner) = (self.views.format().floats_per_value(), &self.merged[0]);
        Batch {
            lines,
            is_strided: self.views.first().strides[self.dim] > width,
            columns: if inner.strides[0] == width { inner.len } else { 1 },
        }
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
        let period = self.merged[0].len;
        let count = range.len().min(period - range.start % period);
        let part = |view, operand| self.part(view, operand, range.start);
        let (re, im, is_packed_pairs) = match &self.views {
            Storage::Real(view) => (part(view, 0), None, false),
            Storage::Split { re, im } => (part(re, 0), Some(part(im, 1)), false),
            Storage::Interleaved(view) => {
                let (re, shift) = (part(view, 0), view.strides[self.shape.rank()]);
                (re, Some(PartView { data: &re.data[shift..], ..re }), re.step == 2 && shift == 1)
            }
        };
        Lines { re, im, is_packed_pairs, len: self.shape[self.dim], count }
    }

    /// The part of `view` that starts at line `index`. `operand` picks the view's strides in `merged`.
    fn part<'v>(
        &self,
        view: &'v CpuView<'_, F>,
        operand: usize,
        mut index: usize,
    ) -> PartView<'v, F> {
        let mut start = 0;
        for axis in &self.merged {
            start += index % axis.len * axis.strides[operand];
            index /= axis.len;
        }
        let spacing = self.merged[0].strides[operand];
        PartView { data: &view.data[start..], step: view.strides[self.dim], spacing }
    }
}
