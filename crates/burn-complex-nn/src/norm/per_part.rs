use burn::nn::{BatchNorm, BatchNormConfig};
use burn::prelude::*;
use burn_complex::prelude::*;

use super::statistics::{
    BATCH_AXES, batch_dims, bessel_correction, expect_config, follow, with_parts,
};
use crate::shape::reshaped;
use crate::sums::{Parts, each, means_over, spread};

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
/// On an autodiff backend it uses the statistics of the batch and updates the running ones, and
/// otherwise it uses those. As in PyTorch, the running variance averages unbiased estimates.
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
pub struct PerPartBatchNorm<B: Backend> {
    /// The parameters and statistics of the real parts.
    pub re: BatchNorm<B>,
    /// Those of the imaginary parts.
    pub im: BatchNorm<B>,
}

const LAYER: &str = "PerPartBatchNorm";

impl PerPartBatchNormConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> PerPartBatchNorm<B> {
        let Self { num_features, epsilon, momentum } = *self;
        expect_config(LAYER, ("num_features", num_features), epsilon, momentum);
        let part = BatchNormConfig { num_features, epsilon, momentum };
        PerPartBatchNorm { re: part.init(device), im: part.init(device) }
    }
}

impl<B: Backend> PerPartBatchNorm<B> {
    /// Normalises `[batch, channels, ..]` over every axis but the channels.
    pub fn forward<const D: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        let dims = batch_dims(LAYER, &input.dims(), self.re.gamma.lazy_shape()[0]);
        with_parts(input, dims, |parts| {
            let [re, im] = normalize([&self.re, &self.im], parts);
            Tensor::from_parts(re, im)
        })
    }
}

/// Burn's own `forward` keeps a biased variance, and takes more passes over the data.
fn normalize<B: Backend>(norms: [&BatchNorm<B>; 2], parts: Parts<B, 3>) -> Parts<B, 3> {
    let (dims @ [_, channels, _], device, dtype) =
        (parts[0].dims(), parts[0].device(), parts[0].dtype());
    let per_channel = |row: fn(&BatchNorm<B>) -> Tensor<B, 1>| {
        norms.map(|norm| reshaped(row(norm).to_device(&device).cast(dtype), [1, channels, 1]))
    };
    let (centred, variances) = if B::ad_enabled(&device) {
        let correction = bessel_correction(LAYER, dims);
        let means = means_over(parts.clone(), BATCH_AXES);
        let centred = each(parts, spread(means.clone(), dims), Tensor::sub);
        let variances = means_over(centred.clone().map(|part| part.clone() * part), BATCH_AXES);
        let row = |statistic: &Tensor<B, 3>| reshaped(statistic.clone().detach(), [channels]);
        for (part, norm) in norms.into_iter().enumerate() {
            follow(&norm.running_mean, row(&means[part]), norm.momentum);
            follow(&norm.running_var, row(&variances[part]) * correction, norm.momentum);
        }
        (centred, variances)
    } else {
        let means = per_channel(|norm| norm.running_mean.value());
        (
            each(parts, spread(means, dims), Tensor::sub),
            per_channel(|norm| norm.running_var.value()),
        )
    };
    let scales =
        each(variances, norms, |variance, norm| (variance + norm.epsilon).powf_scalar(-0.5));
    let gains = spread(each(per_channel(|norm| norm.gamma.val()), scales, Tensor::mul), dims);
    let shifts = spread(per_channel(|norm| norm.beta.val()), dims);
    each(each(centred, gains, Tensor::mul), shifts, Tensor::add)
}
