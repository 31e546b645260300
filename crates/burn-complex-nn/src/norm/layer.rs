use burn::module::Param;
use burn::prelude::*;
use burn_complex::prelude::*;

use super::statistics::{expect_config, with_parts};
use super::whitening::{products, unit_gamma, whiten};
use crate::initializer::zeros;
use crate::sums::{each, mean_over, means_over, spread};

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
pub struct ComplexLayerNorm<B: Backend> {
    /// `[d_model, 3]`: a symmetric matrix for each feature, as `(rr, ri, ii)`.
    pub gamma: Param<Tensor<B, 2>>,
    /// `[d_model]`.
    pub beta: ComplexParam<B, 1>,
    epsilon: f64,
}

impl ComplexLayerNormConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexLayerNorm<B> {
        let Self { d_model, epsilon } = *self;
        expect_config("ComplexLayerNorm", ("d_model", d_model), epsilon, 0.0);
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
        let (dims, [d_model]) = (input.dims(), self.beta.dims());
        assert!(
            dims[D - 1] == d_model,
            "ComplexLayerNorm: the input is {dims:?}, but its last axis must be d_model = {d_model}"
        );
        let dims = [dims[..D - 1].iter().product(), d_model, 1];
        with_parts(input, dims, |parts| {
            let centred = each(parts.clone(), spread(means_over(parts, &[1]), dims), Tensor::sub);
            let covariance = products(&centred).map(|product| mean_over(product, &[1]));
            whiten("ComplexLayerNorm", centred, covariance, self.epsilon, &self.gamma, &self.beta)
        })
    }
}
