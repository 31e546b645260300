//! The convolutional blocks. Maps are `[1, channels, frames, bands]`.

use burn::nn::conv::{Conv2d, Conv2dConfig};
use burn::nn::{
    BatchNorm, BatchNormConfig, Linear, LinearConfig, PRelu, PReluConfig, PaddingConfig2d,
};
use burn::prelude::*;
use burn::tensor::activation::{leaky_relu, sigmoid};
use burn_complex_nn::recurrent::{Gru, GruConfig};
use burn_complex_nn::{History, frozen_batch_norm};

use crate::folding::Foldable;

pub type Maps<B> = Tensor<B, 4>;

pub const CHANNELS: usize = 16;
const HALF: usize = CHANNELS / 2;

/// A convolution that halves or doubles the bands, with its norm and, unless it is the last, its activation.
#[derive(Module, Debug)]
pub struct Resampling<B: Backend, Conv> {
    pub conv: Conv,
    bn: Option<BatchNorm<B>>,
    act: Option<PRelu<B>>,
}

impl<B: Backend, Conv: Foldable<B>> Resampling<B, Conv> {
    pub fn new(conv: Conv, channels: usize, has_activation: bool, device: &B::Device) -> Self {
        let act = has_activation.then(|| PReluConfig::new().init(device));
        Self { conv, bn: Some(BatchNormConfig::new(channels).init(device)), act }
    }

    pub fn finish(&self, convolved: Maps<B>) -> Maps<B> {
        finish(convolved, &self.bn, self.act.as_ref())
    }

    pub fn fold(&mut self) {
        self.conv.fold(&mut self.bn);
    }
}

/// Weighs each channel of each frame by what a GRU makes of the channels' energies.
#[derive(Module, Debug)]
struct Attention<B: Backend> {
    att_gru: Gru<B>,
    att_fc: Linear<B>,
}

/// Filters half of the channels over past frames, and interleaves them with the other half.
#[derive(Module, Debug)]
pub struct Temporal<B: Backend> {
    point_conv1: Conv2d<B>,
    point_bn1: Option<BatchNorm<B>>,
    point_act: PRelu<B>,
    depth_conv: Conv2d<B>,
    depth_bn: Option<BatchNorm<B>>,
    depth_act: PRelu<B>,
    point_conv2: Conv2d<B>,
    point_bn2: Option<BatchNorm<B>>,
    tra: Attention<B>,
}

/// What a [`Temporal`] block remembers.
#[derive(Default)]
pub struct TemporalState<B: Backend> {
    frames: History<B, 4>,
    hidden: Option<Tensor<B, 3>>,
}

impl<B: Backend> Temporal<B> {
    pub fn new(dilation: usize, device: &B::Device) -> Self {
        let conv = |channels, kernel: [usize; 2]| {
            let padding = PaddingConfig2d::Explicit(0, kernel[1] / 2, 0, kernel[1] / 2);
            Conv2dConfig::new(channels, kernel).with_padding(padding)
        };
        let depth = conv([CHANNELS; 2], [3, 3]).with_dilation([dilation, 1]).with_groups(CHANNELS);
        Self {
            point_conv1: conv([HALF, CHANNELS], [1, 3]).init(device),
            point_bn1: Some(BatchNormConfig::new(CHANNELS).init(device)),
            point_act: PReluConfig::new().init(device),
            depth_conv: depth.init(device),
            depth_bn: Some(BatchNormConfig::new(CHANNELS).init(device)),
            depth_act: PReluConfig::new().init(device),
            point_conv2: conv([CHANNELS, HALF], [1, 1]).init(device),
            point_bn2: Some(BatchNormConfig::new(HALF).init(device)),
            tra: Attention {
                att_gru: GruConfig::new(HALF, CHANNELS).init(device),
                att_fc: LinearConfig::new(CHANNELS, HALF).init(device),
            },
        }
    }

    pub fn fold(&mut self) {
        self.point_conv1.fold(&mut self.point_bn1);
        self.depth_conv.fold(&mut self.depth_bn);
        self.point_conv2.fold(&mut self.point_bn2);
    }

    pub fn forward(&self, maps: Maps<B>, state: &mut TemporalState<B>) -> Maps<B> {
        let [own, passed] = [0, HALF].map(|first| maps.clone().narrow(1, first, HALF));
        let own = finish(self.point_conv1.forward(own), &self.point_bn1, Some(&self.point_act));
        let own = state.frames.prepend(own, 2, 2 * self.depth_conv.dilation[0]);
        let own = finish(self.depth_conv.forward(own), &self.depth_bn, Some(&self.depth_act));
        let own = finish(self.point_conv2.forward(own), &self.point_bn2, None);

        let energies = own.clone().square().mean_dim(3).squeeze_dim::<3>(3).swap_dims(1, 2);
        let (heard, hidden) = self.tra.att_gru.forward(energies, state.hidden.take());
        state.hidden = Some(hidden);
        let gains = sigmoid(self.tra.att_fc.forward(heard)).swap_dims(1, 2).unsqueeze_dim(3);
        Tensor::stack::<5>(vec![own * gains, passed], 2).flatten(1, 2)
    }
}

/// Applies a norm, unless it was folded, and any activation.
fn finish<B: Backend>(
    maps: Maps<B>,
    norm: &Option<BatchNorm<B>>,
    act: Option<&PRelu<B>>,
) -> Maps<B> {
    match norm {
        Some(norm) => frozen_batch_norm(maps, norm, act),
        // Each has one slope, and a scalar is several times faster than a broadcast.
        None => act
            .into_iter()
            .fold(maps, |maps, act| leaky_relu(maps, act.alpha.val().into_scalar().elem())),
    }
}
