//! What the normalisations share: their checks, their working shape, and running averages.

use burn::module::RunningState;
use burn::prelude::*;
use burn_complex::prelude::*;

use crate::precision::{in_working_dtype, widened};
use crate::shape::{expect_channels, expect_positive};

/// The axes of `[batch, channels, rest]` that a batch norm averages over.
pub(super) const BATCH_AXES: &[usize] = &[0, 2];

pub(super) fn expect_config(layer: &str, features: (&str, usize), epsilon: f64, momentum: f64) {
    expect_positive(layer, &[features]);
    assert!(epsilon > 0.0, "{layer}: epsilon must be positive, got {epsilon}");
    assert!(
        (0.0..=1.0).contains(&momentum),
        "{layer}: momentum must be from 0 to 1, got {momentum}"
    );
}

/// Runs `normalize` on the parts of `input` in the shape `dims`. Squares of half-precision values
/// overflow early, so it gets at least f32.
pub(super) fn with_parts<B: Backend, const D: usize, L: Layout<B>>(
    input: Tensor<B, D, Complex<L>>,
    dims: [usize; 3],
    normalize: impl FnOnce([Tensor<B, 3>; 2]) -> Tensor<B, 3, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    if dims.contains(&0) {
        return input;
    }
    let shape = input.shape();
    in_working_dtype(input.reshape(dims), |z| normalize(z.into_parts().into())).reshape(shape)
}

/// `[batch, channels, rest]`, for an input of a batch norm.
pub(super) fn batch_dims(layer: &str, dims: &[usize], channels: usize) -> [usize; 3] {
    expect_channels(layer, dims, "num_features", channels);
    [dims[0], channels, dims[2..].iter().product()]
}

/// What makes the variance of a training batch unbiased.
pub(super) fn bessel_correction(layer: &str, [batch, _, rest]: [usize; 3]) -> f64 {
    let count = batch * rest;
    assert!(
        count > 1,
        "{layer}: training needs more than 1 value per channel, got {count}; use a larger batch, or \
         evaluate with `valid()`"
    );
    count as f64 / (count - 1) as f64
}

/// Moves a running statistic towards that of the batch.
pub(super) fn follow<B: Backend, const D: usize>(
    running: &RunningState<Tensor<B, D>>,
    batch: Tensor<B, D>,
    momentum: f64,
) {
    let old = running.value_sync().to_device(&batch.device());
    let (dtype, [old, batch]) = (old.dtype(), widened([old, batch]));
    running.update((old * (1.0 - momentum) + batch * momentum).cast(dtype).detach());
    // An update stays pending until this, and would be missed by a store or overwrite what it loads.
    running.value_sync();
}
