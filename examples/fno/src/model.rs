//! The operator.

use burn::nn::{Linear, LinearConfig};
use burn::prelude::*;
use burn::tensor::activation::gelu;
use burn_complex::backend::{Path, path};
use burn_complex_fft::FftBackend;
use burn_complex_nn::{SpectralConv1d, SpectralConvConfig};

/// The sizes of an [`Fno`].
#[derive(Config, Debug)]
pub struct FnoConfig {
    /// The number of channels.
    #[config(default = 16)]
    pub width: usize,
    /// The number of frequencies that each layer mixes.
    #[config(default = 16)]
    pub modes: usize,
    /// The number of Fourier layers.
    #[config(default = 4)]
    pub layers: usize,
}

#[derive(Module, Debug)]
struct FourierLayer<B: Backend> {
    spectral: SpectralConv1d<B>,
    local: Linear<B>,
}

/// Maps periodic fields to periodic fields, on a grid of any size. It is not told where a point
/// lies, so shifting its input shifts its output.
#[derive(Module, Debug)]
pub struct Fno<B: Backend> {
    lift: Linear<B>,
    layers: Vec<FourierLayer<B>>,
    hidden: Linear<B>,
    output: Linear<B>,
}

impl FnoConfig {
    /// A new operator.
    pub fn init<B: Backend>(&self, device: &B::Device) -> Fno<B> {
        let Self { width, modes, layers } = *self;
        let linear = |inputs, outputs| LinearConfig::new(inputs, outputs).init(device);
        let layer = |_| FourierLayer {
            spectral: SpectralConvConfig::new([width; 2], vec![modes]).init(device),
            local: linear(width, width),
        };
        Fno {
            lift: linear(1, width),
            layers: (0..layers).map(layer).collect(),
            hidden: linear(width, 2 * width),
            output: linear(2 * width, 1),
        }
    }
}

/// Applies `linear` to the channels of each point of `[batch, channels, points]`, with no transposed copy.
fn pointwise<B: Backend>(linear: &Linear<B>, fields: Tensor<B, 3>) -> Tensor<B, 3> {
    let product = linear.weight.val().transpose().unsqueeze().matmul(fields);
    let Some(bias) = &linear.bias else { return product };
    let ([batch, channels, _], mut bias) = (product.dims(), bias.val().reshape([1, -1, 1]));
    if path::<B>() == Path::Cpu {
        // Flex adds a value for each row ten times faster than one that repeats along two axes.
        bias = bias + Tensor::zeros([batch, channels, 1], &product.device());
    }
    product + bias
}

impl<B: FftBackend> Fno<B> {
    /// Maps `[batch, points]` to the same shape.
    pub fn forward(&self, fields: Tensor<B, 2>) -> Tensor<B, 2> {
        let mut fields = pointwise(&self.lift, fields.unsqueeze_dim(1));
        for FourierLayer { spectral, local } in &self.layers {
            fields = gelu(spectral.forward(fields.clone()) + pointwise(local, fields));
        }
        pointwise(&self.output, gelu(pointwise(&self.hidden, fields))).squeeze_dim(1)
    }
}
