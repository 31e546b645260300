//! STFT → complex network → mask → inverse STFT.

use burn::nn::PaddingConfig1d;
use burn::prelude::*;
use burn::tensor::activation::sigmoid;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use burn_complex_nn::{
    ComplexBatchNorm, ComplexBatchNormConfig, ComplexConv1d, ComplexConv1dConfig, ComplexLinear,
    ComplexLinearConfig, ModReLU, ModReLUConfig,
};

/// Training and cleaning share one shape, so that a GPU compiles its kernels only once.
pub const BATCH: usize = 16;
const HOP_SECONDS: f64 = 0.016;

#[derive(Config, Debug)]
pub struct DenoiserConfig {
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
pub struct Denoiser<B: Backend> {
    encoder: ComplexLinear<B>,
    blocks: Vec<Block<B>>,
    decoder: ComplexLinear<B>,
    /// Lets each bin's own level reach its mask, past the narrower channels.
    shortcut: ComplexParam<B, 1>,
    #[module(skip)]
    config: DenoiserConfig,
}

impl DenoiserConfig {
    /// Frames are two hops long.
    fn hop(&self) -> usize {
        next_fast_len((f64::from(self.sample_rate) * HOP_SECONDS).ceil() as usize)
    }

    /// Whether `record` has the sizes of a model made from this.
    pub fn describes<B: Backend>(&self, record: &DenoiserRecord<B>) -> bool {
        self.sample_rate > 0
            && record.blocks.len() == self.dilations.len()
            && record.encoder.weight.re.dims() == [self.hop() + 1, self.width]
    }

    pub fn init<B: Backend>(&self, device: &B::Device) -> Denoiser<B> {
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
        Denoiser {
            encoder: ComplexLinearConfig::new(bins, width).init(device),
            blocks: self.dilations.iter().map(block).collect(),
            decoder: ComplexLinearConfig::new(width, bins).init(device),
            shortcut: ComplexParam::from_tensor(Tensor::<B, 1, Complex>::ones([bins], device)),
            config: self.clone(),
        }
    }
}

impl<B: FftBackend> Denoiser<B> {
    pub fn config(&self) -> &DenoiserConfig {
        &self.config
    }

    pub fn window(&self, device: &B::Device) -> Window<B> {
        Window::new(hann_window(2 * self.config.hop(), true, device))
    }

    pub fn stft_options(&self) -> StftOptions {
        StftOptions::new(2 * self.config.hop())
            .hop_length(self.config.hop())
            .pad_mode(PadMode::Constant)
    }

    /// The length of the pieces that the model sees: about a second, in an even number of hops.
    pub fn crop(&self) -> usize {
        (self.config.sample_rate as usize).next_multiple_of(2 * self.config.hop())
    }

    /// Maps `[batch, crop]`, from recordings of unit power, to its speech.
    pub fn forward(&self, noisy: Tensor<B, 2>, window: &Window<B>) -> Tensor<B, 2> {
        let spectrum: Tensor<B, 3, Complex> = stft(noisy, window, self.stft_options());
        let frames = spectrum.swap_dims(1, 2);
        let masked = self.mask(frames.clone()) * frames;
        istft(masked.swap_dims(1, 2), window, self.stft_options())
    }

    /// A complex gain of modulus below one for each of `[batch, frames, bins]`.
    fn mask(&self, frames: Tensor<B, 3, Complex>) -> Tensor<B, 3, Complex> {
        // With bins as channels, a network this small cannot learn to ignore their phases. So it
        // gets levels: compressed as the real part, and against the bin's average as the imaginary.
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
