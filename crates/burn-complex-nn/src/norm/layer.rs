use burn::module::Param;
use burn::prelude::*;
use burn_complex::prelude::*;

use super::statistics::{expect_config, per_feature_and_vector};
use super::whitening::{affine, unit_gamma, whiten_alone};
use crate::display::show_settings;
use crate::formula::Layer;
use crate::initializer::zeros;

/// The configuration of a [`ComplexLayerNorm`].
#[derive(Config, Debug)]
pub struct ComplexLayerNormConfig {
    /// The size of the last axis.
    pub d_model: usize,
    /// Added to the diagonal of the covariance, so that it can always be inverted.
    #[config(default = 1e-5)]
    pub epsilon: f64,
}

/// Layer normalisation that whitens each vector of features: `γ·(V + εI)^(−1/2)·(z − mean) + β`,
/// where `V` is the covariance of its real and imaginary parts. A new layer gives `E|z|² = 1`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexLayerNormConfig;
/// let device = Default::default();
/// let norm = ComplexLayerNormConfig::new(32).init::<Flex>(&device);
/// let output = norm.forward(Tensor::<_, 2, Complex>::random_normal([4, 32], 5.0, &device));
/// assert!((output.magnitude_squared().mean().into_scalar() - 1.0).abs() < 1e-3);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ComplexLayerNorm<B: Backend> {
    /// `[d_model, 3]`: a symmetric matrix for each feature, as `(rr, ri, ii)`.
    pub gamma: Param<Tensor<B, 2>>,
    /// `[d_model]`.
    pub beta: ComplexParam<B, 1>,
    epsilon: f64,
}

const LAYER: &str = "ComplexLayerNorm";

impl ComplexLayerNormConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexLayerNorm<B> {
        let Self { d_model, epsilon } = *self;
        expect_config(LAYER, ("d_model", d_model), epsilon, 0.0);
        ComplexLayerNorm {
            gamma: unit_gamma(d_model, device),
            beta: zeros(d_model, device),
            epsilon,
        }
    }
}

impl<B: Backend> ComplexLayerNorm<B> {
    /// Normalises `[.., d_model]` over its last axis.
    pub fn forward<const D: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        let dims = input.dims().to_vec();
        let [features, vectors] = per_feature_and_vector(LAYER, &dims, self.beta.dims()[0]);
        let operands = affine(&self.gamma, &self.beta, &features);
        whiten_alone(
            Layer { name: LAYER, dims, reduced: Some(vectors), operands },
            input,
            self.epsilon,
        )
    }
}

show_settings!([B: Backend] ComplexLayerNorm<B>, |layer| { d_model: layer.gamma.lazy_shape()[0], epsilon: layer.epsilon });
