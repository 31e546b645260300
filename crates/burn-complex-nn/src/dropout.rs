use burn::prelude::*;
use burn::tensor::{DType, Distribution, TensorMetadata};
use burn_complex::backend::{Path, Storage, path};
use burn_complex::contract::Values;
use burn_complex::contract::dtype::cast;
use burn_complex::contract::floats::zeros;
use burn_complex::ops::fused::map;
use burn_complex::ops::random::random;
use burn_complex::prelude::*;

use crate::display::show_settings;
use crate::storage::{loaded, stored};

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
        loaded(dropped::<B, D>(stored(input), self.prob))
    }
}

pub(crate) fn expect_probability(layer: &str, name: &str, prob: f64) {
    assert!((0.0..=1.0).contains(&prob), "{layer}: {name} must be from 0 to 1, got {prob}");
}

/// Zeroes each value with probability `prob` and scales up the others, in training only.
pub(crate) fn dropped<B: Backend, const D: usize>(values: Values<B>, prob: f64) -> Values<B> {
    let (shape, format, dtype) = (values.shape(), values.format(), values.dtype());
    let device = &B::float_device(values.first());
    if !B::ad_enabled(device) || prob == 0.0 || shape.contains(&0) {
        return values;
    }
    let coin = Distribution::Bernoulli(1.0 - prob);
    let mask = match path::<B>() == Path::Cpu {
        _ if prob == 1.0 => zeros::<B>(shape, device, DType::F32),
        #[cfg(feature = "std")]
        false => {
            let mask: Tensor<B, D> = burn_complex::replay::random(shape, coin, device, DType::F32);
            mask.into_primitive().tensor()
        }
        _ => random::<B>(shape, coin, device, DType::F32),
    };
    let gain = if prob == 1.0 { 0.0 } else { 1.0 / (1.0 - prob) };
    let dropped = map::<B, 2>("dropout", [values, Storage::Real(mask)], format, |[z, mask]| {
        z.scale(mask.re * mask.re.scalar(gain))
    });
    dropped.map(|part| cast::<B>(part, dtype))
}

show_settings!([] ComplexDropout, |layer| { prob: layer.prob });
