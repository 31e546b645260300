use burn::module::{Param, RunningState};
use burn::prelude::*;
use burn_complex::prelude::*;

use super::statistics::{
    BATCH_AXES, batch_dims, bessel_correction, expect_config, follow, with_parts,
};
use super::whitening::{columns, diagonal, products, unit_gamma, whiten};
use crate::initializer::zeros;
use crate::shape::reshaped;
use crate::sums::{each, mean_over, means_over, spread};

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
/// On an autodiff backend it uses the statistics of the batch and updates the running ones, and
/// otherwise it uses those. A new layer gives outputs with `E|z|² = 1`.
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
        let dims = batch_dims(LAYER, &input.dims(), self.beta.dims()[0]);
        with_parts(input, dims, |[re, im]| {
            let (device, dtype) = (re.device(), re.dtype());
            let (centred, covariance) = if B::ad_enabled(&device) {
                let correction = bessel_correction(LAYER, dims);
                let mean = means_over([re.clone(), im.clone()], BATCH_AXES);
                let centred = each([re, im], spread(mean.clone(), dims), Tensor::sub);
                let covariance = products(&centred).map(|product| mean_over(product, BATCH_AXES));
                follow(&self.running_mean, table(&mean), self.momentum);
                follow(&self.running_covariance, table(&covariance) * correction, self.momentum);
                (centred, covariance)
            } else {
                let [mean_re, mean_im] =
                    columns(self.running_mean.value().to_device(&device), dtype);
                let covariance = columns(self.running_covariance.value().to_device(&device), dtype);
                ([re - mean_re, im - mean_im], covariance)
            };
            whiten(LAYER, centred, covariance, self.epsilon, &self.gamma, &self.beta)
        })
    }
}

/// The inverse of [`columns`], outside the autodiff graph.
fn table<B: Backend>(columns: &[Tensor<B, 3>]) -> Tensor<B, 2> {
    let column = |values: &Tensor<B, 3>| reshaped(values.clone().detach(), [values.dims()[1], 1]);
    Tensor::cat(columns.iter().map(column).collect(), 1)
}
