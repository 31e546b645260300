//! Turns the arguments of any function of the `fft` family into one validated `Transform`.

use burn::tensor::Tensor;
use burn_backend::{Backend, Shape};
use burn_complex::contract::resolve_dims;

use super::runner::{Runner, check_len};
use super::{FftnOptions, Signal};
use crate::ops::Fourier;
use crate::spec::{AxisTransform, Direction, Symmetry, Transform};

/// Which function of the `fft` family is meant. The symmetry applies only to the last axis named.
pub(super) type Kind = (Direction, Symmetry);

pub(super) const FFT: Kind = (Direction::Forward, Symmetry::None);
pub(super) const IFFT: Kind = (Direction::Inverse, Symmetry::None);
pub(super) const RFFT: Kind = (Direction::Forward, Symmetry::RealInput);
pub(super) const IRFFT: Kind = (Direction::Inverse, Symmetry::RealOutput);
pub(super) const HFFT: Kind = (Direction::Forward, Symmetry::RealOutput);
pub(super) const IHFFT: Kind = (Direction::Inverse, Symmetry::RealInput);

pub(super) fn run<B: Backend, const D: usize, K: Signal<B>, Output: Signal<B>>(
    runner: Runner<B>,
    op: &str,
    kind: Kind,
    input: Tensor<B, D, K>,
    options: FftnOptions,
) -> Tensor<B, D, Output> {
    let axes = axes(op, kind, &input.shape(), options);
    execute(runner, op, input, axes)
}

/// Runs transforms whose axes and lengths are already validated. The runner checks the device's limits.
pub(super) fn execute<B: Backend, const D: usize, K: Signal<B>, Output: Signal<B>>(
    runner: Runner<B>,
    op: &str,
    input: Tensor<B, D, K>,
    axes: Vec<AxisTransform>,
) -> Tensor<B, D, Output> {
    // Crop the later axes first, so that no transform pads or runs on lines that a later one drops.
    let input = axes[1..].iter().fold(input, |input, axis| match input.dims() {
        dims if dims[axis.dim] > axis.input_len() && !dims.contains(&0) => {
            input.narrow(axis.dim, 0, axis.input_len())
        }
        _ => input,
    });
    let transform = Fourier::Transform(Transform { axes, format: Output::FORMAT });
    Output::load(runner(op, &transform, vec![K::store(input)]))
}

pub(super) fn axes(
    op: &str,
    (direction, symmetry): Kind,
    shape: &Shape,
    options: FftnOptions,
) -> Vec<AxisTransform> {
    let FftnOptions { dims, sizes, norm } = options;
    let count = sizes.as_ref().map_or(shape.rank(), Vec::len);
    let dims = dims.unwrap_or_else(|| (-(count as isize)..0).collect());
    assert!(!dims.is_empty(), "{op}: dim is empty; name at least one axis");
    if let Some(sizes) = &sizes {
        assert!(
            sizes.len() == dims.len(),
            "{op}: s = {sizes:?} and dim = {dims:?} must have the same length"
        );
    }

    let dims = resolve_dims(op, &dims, shape.rank());
    let mut axes: Vec<_> = (dims.iter().enumerate())
        .map(|(index, &dim)| {
            let symmetry = if index + 1 == dims.len() { symmetry } else { Symmetry::None };
            let n = match &sizes {
                Some(sizes) => sizes[index],
                None => default_len(op, dim, shape[dim], symmetry),
            };
            check_len(op, "n", n);
            AxisTransform::new(dim, n, direction, symmetry, norm.scale(direction, n))
        })
        .collect();
    // Real input is transformed first, and real output last.
    if symmetry != Symmetry::RealOutput {
        axes.reverse();
    }
    axes
}

fn default_len(op: &str, dim: usize, len: usize, symmetry: Symmetry) -> usize {
    let n = if symmetry == Symmetry::RealOutput { 2 * len.saturating_sub(1) } else { len };
    assert!(n > 0, "{op}: dim {dim} has length {len}, which gives a transform of 0 points; set n");
    n
}
