//! The network, in the style of DCCRN: complex convolutions halve the frequencies four times, and
//! transposed ones restore them. Between the two, dilated convolutions stand in for its LSTM, since
//! they take all frames at once.

use burn::nn::{PaddingConfig1d, PaddingConfig2d};
use burn::prelude::*;
use burn::tensor::activation::sigmoid;
use burn_complex::prelude::*;
use burn_complex_nn::*;

use crate::features::{FEATURES, NEIGHBOURS, features, neighbours};
use crate::framing::{Framing, Spectrogram};

const STAGES: usize = 4;
const KERNEL: [usize; 2] = [5, 2];
const STRIDE: [usize; 2] = [2, 1];
/// Each stage of the encoder gains a frame, which its stage of the decoder takes back.
const PADDING: [usize; 2] = [2, 1];
const DILATIONS: [usize; 3] = [1, 2, 4];

/// The sizes of a [`Dccrn`].
#[derive(Config, Debug)]
pub struct DccrnConfig {
    /// In hertz.
    pub sample_rate: u32,
    /// The complex channels that each stage adds.
    pub width: usize,
}

#[derive(Module, Debug)]
struct Block<B: Backend, Conv> {
    conv: Conv,
    norm: PerPartBatchNorm<B>,
    activation: ComplexPReLU<B>,
}

impl<B: Backend, Conv> Block<B, Conv> {
    fn new(conv: Conv, channels: usize, device: &B::Device) -> Self {
        let activation = ComplexPReLUConfig::new().with_num_parameters(channels).init(device);
        Self { conv, norm: PerPartBatchNormConfig::new(channels).init(device), activation }
    }

    fn finish<const D: usize>(&self, convolved: Tensor<B, D, Complex>) -> Tensor<B, D, Complex> {
        self.activation.forward(self.norm.forward(convolved))
    }
}

/// Maps the spectrogram of noisy speech to that of the speech.
#[derive(Module, Debug)]
pub struct Dccrn<B: Backend> {
    encoder: Vec<Block<B, ComplexConv2d<B>>>,
    gather: ComplexConv1d<B>,
    middle: Vec<Block<B, ComplexConv1d<B>>>,
    spread: ComplexConv1d<B>,
    decoder: Vec<Block<B, ComplexConvTranspose2d<B>>>,
    output: ComplexConvTranspose2d<B>,
    /// Lets each bin's own features reach its filter, past the halved frequencies.
    shortcut: ComplexConv2d<B>,
}

impl DccrnConfig {
    /// The channels and the bins after `stage` stages of the encoder.
    fn size(&self, stage: usize) -> (usize, usize) {
        let bins = Framing { sample_rate: self.sample_rate }.bins();
        (if stage == 0 { FEATURES } else { stage * self.width }, bins.div_ceil(1 << stage))
    }

    /// The weights of `gather`, from which all other sizes follow.
    fn gather_channels(&self) -> [usize; 2] {
        let (channels, bins) = self.size(STAGES);
        [channels * bins, 2 * channels]
    }

    /// Whether `record` has the sizes of a network made from this.
    pub fn describes<B: Backend>(&self, record: &DccrnRecord<B>) -> bool {
        let [inputs, outputs] = self.gather_channels();
        record.gather.weight.re.dims() == [outputs, inputs, 1]
    }

    /// A new network.
    pub fn init<B: Backend>(&self, device: &B::Device) -> Dccrn<B> {
        let down = |stage: usize| {
            let channels = [self.size(stage).0, self.size(stage + 1).0];
            let padding = PaddingConfig2d::Explicit(PADDING[0], PADDING[1], PADDING[0], PADDING[1]);
            let conv = ComplexConv2dConfig::new(channels, KERNEL).with_stride(STRIDE);
            Block::new(
                conv.with_padding(padding).with_bias(false).init(device),
                channels[1],
                device,
            )
        };
        let up = |stage: usize, channels: usize| {
            ComplexConvTranspose2dConfig::new([self.size(stage + 1).0, channels], KERNEL)
                .with_stride(STRIDE)
                .with_padding(PADDING)
                .with_padding_out([1 - self.size(stage).1 % 2, 0])
        };
        let [flat, hidden] = self.gather_channels();
        let across_frames = |dilation: usize| {
            let conv = ComplexConv1dConfig::new(hidden, hidden, 3).with_dilation(dilation);
            let conv = conv.with_padding(PaddingConfig1d::Same).with_bias(false);
            Block::new(conv.init(device), hidden, device)
        };
        let decoder = (1..STAGES).rev().map(|stage| {
            let channels = self.size(stage).0;
            Block::new(up(stage, channels).with_bias(false).init(device), channels, device)
        });
        Dccrn {
            encoder: (0..STAGES).map(down).collect(),
            gather: ComplexConv1dConfig::new(flat, hidden, 1).init(device),
            middle: DILATIONS.map(across_frames).into(),
            spread: ComplexConv1dConfig::new(hidden, flat, 1).init(device),
            decoder: decoder.collect(),
            output: up(0, NEIGHBOURS)
                .with_initializer(ComplexInitializer::Normal { std: 0.01 })
                .init(device),
            shortcut: ComplexConv2dConfig::new([FEATURES, NEIGHBOURS], [1, 1])
                .with_initializer(ComplexInitializer::Zeros)
                .with_bias(false)
                .init(device),
        }
    }
}

impl<B: Backend> Dccrn<B> {
    /// Each bin comes out as a weighted sum of itself and of its neighbours.
    pub fn forward(&self, noisy: Spectrogram<B>) -> Spectrogram<B> {
        let neighbours = neighbours(noisy);
        let weights = self.weights(features(&neighbours));
        let [own, others @ ..] = neighbours;

        // The real part of the bin's own weight sets how much passes, and the rest only nudge it.
        let (gate, turn) = weights.clone().narrow(1, 0, 1).into_parts();
        let gate = sigmoid(gate);
        let borrowed =
            (weights.narrow(1, 1, others.len()) * Tensor::cat(others.into(), 1)).sum_dim(1);
        let speech =
            borrowed.mul_real(gate.clone() * 0.2) + own * Tensor::from_parts(gate, turn * 0.1);
        speech.squeeze_dim(1)
    }

    fn weights(&self, features: Tensor<B, 4, Complex>) -> Tensor<B, 4, Complex> {
        let (mut maps, mut skips) = (features.clone(), Vec::new());
        for block in &self.encoder {
            maps = block.finish(block.conv.forward(maps));
            skips.push(maps.clone());
        }
        let mut frames = self.gather.forward(maps.clone().flatten(1, 2));
        for block in &self.middle {
            frames = block.finish(block.conv.forward(frames.clone())) + frames;
        }
        maps = self.spread.forward(frames).reshape(maps.dims());
        let first = skips.remove(0);
        for (block, skip) in self.decoder.iter().zip(skips.into_iter().rev()) {
            maps = block.finish(block.conv.forward(maps + skip));
        }
        self.output.forward(maps + first) + self.shortcut.forward(features)
    }
}
