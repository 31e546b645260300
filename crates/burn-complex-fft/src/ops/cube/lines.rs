//! Describes the lines of strided tensors to the planner and the kernels.

use burn_backend::{DType, Shape, TensorMetadata};
use burn_complex::contract::cube::with_one_layout;
use burn_complex::contract::merged;
use burn_cubecl::CubeRuntime;
use cubecl::server::Handle;

use super::Values;
use crate::kernel::launch::{End, Gpu, Job, LineAxis};
use crate::plan::{Boundary, Buffer, Finish, Format, Overlap, Problem, RealSide, Task};
use crate::spec::{AxisTransform, Direction, Symmetry};

/// This many lines fill a tile well enough.
const ENOUGH_LINES: usize = 8;

pub(super) fn real_side(axis: &AxisTransform) -> RealSide {
    match axis.symmetry {
        Symmetry::None => RealSide::Neither,
        Symmetry::RealInput => RealSide::Input,
        Symmetry::RealOutput => RealSide::Output,
    }
}

/// The buffers of a tensor, with the strides, in floats, that they share.
pub(super) struct View {
    format: Format,
    buffers: Vec<Handle>,
    dtype: DType,
    pub shape: Shape,
    pub strides: Vec<usize>,
}

impl View {
    pub fn new<R: CubeRuntime>(values: Values<R>) -> Self {
        let values = with_one_layout(values);
        let (format, dtype) = (values.format(), values.dtype());
        let (shape, strides) = (values.shape(), values.first().meta.strides().to_vec());
        Self {
            format,
            buffers: values.map(|tensor| tensor.handle).into_vec(),
            dtype,
            shape,
            strides,
        }
    }

    pub fn end(&self, dim: usize) -> End {
        End {
            buffers: self.buffers.clone(),
            dtype: self.dtype.into(),
            step: self.strides[dim],
            len: self.shape[dim],
            pad: 0,
            conjugate: false,
        }
    }

    pub fn line_axis(&self, target: &Self, dim: usize) -> LineAxis {
        LineAxis {
            len: self.shape[dim],
            source: self.strides[dim],
            target: target.strides[dim],
            ..LineAxis::default()
        }
    }

    /// Broadcasts each axis other than `dim` to its length in `shape`.
    pub fn broadcast(mut self, shape: &Shape, dim: usize) -> Self {
        for axis in (0..shape.rank()).filter(|&axis| axis != dim) {
            if self.shape[axis] != shape[axis] {
                (self.shape[axis], self.strides[axis]) = (shape[axis], 0);
            }
        }
        self
    }
}

/// One transform of many lines.
pub(super) struct Request {
    pub task: Task,
    pub transform: AxisTransform,
    pub source: End,
    pub target: End,
    pub formats: (Format, Format),
    /// The axis of frames, whose lines must be the ones that share a tile.
    pub frames: Option<LineAxis>,
    /// The other axes, outermost first.
    pub axes: Vec<LineAxis>,
    pub within_matrix: LineAxis,
    pub boundary: Boundary,
    pub window: Option<Handle>,
    /// See [`Job`].
    pub gains: Option<Handle>,
    /// If set, the output is real: the magnitudes raised to this power.
    pub power: Option<f64>,
    pub filter: Option<Handle>,
    pub overlap: Option<Overlap>,
    /// See [`Job`].
    pub backwards: bool,
}

impl Request {
    /// A single line, along the given axis of each view.
    pub fn new(
        transform: &AxisTransform,
        (source, from): (&View, usize),
        (target, to): (&View, usize),
    ) -> Self {
        let is_short = source.shape[from] < transform.input_len();
        Self {
            task: Task::Transform,
            transform: *transform,
            source: End { pad: transform.negative[0], ..source.end(from) },
            target: End { pad: transform.negative[1], ..target.end(to) },
            formats: (source.format, target.format),
            frames: None,
            axes: Vec::new(),
            within_matrix: LineAxis::default(),
            boundary: match transform.negative[0] {
                0 if is_short => Boundary::Zeros,
                0 => Boundary::Unreached,
                _ => Boundary::Band,
            },
            window: None,
            gains: None,
            power: None,
            filter: None,
            overlap: None,
            backwards: false,
        }
    }

    /// Every line along the transform's own axis.
    pub fn along(transform: &AxisTransform, source: &View, target: &View) -> Self {
        let others = (0..source.shape.rank()).filter(|&dim| dim != transform.dim);
        Self {
            axes: others.map(|dim| source.line_axis(target, dim)).collect(),
            ..Self::new(transform, (source, transform.dim), (target, transform.dim))
        }
    }

