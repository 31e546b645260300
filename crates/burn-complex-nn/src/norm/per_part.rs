use alloc::{vec, vec::Vec};

use burn::nn::{BatchNorm, BatchNormConfig};
use burn::prelude::*;
use burn_complex::ops::fused::{Arithmetic, Parts, Value};
use burn_complex::prelude::*;

use super::statistics::{
    Moments, bessel_correction, expect_config, followed, per_channel, running_operand, update,
};
use crate::display::show_settings;
use crate::formula::{Layer, Z, table_operand};
use crate::initializer::drawn;

/// The configuration of a [`PerPartBatchNorm`].
#[derive(Config, Debug)]
pub struct PerPartBatchNormConfig {
    /// The number of channels.
    pub num_features: usize,
    /// Added to each variance.
    #[config(default = 1e-5)]
    pub epsilon: f64,
    /// The weight of each new batch in the running statistics.
    #[config(default = 0.1)]
    pub momentum: f64,
}

/// Batch normalisation of the real and of the imaginary parts, each on its own. It is cheaper than
/// [`ComplexBatchNorm`](crate::ComplexBatchNorm), and leaves the parts correlated.
///
/// On an autodiff backend it uses the statistics of the batch and updates the running statistics. Otherwise
/// it uses the running statistics. As in PyTorch, the running variance averages unbiased estimates.
///
/// ```
/// # use burn::{backend::{Autodiff, Flex}, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::PerPartBatchNormConfig;
/// let device = Default::default();
/// let norm = PerPartBatchNormConfig::new(3).init::<Autodiff<Flex>>(&device);
/// let output = norm.forward(Tensor::<_, 3, Complex>::random_normal([8, 3, 20], 5.0, &device));
/// assert!((output.imag().square().mean().into_scalar() - 1.0).abs() < 1e-3);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct PerPartBatchNorm<B: Backend> {
    /// The parameters and statistics of the real parts.
    pub re: BatchNorm<B>,
    /// The parameters and statistics of the imaginary parts.
    pub im: BatchNorm<B>,
}

const LAYER: &str = "PerPartBatchNorm";

impl PerPartBatchNormConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> PerPartBatchNorm<B> {
        let Self { num_features, epsilon, momentum } = *self;
        expect_config(LAYER, ("num_features", num_features), epsilon, momentum);
        let part = BatchNormConfig { num_features, epsilon, momentum };
        drawn(PerPartBatchNorm { re: part.init(device), im: part.init(device) })
    }
}

impl<B: Backend> PerPartBatchNorm<B> {
    /// Normalises `[batch, channels, ..]` over every axis but the channels.
    pub fn forward<const D: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        let (Self { re, im }, dims, device) = (self, input.dims().to_vec(), input.device());
        let channels = per_channel(LAYER, &dims, re.gamma.lazy_shape()[0]);
        let parameters = [&re.gamma, &im.gamma, &re.beta, &im.beta];
        let states = [&re.running_mean, &im.running_mean, &re.running_var, &im.running_var];
        let operands = (parameters
            .map(|parameter| table_operand(LAYER, parameter.val(), &channels, 1))
            .into_iter())
        .chain(states.map(|state| running_operand(state, &channels, &device)))
        .collect();
        let layer = Layer { name: LAYER, dims, reduced: Some(channels), operands };
        if !B::ad_enabled(&device) {
            return layer.apply(input, |_, z, given| {
                let [gamma, beta, mean, variance] = pairs(given);
                self.normalize(z - mean, variance, [gamma, beta])
            });
        }

        // Burn's own `forward` would keep a biased variance.
        let correction = bessel_correction(LAYER, &layer.dims);
        let (output, updates) = layer.apply_and_update(input, |tape, z, given| {
            let Moments { mean, centred, covariance: [rr, _, ii] } = Moments::of(z);
            let ([gamma, beta, old_mean, old_variance], variance) =
                (pairs(given), Parts::new(rr, ii));
            let updates =
                [(old_mean, mean), (old_variance, variance.scale(tape.scalar(correction)))];
            let updates = updates.into_iter().flat_map(|(old, batch)| {
                [
                    vec![followed(old.re, batch.re, re.momentum)],
                    vec![followed(old.im, batch.im, im.momentum)],
                ]
            });
            (self.normalize(centred, variance, [gamma, beta]), updates.collect())
        });
        states.into_iter().zip(updates).for_each(|(state, new)| update(state, new));
        output
    }

    fn normalize<'t>(&self, centred: Z<'t>, variance: Z<'t>, [gamma, beta]: [Z<'t>; 2]) -> Z<'t> {
        let gain = |gamma: Value<'t>, variance: Value<'t>, norm: &BatchNorm<B>| {
            gamma / (variance + variance.scalar(norm.epsilon)).sqrt()
        };
        let re = centred.re * gain(gamma.re, variance.re, &self.re);
        Parts::new(re, centred.im * gain(gamma.im, variance.im, &self.im)) + beta
    }
}

/// Pairs consecutive operands as the real and imaginary parts of γ, β, the mean and the variance.
fn pairs<'t>(operands: &[Vec<Value<'t>>]) -> [Z<'t>; 4] {
    core::array::from_fn(|pair| Parts::new(operands[2 * pair][0], operands[2 * pair + 1][0]))
}

show_settings!([B: Backend] PerPartBatchNorm<B>, |layer| { num_features: layer.re.gamma.lazy_shape()[0], epsilon: layer.re.epsilon, momentum: layer.re.momentum });
