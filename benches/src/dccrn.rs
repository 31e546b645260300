//! DCCRN (Hu et al., 2020) at its published size. `dccrn.py` has the same names.

use burn::nn::PaddingConfig2d;
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use burn_complex_nn::{
    ComplexConv2d, ComplexConv2dConfig, ComplexConvTranspose2d, ComplexConvTranspose2dConfig,
    ComplexLinear, ComplexLinearConfig, ComplexLstm, ComplexLstmConfig, ComplexPReLU,
    ComplexPReLUConfig, PerPartBatchNorm, PerPartBatchNormConfig,
};

const N_FFT: usize = 512;
const HOP: usize = 100;
const WINDOW: usize = 400;
const STAGES: usize = 6;
const CHANNELS: [usize; STAGES + 1] = [1, 16, 32, 64, 128, 128, 128];
const KERNEL: [usize; 2] = [5, 2];
const STRIDE: [usize; 2] = [2, 1];
const HIDDEN: usize = 128;
/// The values that the encoder leaves of each frame.
const FEATURES: usize = CHANNELS[STAGES] * ((N_FFT / 2) >> STAGES);

/// `[batch, channels, bins, frames]`.
type Maps<B> = Tensor<B, 4, Complex>;

#[derive(Module, Debug)]
pub struct Dccrn<B: Backend> {
    encoder: Vec<EncoderBlock<B>>,
    lstms: Vec<ComplexLstm<B>>,
    projection: ComplexLinear<B>,
    decoder: Vec<DecoderBlock<B>>,
    output: ComplexConvTranspose2d<B>,
}

impl<B: FftBackend> Dccrn<B> {
    pub fn new(device: &B::Device) -> Self {
        Self {
            encoder: (0..STAGES).map(|stage| EncoderBlock::new(stage, device)).collect(),
            lstms: [FEATURES, HIDDEN]
                .map(|inputs| ComplexLstmConfig::new(inputs, HIDDEN).init(device))
                .into(),
            projection: ComplexLinearConfig::new(HIDDEN, FEATURES).init(device),
            decoder: (1..STAGES).rev().map(|stage| DecoderBlock::new(stage, device)).collect(),
            output: doubling(0).init(device),
        }
    }

    pub fn window(device: &B::Device) -> Window<B> {
        Window::hann(WINDOW, true, device)
    }

    /// Cleans `[batch, samples]`, which must be a whole number of hops.
    pub fn forward(&self, noisy: Tensor<B, 2>, window: &Window<B>) -> Tensor<B, 2> {
        let options = StftOptions::new(N_FFT).hop_length(HOP).win_length(WINDOW);
        let spectrum: Tensor<B, 3, Complex> = stft(noisy, window, options);
        let [batch, _, frames] = spectrum.dims();
        let dc = Tensor::zeros([batch, 1, frames], &spectrum.device());
        let spectrum = spectrum.slice_dim(1, 1..);
        let mask = self.mask(spectrum.clone().unsqueeze_dim(1)).squeeze_dim(1);
        istft(Tensor::cat(vec![dc, spectrum * mask], 1), window, options)
    }

    fn mask(&self, mut maps: Maps<B>) -> Maps<B> {
        let mut skips = Vec::new();
        for block in &self.encoder {
            maps = block.forward(maps);
            skips.push(maps.clone());
        }
        let mut with_skip =
            |maps| Tensor::cat(vec![maps, skips.pop().expect("each stage has a mirror")], 1);
        maps = self.recur(maps);
        for block in &self.decoder {
            maps = block.forward(with_skip(maps));
        }
        let mask = look_ahead(self.output.forward(with_skip(maps)));
        mask.clone().sign().mul_real(mask.magnitude().tanh())
    }

    fn recur(&self, maps: Maps<B>) -> Maps<B> {
        let dims = maps.dims();
        let frames = maps.flatten::<3>(1, 2).swap_dims(1, 2);
        let frames = self.lstms.iter().fold(frames, |frames, lstm| lstm.forward(frames, None).0);
        self.projection.forward(frames).swap_dims(1, 2).reshape(dims)
    }
}

#[derive(Module, Debug)]
struct EncoderBlock<B: Backend> {
    conv: ComplexConv2d<B>,
    norm: PerPartBatchNorm<B>,
    activation: ComplexPReLU<B>,
}

impl<B: Backend> EncoderBlock<B> {
    fn new(stage: usize, device: &B::Device) -> Self {
        let outputs = CHANNELS[stage + 1];
        let causal = ComplexConv2dConfig::new([CHANNELS[stage], outputs], KERNEL)
            .with_stride(STRIDE)
            .with_padding(PaddingConfig2d::Explicit(2, 1, 2, 0));
        Self {
            conv: causal.with_bias(false).init(device),
            norm: PerPartBatchNormConfig::new(outputs).init(device),
            activation: ComplexPReLUConfig::new().with_num_parameters(outputs).init(device),
        }
    }

    fn forward(&self, maps: Maps<B>) -> Maps<B> {
        self.activation.forward(self.norm.forward(self.conv.forward(maps)))
    }
}

#[derive(Module, Debug)]
struct DecoderBlock<B: Backend> {
    conv: ComplexConvTranspose2d<B>,
    norm: PerPartBatchNorm<B>,
    activation: ComplexPReLU<B>,
}

impl<B: Backend> DecoderBlock<B> {
    fn new(stage: usize, device: &B::Device) -> Self {
        let outputs = CHANNELS[stage];
        Self {
            conv: doubling(stage).with_bias(false).init(device),
            norm: PerPartBatchNormConfig::new(outputs).init(device),
            activation: ComplexPReLUConfig::new().with_num_parameters(outputs).init(device),
        }
    }

    fn forward(&self, maps: Maps<B>) -> Maps<B> {
        self.activation.forward(self.norm.forward(look_ahead(self.conv.forward(maps))))
    }
}

/// The mirror of the encoder's convolution at `stage`, whose output it takes too.
fn doubling(stage: usize) -> ComplexConvTranspose2dConfig {
    ComplexConvTranspose2dConfig::new([2 * CHANNELS[stage + 1], CHANNELS[stage]], KERNEL)
        .with_stride(STRIDE)
        .with_padding([2, 0])
        .with_padding_out([1, 0])
}

/// Drops the frame that a transposed layer adds. Its padding could only cut both ends.
fn look_ahead<B: Backend>(maps: Maps<B>) -> Maps<B> {
    maps.slice_dim(3, 1..)
}
