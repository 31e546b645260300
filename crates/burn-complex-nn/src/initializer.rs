use burn::module::Initializer;
use burn::prelude::*;
use burn_complex::ComplexParam;
use num_traits::Float;

/// How a complex parameter gets its first values.
///
/// The random ones draw a Rayleigh modulus and a uniform phase, which is the same as drawing both
/// parts from one normal distribution.
///
/// ```
/// # use burn::backend::Flex;
/// # use burn_complex_nn::ComplexInitializer;
/// let weight = ComplexInitializer::He.init_with::<Flex, 2>([100, 20], 100, 20, &Default::default());
/// assert_eq!(weight.dims(), [100, 20]);
/// ```
#[derive(Config, Debug, PartialEq)]
#[non_exhaustive]
pub enum ComplexInitializer {
    /// All zeros.
    Zeros,
    /// `E|w|² = std²`.
    Normal {
        /// The root of the mean squared modulus.
        std: f64,
    },
    /// `E|w|² = 2 / (fan_in + fan_out)`, which keeps the scale of signals and of gradients.
    Glorot,
    /// `E|w|² = 2 / fan_in`, for activations that drop half of their input.
    He,
}

impl ComplexInitializer {
    /// A parameter for a layer in which each output has `fan_in` inputs, and each input `fan_out`
    /// outputs. As with Burn's initialisers, its values are drawn when they are first used.
    pub fn init_with<B: Backend, const D: usize>(
        &self,
        shape: [usize; D],
        fan_in: usize,
        fan_out: usize,
        device: &B::Device,
    ) -> ComplexParam<B, D> {
        let normal = |mean_square: f64| Initializer::Normal {
            mean: 0.0,
            std: Float::sqrt(mean_square / 2.0),
        };
        let part = match *self {
            Self::Zeros => Initializer::Zeros,
            Self::Normal { std } => normal(std * std),
            Self::Glorot => normal(2.0 / (fan_in + fan_out) as f64),
            Self::He => normal(2.0 / fan_in as f64),
        };
        ComplexParam { re: part.init(shape, device), im: part.init(shape, device) }
    }
}

pub(crate) fn zeros<B: Backend>(len: usize, device: &B::Device) -> ComplexParam<B, 1> {
    ComplexInitializer::Zeros.init_with([len], len, len, device)
}

/// Panics unless each named size is at least one.
pub(crate) fn expect_positive(layer: &str, sizes: &[(&str, usize)]) {
    for (name, size) in sizes {
        assert!(*size > 0, "{layer}: {name} must be at least 1, got 0");
    }
}
