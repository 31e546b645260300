//! The network of model folders in format 1, which can be loaded but are not written.

use burn::nn::PaddingConfig1d;
use burn::prelude::*;
use burn::tensor::activation::sigmoid;
use burn_complex::prelude::*;
use burn_complex_nn::{
    ComplexBatchNorm, ComplexBatchNormConfig, ComplexConv1d, ComplexConv1dConfig, ComplexLinear,
    ComplexLinearConfig, ModReLU, ModReLUConfig,
};

use crate::framing::{Framing, Spectrogram};

#[derive(Config, Debug)]
pub struct MaskerConfig {
    pub sample_rate: u32,
    /// The number of complex channels.
    #[config(default = 64)]
    pub width: usize,
    /// The dilation of each block, in frames.
    #[config(default = "vec![1, 2, 4, 1]")]
    pub dilations: Vec<usize>,
}

#[derive(Module, Debug)]
struct Block<B: Backend> {
    conv: ComplexConv1d<B>,
    norm: ComplexBatchNorm<B>,
    activation: ModReLU<B>,
}

#[derive(Module, Debug)]
pub struct Masker<B: Backend> {
    encoder: ComplexLinear<B>,
    blocks: Vec<Block<B>>,
    decoder: ComplexLinear<B>,
    /// Lets each bin's own level reach its mask, past the narrower channels.
    shortcut: ComplexParam<B, 1>,
    #[module(skip)]
    config: MaskerConfig,
}

impl MaskerConfig {
    fn hop(&self) -> usize {
        Framing { sample_rate: self.sample_rate }.hop()
    }

    /// Whether `record` has the sizes of a model made from this.
    pub fn describes<B: Backend>(&self, record: &MaskerRecord<B>) -> bool {
        record.blocks.len() == self.dilations.len()
            && record.encoder.weight.re.dims() == [self.hop() + 1, self.width]
    }

    pub fn init<B: Backend>(&self, device: &B::Device) -> Masker<B> {
        let (bins, width) = (self.hop() + 1, self.width);
        let block = |&dilation: &usize| Block {
            conv: ComplexConv1dConfig::new(width, width, 3)
                .with_dilation(dilation)
                .with_padding(PaddingConfig1d::Same)
                .with_bias(false)
                .init(device),
            norm: ComplexBatchNormConfig::new(width).init(device),
            activation: ModReLUConfig::new(width).with_dim(1).with_initial_bias(-0.7).init(device),
        };
        Masker {
            encoder: ComplexLinearConfig::new(bins, width).init(device),
            blocks: self.dilations.iter().map(block).collect(),
            decoder: ComplexLinearConfig::new(width, bins).init(device),
            shortcut: ComplexParam::from_tensor(Tensor::<B, 1, Complex>::ones([bins], device)),
            config: self.clone(),
        }
    }
}

impl<B: Backend> Masker<B> {
    pub fn forward(&self, noisy: Spectrogram<B>) -> Spectrogram<B> {
        let frames = noisy.swap_dims(1, 2);
        (self.mask(frames.clone()) * frames).swap_dims(1, 2)
    }

    /// A complex gain of modulus below one for each of `[batch, frames, bins]`.
    fn mask(&self, frames: Tensor<B, 3, Complex>) -> Tensor<B, 3, Complex> {
        // Levels: compressed as the real part, and against the bin's average as the imaginary.
        let level = (frames.magnitude_squared() / self.config.hop() as f64).powf_scalar(0.15);
        let contrast = level.clone() - level.clone().mean_dim(1);
        let features = Tensor::<B, 3, Complex>::from_parts(level - 0.7, contrast) * 3.0;

        let mut hidden = self.encoder.forward(features.clone()).swap_dims(1, 2);
        for Block { conv, norm, activation } in &self.blocks {
            hidden = activation.forward(norm.forward(conv.forward(hidden.clone()))) + hidden;
        }
        let output = self.decoder.forward(hidden.swap_dims(1, 2))
            + features * self.shortcut.val().unsqueeze();
        // The real part sets how much passes, and the imaginary part nudges the phase.
        let (gate, turn) = output.into_parts();
        Tensor::from_polar(sigmoid(gate), turn * 0.05)
    }
}
