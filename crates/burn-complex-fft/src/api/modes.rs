//! Transforms to and from only the lowest frequencies (modes) of each axis after the first two. The layer
//! crate builds on them, and they are not part of the public API.

use burn::tensor::Tensor;
use burn_complex::Complex;
use burn_complex::backend::Format;

use super::Signal;
use super::request::execute;
use super::runner::{check_len, through_backend};
use crate::FftBackend;
use crate::spec::{AxisTransform, Direction, Symmetry};

/// The frequencies that are kept along one axis, in rising order.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    /// The length of the axis.
    pub points: usize,
    /// How many kept frequencies are negative. It must be 0 along the last axis of a real field.
    pub negative: usize,
    /// How many frequencies are kept in all.
    pub len: usize,
}

/// The forward transform of each axis, last axis first. Each runs only on the lines that earlier ones kept.
fn forward(name: &str, bands: &[Band], format: Format) -> Vec<AxisTransform> {
    let axis = |(at, &Band { points, negative, len }): (usize, &Band)| {
        check_len(name, "the length of an axis", points);
        let is_real = format == Format::Real && at + 1 == bands.len();
        let symmetry = if is_real { Symmetry::RealInput } else { Symmetry::None };
        let whole = AxisTransform::new(2 + at, points, Direction::Forward, symmetry, 1.0);
        AxisTransform { output_len: len, negative: [0, negative], ..whole }
    };
    bands.iter().enumerate().rev().map(axis).collect()
}

/// The `bands` of the spectrum of `fields`.
pub fn to_modes<B: FftBackend, const D: usize, K: Signal<B>>(
    name: &str,
    fields: Tensor<B, D, K>,
    bands: &[Band],
) -> Tensor<B, D, Complex> {
    execute(through_backend::<B>, name, fields, forward(name, bands, K::FORMAT))
}

/// The fields whose spectrum is `modes` in the `bands`, and zero elsewhere.
pub fn from_modes<B: FftBackend, const D: usize, K: Signal<B>>(
    name: &str,
    modes: Tensor<B, D, Complex>,
    bands: &[Band],
) -> Tensor<B, D, K> {
    let inverse = |axis: AxisTransform| AxisTransform {
        scale: 1.0 / axis.n as f64,
        interior_weight: 1.0,
        ..axis.adjoint(axis.n)
    };
    let axes = forward(name, bands, K::FORMAT).into_iter().rev().map(inverse).collect();
    execute(through_backend::<B>, name, modes, axes)
}
