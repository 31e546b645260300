//! Tensors in host memory as sets of one-dimensional lines.

use burn_backend::tensor::Device;
use burn_backend::{Shape, TensorMetadata};
use burn_complex::__private::{HostBackend, HostView};
use burn_complex::backend::{Format, Storage};
use num_complex::Complex;
use rayon::prelude::*;

use super::{Sample, Values};

/// Values in one thread's share of the work.
pub(super) const TASK_LEN: usize = 1 << 14;

/// One real plane of a line.
#[derive(Clone, Copy)]
pub(super) struct Strided<'a, F> {
    pub data: &'a [F],
    pub step: usize,
}

/// The values of a tensor along one axis.
pub(super) struct Line<'a, F> {
    pub re: Strided<'a, F>,
    pub im: Option<Strided<'a, F>>,
    /// Whether `re.data` starts with the line as packed pairs.
    pub is_packed_pairs: bool,
    pub len: usize,
}

impl<F: Sample> Line<'_, F> {
    pub fn get(&self, index: usize) -> Complex<F> {
        let im = self.im.map_or(F::zero(), |im| im.data[index * im.step]);
        Complex::new(self.re.data[index * self.re.step], im)
    }

    /// The rest of the line from `start`, which must lie inside it.
    pub fn from(&self, start: usize) -> Self {
        let skip = |plane: Strided<'_, F>| start * plane.step;
        Self {
            re: Strided { data: &self.re.data[skip(self.re)..], ..self.re },
            im: self.im.map(|im| Strided { data: &im.data[skip(im)..], ..im }),
            len: self.len - start,
            ..*self
        }
    }

    /// Fills `target`, cropping the line or padding it with zeros.
    pub fn read_complex(&self, target: &mut [Complex<F>]) {
        let (target, padding) = target.split_at_mut(self.len.min(target.len()));
        padding.fill(Complex::new(F::zero(), F::zero()));
        match (self.re, self.im) {
            _ if self.is_packed_pairs => {
                target.copy_from_slice(bytemuck::cast_slice(&self.re.data[..2 * target.len()]));
            }
            (Strided { data: re, step: 1 }, Some(Strided { data: im, step: 1 })) => {
                for (value, (&re, &im)) in target.iter_mut().zip(re.iter().zip(im)) {
                    *value = Complex::new(re, im);
                }
            }
            _ => target.iter_mut().enumerate().for_each(|(index, value)| *value = self.get(index)),
        }
    }

    /// As [`Self::read_complex`], for the real parts.
    pub fn read_real(&self, target: &mut [F]) {
        let (target, padding) = target.split_at_mut(self.len.min(target.len()));
        padding.fill(F::zero());
        let Strided { data, step } = self.re;
        match step {
            1 => target.copy_from_slice(&data[..target.len()]),
            _ => {
                target.iter_mut().enumerate().for_each(|(index, value)| *value = data[index * step])
            }
        }
    }
}

/// The lines of a tensor along `dim`, numbered in row-major order of the other axes.
pub(super) struct Input<'a, F: Sample> {
    views: Storage<HostView<'a, F>>,
    shape: Shape,
    dim: usize,
}

impl<'a, F: Sample> Input<'a, F> {
    pub fn new<B: HostBackend>(values: &'a Values<B>, dim: usize) -> Self {
        Self { views: values.as_ref().map(B::view), shape: values.shape(), dim }
    }

