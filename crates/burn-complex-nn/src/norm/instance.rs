use burn::module::Param;
use burn::prelude::*;
use burn_complex::prelude::*;

use super::statistics::expect_config;
use super::whitening::{affine, unit_gamma, whiten_alone};
use crate::display::show_settings;
use crate::formula::{Layer, along};
use crate::initializer::zeros;
use crate::shape::expect_channels;

/// The configuration of a [`ComplexInstanceNorm`].
#[derive(Config, Debug)]
pub struct ComplexInstanceNormConfig {
    /// The number of channels.
    pub num_channels: usize,
    /// Added to the diagonal of the covariance, so that it can always be inverted.
    #[config(default = 1e-5)]
    pub epsilon: f64,
}

/// Instance normalisation that whitens: a [`ComplexGroupNorm`](crate::ComplexGroupNorm) in which each
/// channel is a group.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexInstanceNormConfig;
/// let device = Default::default();
/// let norm = ComplexInstanceNormConfig::new(6).init::<Flex>(&device);
/// let output = norm.forward(Tensor::<_, 3, Complex>::random_normal([4, 6, 20], 5.0, &device));
/// assert!((output.magnitude_squared().mean().into_scalar() - 1.0).abs() < 1e-3);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ComplexInstanceNorm<B: Backend> {
    /// `[num_channels, 3]`: a symmetric matrix for each channel, as `(rr, ri, ii)`.
    pub gamma: Param<Tensor<B, 2>>,
    /// `[num_channels]`.
    pub beta: ComplexParam<B, 1>,
    epsilon: f64,
}

const LAYER: &str = "ComplexInstanceNorm";

impl ComplexInstanceNormConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexInstanceNorm<B> {
        let Self { num_channels, epsilon } = *self;
        expect_config(LAYER, ("num_channels", num_channels), epsilon, 0.0);
        ComplexInstanceNorm {
            gamma: unit_gamma(num_channels, device),
            beta: zeros(num_channels, device),
            epsilon,
        }
    }
}

impl<B: Backend> ComplexInstanceNorm<B> {
    /// Normalises `[batch, channels, ..]` over the axes after the channels.
    pub fn forward<const D: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        let (dims, [channels]) = (input.dims().to_vec(), self.beta.dims());
        expect_channels(LAYER, &dims, "num_channels", channels);
        assert!(
            dims[2..].iter().product::<usize>() != 1,
            "{LAYER}: the input is {dims:?}, but each channel of a sample needs more than 1 value; use \
             `ComplexLayerNorm` for vectors of features"
        );
        let mut reduced = along(D, 1, channels);
        let operands = affine(&self.gamma, &self.beta, &reduced);
        reduced[0] = dims[0];
        whiten_alone(
            Layer { name: LAYER, dims, reduced: Some(reduced), operands },
            input,
            self.epsilon,
        )
    }
}

show_settings!([B: Backend] ComplexInstanceNorm<B>, |layer| { num_channels: layer.gamma.lazy_shape()[0], epsilon: layer.epsilon });
