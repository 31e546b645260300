use alloc::vec;

use burn::module::Param;
use burn::prelude::*;
use burn_complex::prelude::*;

use super::statistics::expect_config;
use super::whitening::{affine, unit_gamma, whiten_alone};
use crate::display::show_settings;
use crate::formula::Layer;
use crate::initializer::zeros;
use crate::shape::{expect_channels, expect_positive};

/// The configuration of a [`ComplexGroupNorm`].
#[derive(Config, Debug)]
pub struct ComplexGroupNormConfig {
    /// The number of groups, each of consecutive channels.
    pub num_groups: usize,
    /// The number of channels, which the groups must divide.
    pub num_channels: usize,
    /// Added to the diagonal of the covariance, so that it can always be inverted.
    #[config(default = 1e-5)]
    pub epsilon: f64,
}

/// Group normalisation that whitens: `γ·(V + εI)^(−1/2)·(z − mean) + β`, where `V` is the covariance of
/// the real and imaginary parts over one group of one sample. A new layer gives `E|z|² = 1`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexGroupNormConfig;
/// let device = Default::default();
/// let norm = ComplexGroupNormConfig::new(2, 6).init::<Flex>(&device);
/// let output = norm.forward(Tensor::<_, 3, Complex>::random_normal([4, 6, 20], 5.0, &device));
/// assert!((output.magnitude_squared().mean().into_scalar() - 1.0).abs() < 1e-3);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ComplexGroupNorm<B: Backend> {
    /// `[num_channels, 3]`: a symmetric matrix for each channel, as `(rr, ri, ii)`.
    pub gamma: Param<Tensor<B, 2>>,
    /// `[num_channels]`.
    pub beta: ComplexParam<B, 1>,
    num_groups: usize,
    epsilon: f64,
}

const LAYER: &str = "ComplexGroupNorm";

impl ComplexGroupNormConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexGroupNorm<B> {
        let Self { num_groups, num_channels, epsilon } = *self;
        expect_config(LAYER, ("num_channels", num_channels), epsilon, 0.0);
        expect_groups(num_groups, num_channels);
        ComplexGroupNorm {
            gamma: unit_gamma(num_channels, device),
            beta: zeros(num_channels, device),
            num_groups,
            epsilon,
        }
    }
}

fn expect_groups(groups: usize, channels: usize) {
    expect_positive(LAYER, &[("num_groups", groups)]);
    assert!(
        channels.is_multiple_of(groups),
        "{LAYER}: num_groups = {groups} must divide num_channels = {channels}"
    );
}

impl<B: Backend> ComplexGroupNorm<B> {
    /// Normalises `[batch, channels, ..]` over each group of channels and all later axes.
    pub fn forward<const D: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        let (dims, [channels], groups) = (input.dims(), self.beta.dims(), self.num_groups);
        expect_channels(LAYER, &dims, "num_channels", channels);
        expect_groups(groups, channels);
        let (batch, members, ones) = (dims[0], channels / groups, vec![1; D - 2]);
        let layer = Layer {
            name: LAYER,
            dims: [&[batch, groups, members], &dims[2..]].concat(),
            reduced: Some([&[batch, groups, 1], &ones[..]].concat()),
            operands: affine(&self.gamma, &self.beta, &[&[1, groups, members], &ones[..]].concat()),
        };
        whiten_alone(layer, input, self.epsilon)
    }
}

show_settings!([B: Backend] ComplexGroupNorm<B>, |layer| { num_groups: layer.num_groups, num_channels: layer.gamma.lazy_shape()[0], epsilon: layer.epsilon });