    pub fn launch<R: CubeRuntime>(self, gpu: &Gpu<'_, R>) {
        let Self {
            task, transform, mut source, mut target, boundary, window, overlap, power, ..
        } = self;
        let mut axes = tile_order(self.frames, &self.axes);
        if task == Task::Convolution && source.step <= 2 && !gpu.limits.holds_line(transform.n) {
            share_filters(&mut axes);
        }
        let framed = window.is_some() && overlap.is_none();
        let folds = |format: Format, end: &End| {
            matches!(task, Task::FilterSpectrum | Task::Convolution)
                && format == Format::Real
                && end.len > transform.n
        };
        let (folds_input, folds_output) =
            (folds(self.formats.0, &source), folds(self.formats.1, &target));
        let full_output_len = transform.full_output_len() << u32::from(folds_output);
        let is_band = transform.negative[1] > 0;
        let cropped = overlap.is_some() || is_band || transform.output_len < full_output_len;
        let boundary =
            if folds_input && source.len < 2 * transform.n { Boundary::Zeros } else { boundary };

        // The inverse is the forward transform between two conjugations; a real side needs none.
        let is_inverse = transform.direction == Direction::Inverse;
        source.conjugate ^= is_inverse && transform.symmetry != Symmetry::RealInput;
        target.conjugate ^= is_inverse && transform.symmetry != Symmetry::RealOutput;

        let buffer = |format: Format,
                      end: &End,
                      stride: fn(&LineAxis) -> usize,
                      len: usize,
                      is_whole: bool| {
            let unit_step = end.step == if format == Format::Interleaved { 2 } else { 1 };
            Buffer {
                format,
                unit_step,
                across: !unit_step
                    && !matches!(task, Task::Matrix { .. })
                    && axes[0].len > 1
                    && (1..end.step).contains(&stride(&axes[0])),
                dense: unit_step
                    && end.len == len
                    && (axes[0].len == 1 || stride(&axes[0]) == len * end.step),
                folded: folds(format, end),
                pairable: is_whole
                    && unit_step
                    && axes.iter().all(|axis| stride(axis).is_multiple_of(2)),
            }
        };
        // Samples can move as aligned pairs if the signal's length, the padding and the hop are all even.
        let frames_pair =
            |end: &End, hop: usize| [end.len, end.pad, hop].iter().all(|len| len % 2 == 0);
        let reads_pairs = match framed {
            true => frames_pair(&source, axes[0].shift),
            false => boundary == Boundary::Unreached,
        };
        let writes_pairs = overlap.map_or(!cropped, |overlap| frames_pair(&target, overlap.hop));
        let problem = Problem {
            task,
            n: transform.n,
            real_side: real_side(&transform),
            input: buffer(
                self.formats.0,
                &source,
                |axis| axis.source,
                transform.input_len(),
                reads_pairs,
            ),
            output: buffer(
                self.formats.1,
                &target,
                |axis| axis.target,
                full_output_len,
                writes_pairs,
            ),
            boundary,
            framed,
            has_gains: self.gains.is_some(),
            cropped,
            finish: match self.power {
                None if is_band => Finish::Band,
                None => Finish::Plain,
                Some(1.0) => Finish::Magnitude,
                Some(2.0) => Finish::Square,
                Some(_) => Finish::Power,
            },
            overlap,
            limits: gpu.limits,
        };
        let (scale, interior_weight) = (transform.scale, transform.interior_weight);
        let Self { within_matrix, filter, gains, backwards, .. } = self;
        let power = power.unwrap_or(1.0);
        let job = Job {
            source,
            target,
            axes,
            within_matrix,
            window,
            gains,
            filter,
            scale,
            interior_weight,
            power,
            backwards,
        };
        gpu.transform(&problem, &job);
    }
}

/// Puts first an axis whose lines share a filter, so that its spectrum is read from the cache. This is for
/// long lines only: shorter ones gain more from being read in memory order.
fn share_filters(axes: &mut [LineAxis]) {
    if let Some(shared) = axes.iter().position(|axis| axis.filter == 0 && axis.len > 1) {
        axes[..=shared].rotate_right(1);
    }
}

/// Merges the axes that can be walked as one, and puts first the axis whose lines share a tile: `frames` if
/// given, or else the axis with the smallest source stride among those with enough lines to fill a tile.
fn tile_order(frames: Option<LineAxis>, axes: &[LineAxis]) -> Vec<LineAxis> {
    let strides = |axis: &LineAxis| [axis.source, axis.target, axis.filter];
    let mut merged =
        merged(axes.iter().rev().filter(|axis| axis.len > 1).copied(), |inner, outer| {
            let continues = strides(inner).map(|stride| stride * inner.len) == strides(outer);
            continues.then_some(LineAxis { len: inner.len * outer.len, ..*inner })
        });
    merged.sort_by_key(|axis| (ENOUGH_LINES.saturating_sub(axis.len), axis.source));
    merged.splice(..0, frames);
    // The number of axes is compiled into a kernel, so a batch of one keeps its axis.
    let least = 1 + usize::from(frames.is_some());
    merged.resize(merged.len().max(least), LineAxis { len: 1, ..LineAxis::default() });
    merged
}