    pub fn line(&self, index: usize) -> Line<'_, F> {
        let (re, im, is_packed_pairs) = match &self.views {
            Storage::Real(view) => (self.plane(view, index, 0), None, false),
            Storage::Split { re, im } => {
                (self.plane(re, index, 0), Some(self.plane(im, index, 0)), false)
            }
            Storage::Interleaved(view) => {
                let (re, shift) = (self.plane(view, index, 0), view.strides[self.shape.rank()]);
                (re, Some(self.plane(view, index, shift)), re.step == 2 && shift == 1)
            }
        };
        Line { re, im, is_packed_pairs, len: self.shape[self.dim] }
    }

    /// All lines as one, if each starts where the one before it ends.
    pub fn joined(&self) -> Option<Line<'_, F>> {
        let follows = |view: &HostView<'_, F>| {
            let mut next = view.strides[self.dim] * self.shape[self.dim];
            let mut others = (0..self.shape.rank())
                .rev()
                .filter(|&axis| axis != self.dim && self.shape[axis] > 1);
            others.all(|axis| {
                view.strides[axis]
                    == std::mem::replace(&mut next, view.strides[axis] * self.shape[axis])
            })
        };
        let is_joined = self.views.as_ref().into_vec().into_iter().all(follows);
        is_joined.then(|| Line { len: self.shape.num_elements(), ..self.line(0) })
    }

    fn plane<'v>(
        &self,
        view: &'v HostView<'_, F>,
        mut index: usize,
        mut start: usize,
    ) -> Strided<'v, F> {
        for (axis, &len) in
            self.shape.iter().enumerate().rev().filter(|(axis, _)| *axis != self.dim)
        {
            start += index % len * view.strides[axis];
            index /= len;
        }
        Strided { data: &view.data[start..], step: view.strides[self.dim] }
    }
}

/// A run of consecutive values of an [`Output`].
pub(super) type Target<'a, F> = Storage<&'a mut [F]>;

/// The number of values in `target`.
pub(super) fn len_of<F>(target: &Target<'_, F>) -> usize {
    target.first().len() / target.format().floats_per_value()
}

/// Cuts `target` into runs of at most `len` values.
pub(super) fn chunks<F>(target: Target<'_, F>, len: usize) -> impl Iterator<Item = Target<'_, F>> {
    let (count, floats) = (len_of(&target).div_ceil(len), len * target.format().floats_per_value());
    let mut planes = target.map(|plane| plane.chunks_mut(floats));
    (0..count).map(move |_| planes.as_mut().map(|plane| plane.next().unwrap_or_default()))
}

/// Runs `task` on each item and its index, on all cores if there are several.
pub(super) fn in_parallel<T: Send, S>(
    items: Vec<T>,
    state: impl Fn() -> S + Send + Sync,
    task: impl Fn(&mut S, usize, T) + Send + Sync,
) {
    let run = |state: &mut S, (index, item)| task(state, index, item);
    match items.len() {
        1 => items.into_iter().enumerate().for_each(|item| run(&mut state(), item)),
        _ => items.into_par_iter().enumerate().for_each_init(state, run),
    }
}

/// A packed result, whose lines lie along its last axis.
pub(super) struct Output<F> {
    planes: Storage<Vec<F>>,
    shape: Shape,
}

impl<F: Sample> Output<F> {
    pub fn new(format: Format, shape: Shape) -> Self {
        let len = shape.num_elements() * format.floats_per_value();
        Self { planes: Storage::from_fn(format, || vec![F::zero(); len]), shape }
    }

    pub fn target(&mut self) -> Target<'_, F> {
        self.planes.as_mut().map(Vec::as_mut_slice)
    }

    /// Calls `fill` with each line and its index.
    pub fn fill_lines<S>(
        &mut self,
        state: impl Fn() -> S + Send + Sync,
        fill: impl Fn(&mut S, usize, Target<'_, F>) + Send + Sync,
    ) {
        let len = self.shape[self.shape.rank() - 1];
        let lines_per_task = TASK_LEN.div_ceil(len);
        in_parallel(
            chunks(self.target(), lines_per_task * len).collect(),
            state,
            |state, task, lines| {
                for (line, target) in chunks(lines, len).enumerate() {
                    fill(state, task * lines_per_task + line, target);
                }
            },
        );
    }

    /// The result, as a view in which the lines lie along `dim`.
    pub fn into_tensors<B: HostBackend>(self, device: &Device<B>, dim: usize) -> Values<B> {
        let (last, shape) = (self.shape.rank() - 1, self.planes.format().storage_shape(self.shape));
        let axes: Vec<_> =
            (0..dim).chain([last]).chain(dim..last).chain(last + 1..shape.rank()).collect();
        self.planes.map(|plane| {
            let tensor = B::from_vec(plane, shape.clone(), device);
            if dim == last { tensor } else { B::float_permute(tensor, &axes) }
        })
    }
}
