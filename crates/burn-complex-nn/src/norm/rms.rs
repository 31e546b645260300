use alloc::vec;

use burn::module::{Initializer, Param};
use burn::prelude::*;
use burn_complex::ops::fused::Arithmetic;
use burn_complex::prelude::*;

use super::statistics::{expect_config, per_feature_and_vector};
use crate::display::show_settings;
use crate::formula::{Layer, real_operand};
use crate::initializer::drawn;

/// The configuration of a [`ComplexRmsNorm`].
#[derive(Config, Debug)]
pub struct ComplexRmsNormConfig {
    /// The size of the last axis.
    pub d_model: usize,
    /// Added to the mean squared modulus.
    #[config(default = 1e-5)]
    pub epsilon: f64,
}

/// `γ·z / √(mean |z|² + ε)` over each vector of features, with a real `γ`. It keeps every phase, and a
/// new layer gives `E|z|² = 1`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexRmsNormConfig;
/// let device = Default::default();
/// let norm = ComplexRmsNormConfig::new(32).init::<Flex>(&device);
/// let output = norm.forward(Tensor::<_, 2, Complex>::random_normal([4, 32], 5.0, &device));
/// assert!((output.magnitude_squared().mean().into_scalar() - 1.0).abs() < 1e-3);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ComplexRmsNorm<B: Backend> {
    /// `[d_model]`.
    pub gamma: Param<Tensor<B, 1>>,
    epsilon: f64,
}

const LAYER: &str = "ComplexRmsNorm";

impl ComplexRmsNormConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexRmsNorm<B> {
        let Self { d_model, epsilon } = *self;
        expect_config(LAYER, ("d_model", d_model), epsilon, 0.0);
        drawn(ComplexRmsNorm { gamma: Initializer::Ones.init([d_model], device), epsilon })
    }
}

impl<B: Backend> ComplexRmsNorm<B> {
    /// Normalises `[.., d_model]` over its last axis.
    pub fn forward<const D: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        let (dims, gamma) = (input.dims().to_vec(), self.gamma.val());
        let [features, vectors] = per_feature_and_vector(LAYER, &dims, gamma.dims()[0]);
        let operands = vec![real_operand(gamma, &features)];
        Layer { name: LAYER, dims, reduced: Some(vectors), operands }.apply(
            input,
            |tape, z, gamma| {
                let [down, _] = z.range_factors(1.0);
                let (z, epsilon) = (z.scale(down), tape.scalar(self.epsilon) * down * down);
                z.scale(gamma[0][0] * (z.dot(z).mean() + epsilon).sqrt().recip())
            },
        )
    }
}

show_settings!([B: Backend] ComplexRmsNorm<B>, |layer| { d_model: layer.gamma.lazy_shape()[0], epsilon: layer.epsilon });
