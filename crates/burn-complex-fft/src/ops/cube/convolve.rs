//! Convolution with the forward transform, the product and the inverse transform fused into the same passes.

use burn_backend::TensorMetadata;
use burn_complex::backend::Format;
use burn_cubecl::CubeRuntime;

use super::lines::{Request, View};
use super::{Values, allocate_like, gpu, swapped};
use crate::plan::{Task, has_codelets};
use crate::spec::{AxisTransform, Convolution, Direction, Symmetry};

/// The length of the complex transform, if the kernel can run `spec`.
pub(super) fn complex_len(spec: &Convolution, format: Format) -> Option<usize> {
    let n = match format {
        Format::Real if spec.is_circular || !spec.n.is_multiple_of(2) => return None,
        Format::Real => spec.n / 2,
        _ => spec.n,
    };
    has_codelets(n).then_some(n)
}

pub(super) fn convolve<R: CubeRuntime>(
    signal: Values<R>,
    filter: Values<R>,
    spec: &Convolution,
    n: usize,
) -> Values<R> {
    let (dim, format) = (spec.dim, signal.format());
    let shape = spec.output_shape(&signal.shape(), &filter.shape());
    let spectra = View::new(filter_spectra(filter, spec, n)).broadcast(&shape, dim);
    let output = allocate_like(&signal, format, shape.clone());
    let (source, target) = (View::new(signal).broadcast(&shape, dim), View::new(output.clone()));

    let axis = AxisTransform { output_len: spec.output_len, ..forward(dim, n, 1.0) };
    let mut request = Request::along(&axis, &source, &target);
    for (lines, dim) in request.axes.iter_mut().zip((0..shape.rank()).filter(|&axis| axis != dim)) {
        lines.filter = spectra.strides[dim];
    }
    request.task = Task::Convolution;
    request.filter = spectra.end(dim).buffers.pop();
    // The inverse is a forward FFT between two conjugations. For real lines, the untwist does the second.
    request.target.conjugate = format != Format::Real;
    request.launch(&gpu(output.first()));
    output
}

/// The spectrum of each line of the filter, with its bins adjacent.
fn filter_spectra<R: CubeRuntime>(filter: Values<R>, spec: &Convolution, n: usize) -> Values<R> {
    let (mut shape, last) = (filter.shape(), filter.rank() - 1);
    shape[spec.dim] = n;
    shape.swap(spec.dim, last);
    let spectra = swapped(allocate_like(&filter, Format::Interleaved, shape), spec.dim, last);

    let (source, target) = (View::new(filter), View::new(spectra.clone()));
    let mut request = Request::along(&forward(spec.dim, n, 1.0 / n as f64), &source, &target);
    request.task = Task::FilterSpectrum;
    request.target.conjugate = spec.correlates;
    request.launch(&gpu(spectra.first()));
    spectra
}

fn forward(dim: usize, n: usize, scale: f64) -> AxisTransform {
    AxisTransform::new(dim, n, Direction::Forward, Symmetry::None, scale)
}
