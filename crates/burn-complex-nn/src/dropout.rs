use burn::prelude::*;
use burn::tensor::{DType, Distribution};
use burn_complex::backend::{Path, Storage, path};
use burn_complex::contract::dtype::working_dtype;
use burn_complex::ops::random::random;
use burn_complex::prelude::*;

use crate::display::show_settings;
use crate::precision::in_working_dtype;
use crate::storage::loaded_real;

/// The configuration of a [`ComplexDropout`].
#[derive(Config, Debug)]
pub struct ComplexDropoutConfig {
    /// The probability that an element is dropped.
    pub prob: f64,
}

/// Zeroes elements at random, both parts together, and scales the others by `1 / (1 − prob)`, so
/// that none changes its phase. Without autodiff it does nothing.
///
/// ```
/// # use burn::{backend::{Autodiff, Flex}, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexDropoutConfig;
/// let z = Tensor::<Autodiff<Flex>, 1, Complex>::full_complex([9], c64(1.0, 2.0), &Default::default());
/// let output = ComplexDropoutConfig::new(0.5).init().forward(z).to_complex_vec::<f32>();
/// assert!(output.iter().all(|z| [c32(0.0, 0.0), c32(2.0, 4.0)].contains(z)));
/// ```
#[derive(Module, Clone, Debug)]
#[module(custom_display)]
pub struct ComplexDropout {
    prob: f64,
}

impl ComplexDropoutConfig {
    /// A new layer.
    pub fn init(&self) -> ComplexDropout {
        expect_probability("ComplexDropout", "prob", self.prob);
        ComplexDropout { prob: self.prob }
    }
}

impl ComplexDropout {
    /// Drops elements of a tensor of any shape.
    pub fn forward<B: Backend, const D: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        let options = (&input.device(), working_dtype(input.dtype()));
        match random_gains(input.shape(), self.prob, options) {
            Some(gains) => in_working_dtype(input, |z| z.mul_real(gains)),
            None => input,
        }
    }
}

pub(crate) fn expect_probability(layer: &str, name: &str, prob: f64) {
    assert!((0.0..=1.0).contains(&prob), "{layer}: {name} must be from 0 to 1, got {prob}");
}

/// Zero with probability `prob`, and `1 / (1 − prob)` otherwise. `None` if nothing is to be dropped.
pub(crate) fn random_gains<B: Backend, const D: usize>(
    shape: Shape,
    prob: f64,
    (device, dtype): (&B::Device, DType),
) -> Option<Tensor<B, D>> {
    if !B::ad_enabled(device) || prob == 0.0 || shape.contains(&0) {
        return None;
    }
    if prob == 1.0 {
        return Some(Tensor::zeros(shape, (device, dtype)));
    }
    let coin = Distribution::Bernoulli(1.0 - prob);
    let mask: Tensor<B, D> = match path::<B>() == Path::Cpu {
        #[cfg(feature = "std")]
        false => burn_complex::replay::random(shape, coin, device, DType::F32),
        _ => loaded_real(Storage::Real(random::<B>(shape, coin, device, DType::F32))),
    };
    Some(mask.cast(dtype) / (1.0 - prob))
}

show_settings!([] ComplexDropout, |layer| { prob: layer.prob });
