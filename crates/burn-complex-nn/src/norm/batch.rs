use alloc::vec;

use burn::module::{Param, RunningState};
use burn::prelude::*;
use burn_complex::contract::exactly;
use burn_complex::prelude::*;

use super::statistics::{
    Moments, bessel_correction, expect_config, followed, per_channel, running_operand, update,
};
use super::whitening::{affine, diagonal, unit_gamma, whiten};
use crate::display::show_settings;
use crate::formula::{Layer, Z};
use crate::initializer::zeros;

/// The configuration of a [`ComplexBatchNorm`].
#[derive(Config, Debug)]
pub struct ComplexBatchNormConfig {
    /// The number of channels.
    pub num_features: usize,
    /// Added to the diagonal of the covariance, so that it can always be inverted.
    #[config(default = 1e-5)]
    pub epsilon: f64,
    /// The weight of each new batch in the running statistics.
    #[config(default = 0.1)]
    pub momentum: f64,
}

/// Batch normalisation that whitens each channel as a two-dimensional variable:
/// `γ·(V + εI)^(−1/2)·(z − mean) + β`, where `V` is the covariance of the real and imaginary parts.
///
/// On an autodiff backend it uses the statistics of the batch and updates the running statistics. Otherwise
/// it uses the running statistics. A new layer gives outputs with `E|z|² = 1`.
///
/// ```
/// # use burn::{backend::{Autodiff, Flex}, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexBatchNormConfig;
/// let device = Default::default();
/// let norm = ComplexBatchNormConfig::new(3).init::<Autodiff<Flex>>(&device);
/// let output = norm.forward(Tensor::<_, 3, Complex>::random_normal([8, 3, 20], 5.0, &device));
/// assert!((output.magnitude_squared().mean().into_scalar() - 1.0).abs() < 1e-3);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ComplexBatchNorm<B: Backend> {
    /// `[num_features, 3]`: a symmetric matrix for each channel, as `(rr, ri, ii)`.
    pub gamma: Param<Tensor<B, 2>>,
    /// `[num_features]`.
    pub beta: ComplexParam<B, 1>,
    /// `[num_features, 2]`, as `(re, im)`.
    pub running_mean: RunningState<Tensor<B, 2>>,
    /// `[num_features, 3]`, as `(rr, ri, ii)`. As in PyTorch, it averages unbiased estimates.
    pub running_covariance: RunningState<Tensor<B, 2>>,
    epsilon: f64,
    momentum: f64,
}

const LAYER: &str = "ComplexBatchNorm";

impl ComplexBatchNormConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexBatchNorm<B> {
        let Self { num_features, epsilon, momentum } = *self;
        expect_config(LAYER, ("num_features", num_features), epsilon, momentum);
        ComplexBatchNorm {
            gamma: unit_gamma(num_features, device),
            beta: zeros(num_features, device),
            running_mean: RunningState::new(Tensor::zeros([num_features, 2], device)),
            running_covariance: RunningState::new(diagonal(num_features, 0.5, device)),
            epsilon,
            momentum,
        }
    }
}

impl<B: Backend> ComplexBatchNorm<B> {
    /// Normalises `[batch, channels, ..]` over every axis but the channels.
    pub fn forward<const D: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        let (dims, device) = (input.dims().to_vec(), input.device());
        let channels = per_channel(LAYER, &dims, self.beta.dims()[0]);
        let states = [&self.running_mean, &self.running_covariance];
        let mut operands = affine(&self.gamma, &self.beta, &channels);
        operands.extend(states.map(|state| running_operand(state, &channels, &device)));
        let layer = Layer { name: LAYER, dims, reduced: Some(channels), operands };
        if !B::ad_enabled(&device) {
            return layer.apply(input, |_, z, given| {
                whiten(z - Z::of(&given[2]), exactly(given[3].clone()), self.epsilon, given)
            });
        }

        let correction = bessel_correction(LAYER, &layer.dims);
        let (output, updates) = layer.apply_and_update(input, |tape, z, given| {
            let Moments { mean, centred, covariance } = Moments::of(z);
            let unbiased = covariance.map(|entry| entry * tape.scalar(correction));
            let updates = [vec![mean.re, mean.im], unbiased.into()].into_iter().zip(&given[2..]);
            let updates = updates.map(|(batch, old)| {
                old.iter()
                    .zip(batch)
                    .map(|(&old, batch)| followed(old, batch, self.momentum))
                    .collect()
            });
            (whiten(centred, covariance, self.epsilon, given), updates.collect())
        });
        states.into_iter().zip(updates).for_each(|(state, new)| update(state, new));
        output
    }
}

show_settings!([B: Backend] ComplexBatchNorm<B>, |layer| { num_features: layer.gamma.lazy_shape()[0], epsilon: layer.epsilon, momentum: layer.momentum });
