//! The operator.

use burn::nn::{Linear, LinearConfig};
use burn::prelude::*;
use burn_complex_fft::FftBackend;
use burn_complex_nn::activation::bias_gelu;
use burn_complex_nn::{SpectralConv1d, SpectralConvConfig, linear_along};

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

/// Applies `linear`, less its bias, to the channels of each point of `[batch, channels, points]`.
fn mix<B: Backend>(linear: &Linear<B>, fields: Tensor<B, 3>) -> Tensor<B, 3> {
    linear_along(fields, linear.weight.val(), None, 1)
}

fn affine<B: Backend>(linear: &Linear<B>, fields: Tensor<B, 3>) -> Tensor<B, 3> {
    linear_along(fields, linear.weight.val(), Some(bias(linear)), 1)
}

fn bias<B: Backend>(linear: &Linear<B>) -> Tensor<B, 1> {
    linear.bias.as_ref().expect("each layer is made with a bias").val()
}

impl<B: FftBackend> Fno<B> {
    /// Maps `[batch, points]` to the same shape.
    pub fn forward(&self, fields: Tensor<B, 2>) -> Tensor<B, 2> {
        let mut fields = affine(&self.lift, fields.unsqueeze_dim(1));
        for FourierLayer { spectral, local } in &self.layers {
            let mixed = spectral.forward(fields.clone()) + mix(local, fields);
            fields = bias_gelu(mixed, bias(local), 1);
        }
        let hidden = bias_gelu(mix(&self.hidden, fields), bias(&self.hidden), 1);
        affine(&self.output, hidden).squeeze_dim(1)
    }
}
