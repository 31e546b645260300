//! What the normalisations share: their checks, their moments, and running averages.

use alloc::vec::Vec;

use burn::module::{Param, ParamId, RunningState};
use burn::prelude::*;
use burn_complex::contract::Values;
use burn_complex::ops::fused::{Arithmetic, Operand, Value};

use crate::formula::{Z, along, real_operand};
use crate::shape::{expect_channels, expect_positive};
use crate::storage::loaded_real;

pub(super) fn expect_config(layer: &str, features: (&str, usize), epsilon: f64, momentum: f64) {
    expect_positive(layer, &[features]);
    assert!(epsilon > 0.0, "{layer}: epsilon must be positive, got {epsilon}");
    assert!(
        (0.0..=1.0).contains(&momentum),
        "{layer}: momentum must be from 0 to 1, got {momentum}"
    );
}

/// For an input `[batch, channels, ..]`, the per-channel shape `[1, channels, 1, ..]`.
pub(super) fn per_channel(layer: &str, dims: &[usize], channels: usize) -> Vec<usize> {
    expect_channels(layer, dims, "num_features", channels);
    along(dims.len(), 1, channels)
}

/// For an input `[.., d_model]`, the shapes `[1, .., 1, d_model]` (per feature) and `[.., 1]` (per vector).
pub(super) fn per_feature_and_vector(
    layer: &str,
    dims: &[usize],
    d_model: usize,
) -> [Vec<usize>; 2] {
    let last = dims.len() - 1;
    assert!(
        dims[last] == d_model,
        "{layer}: the input is {dims:?}, but its last axis must be d_model = {d_model}"
    );
    [along(dims.len(), last, d_model), [&dims[..last], &[1]].concat()]
}

/// The factor `n / (n − 1)` that makes the variance of a training batch unbiased.
pub(super) fn bessel_correction(layer: &str, dims: &[usize]) -> f64 {
    let count = dims[0] * dims[2..].iter().product::<usize>();
    assert!(
        count != 1,
        "{layer}: training needs more than 1 value per channel, got {count}; use a larger batch, or \
         evaluate with `valid()`"
    );
    count as f64 / (count as f64 - 1.0)
}

/// The statistics of a complex variable.
pub(super) struct Moments<'t> {
    pub mean: Z<'t>,
    /// The variable less its mean.
    pub centred: Z<'t>,
    /// Biased, as `(rr, ri, ii)`.
    pub covariance: [Value<'t>; 3],
}

impl<'t> Moments<'t> {
    /// Subtracts a rough mean first, which avoids cancellation, and then corrects for its rounding error. The
    /// results do not depend on the rough mean, so it is frozen, which saves the backward pass a stage.
    pub fn of(z: Z<'t>) -> Self {
        let rough = z.map(|part| part.mean().frozen());
        let near = z - rough;
        let rest = near.map(Value::mean);
        let variance = |near: Value<'t>, rest: Value<'t>| {
            (near.square().mean() - rest.square()).at_least(rest.constant(0.0))
        };
        let mixed = (near.re * near.im).mean() - rest.re * rest.im;
        let covariance = [variance(near.re, rest.re), mixed, variance(near.im, rest.im)];
        Self { mean: rough + rest, centred: near - rest, covariance }
    }
}

/// Moves a running statistic towards that of the batch.
pub(super) fn followed<'t>(old: Value<'t>, batch: Value<'t>, momentum: f64) -> Value<'t> {
    old * old.scalar(1.0 - momentum) + batch * old.scalar(momentum)
}

pub(super) fn running_operand<B: Backend, const D: usize>(
    running: &RunningState<Tensor<B, D>>,
    dims: &[usize],
    device: &B::Device,
) -> Operand<B> {
    let value = if B::ad_enabled(device) { running.value_sync() } else { running.value() };
    real_operand(if value.device() == *device { value } else { value.to_device(device) }, dims)
}

pub(super) fn update<B: Backend, const D: usize>(
    running: &RunningState<Tensor<B, D>>,
    new: Values<B>,
) {
    // Burn's `update` is deferred: saving the module would miss it, and applying it later costs a launch.
    // Loading into a clone sets the shared value at once, and changes only the clone's id.
    let new = loaded_real(new).cast(running.value().dtype());
    running.clone().load_record(Param::initialized(ParamId::from(0), new));
}
