//! Transforms along whole axes: one at a time, or two where their matrix fits on chip.

use burn_backend::TensorMetadata;
use burn_complex::backend::{Format, Storage};
use burn_complex::contract::dtype::working_dtype;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;

use super::lines::{Request, View};
use super::{Values, allocate_like, gpu};
use crate::kernel::launch::LineAxis;
use crate::plan::Task;
use crate::spec::{AxisTransform, Symmetry, Transform};

pub(super) fn transform<R: CubeRuntime>(mut values: Values<R>, spec: &Transform) -> Values<R> {
    let (mut axes, mut backwards) = (&spec.axes[..], false);
    let dtype = values.dtype();
    while let [first, rest @ ..] = axes {
        let matrix = rest.first().and_then(|second| as_matrix(&values, [first, second]));
        axes = &rest[usize::from(matrix.is_some())..];

        let mut shape = values.shape();
        shape[first.dim] = first.output_len;
        // Halves are rounded only once, after the last axis.
        let (format, dtype) = match axes {
            [] => (spec.format, dtype),
            _ => (Format::Interleaved, working_dtype(dtype)),
        };
        let like = Storage::Real(CubeTensor { dtype, ..values.first().clone() });
        let output = allocate_like(&like, format, shape);
        let (source, target) = (View::new(values), View::new(output.clone()));
        let request = match matrix {
            Some(matrix) => along_matrix(matrix, &source, &target),
            None => Request::along(first, &source, &target),
        };
        Request { backwards, ..request }.launch(&gpu(output.first()));
        (values, backwards) = (output, !backwards);
    }
    values
}

pub(super) fn along_axis<R: CubeRuntime>(
    input: Values<R>,
    output: &Values<R>,
    axis: &AxisTransform,
) {
    let (source, target) = (View::new(input), View::new(output.clone()));
    Request::along(axis, &source, &target).launch(&gpu(output.first()));
}

/// The two transforms, innermost first, if one tile can do both with adjacent reads and writes.
fn as_matrix<'a, R: CubeRuntime>(
    values: &Values<R>,
    mut axes: [&'a AxisTransform; 2],
) -> Option<[&'a AxisTransform; 2]> {
    axes.sort_by_key(|axis| std::cmp::Reverse(axis.dim));
    let ([inner, outer], shape) = (axes, values.shape());
    let is_whole = |axis: &&AxisTransform| {
        axis.symmetry == Symmetry::None
            && axis.negative == [0; 2]
            && [shape[axis.dim], axis.output_len] == [axis.n; 2]
    };
    let is_matrix = axes.iter().all(is_whole)
        && inner.direction == outer.direction
        && shape[inner.dim + 1..].iter().all(|&len| len == 1)
        && gpu(values.first()).limits.holds_matrix(outer.n, inner.n);
    is_matrix.then_some(axes)
}

fn along_matrix([inner, outer]: [&AxisTransform; 2], source: &View, target: &View) -> Request {
    let both = AxisTransform { scale: inner.scale * outer.scale, ..*inner };
    let others = (0..source.shape.rank()).filter(|dim| ![inner.dim, outer.dim].contains(dim));
    Request {
        task: Task::Matrix { rows: outer.n },
        axes: others.map(|dim| source.line_axis(target, dim)).collect(),
        within_matrix: LineAxis {
            source: source.strides[outer.dim],
            target: target.strides[inner.dim],
            ..LineAxis::default()
        },
        ..Request::new(&both, (source, inner.dim), (target, outer.dim))
    }
}
