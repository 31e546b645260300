//! The network: a U-Net over bands of the spectrum, which gives a complex mask.

use burn::nn::conv::{Conv2d, Conv2dConfig, ConvTranspose2d, ConvTranspose2dConfig};
use burn::nn::{Linear, LinearConfig, PaddingConfig2d};
use burn::prelude::*;
use burn_complex::prelude::*;

use crate::blocks::{CHANNELS, Maps, Resampling, Temporal, TemporalState};
use crate::dual_path::{DualPath, Hidden};

/// The lowest bins are bands of their own. The others are pooled on the ERB scale.
const LOW_BINS: usize = 65;
const HIGH_BINS: usize = 192;
const HIGH_BANDS: usize = 64;

#[derive(Module, Debug)]
pub struct Gtcrn<B: Backend> {
    to_bands: Linear<B>,
    down1: Resampling<B, Conv2d<B>>,
    down2: Resampling<B, Conv2d<B>>,
    encoder: [Temporal<B>; 3],
    paths: [DualPath<B>; 2],
    decoder: [Temporal<B>; 3],
    up1: Resampling<B, ConvTranspose2d<B>>,
    up2: Resampling<B, ConvTranspose2d<B>>,
    to_bins: Linear<B>,
}

/// What the network remembers of earlier frames.
#[derive(Default)]
pub struct State<B: Backend> {
    encoder: [TemporalState<B>; 3],
    paths: [Hidden<B>; 2],
    decoder: [TemporalState<B>; 3],
}

impl<B: Backend> Gtcrn<B> {
    pub fn new(device: &B::Device) -> Self {
        let down = |inputs, groups| {
            let conv = Conv2dConfig::new([inputs, CHANNELS], [1, 5]).with_stride([1, 2]);
            let conv = conv.with_padding(PaddingConfig2d::Explicit(0, 2, 0, 2)).with_groups(groups);
            Resampling::new(conv.init(device), CHANNELS, true, device)
        };
        let up = |outputs, groups| {
            let conv = ConvTranspose2dConfig::new([CHANNELS, outputs], [1, 5]).with_stride([1, 2]);
            let conv = conv.with_padding([0, 2]).with_groups(groups);
            Resampling::new(conv.init(device), outputs, outputs == CHANNELS, device)
        };
        Self {
            to_bands: LinearConfig::new(HIGH_BINS, HIGH_BANDS).with_bias(false).init(device),
            down1: down(9, 1),
            down2: down(CHANNELS, 2),
            encoder: [1, 2, 5].map(|dilation| Temporal::new(dilation, device)),
            paths: [0, 1].map(|_| DualPath::new(device)),
            decoder: [5, 2, 1].map(|dilation| Temporal::new(dilation, device)),
            up1: up(CHANNELS, 2),
            up2: up(2, 1),
            to_bins: LinearConfig::new(HIGH_BANDS, HIGH_BINS).with_bias(false).init(device),
        }
    }

    /// Rewrites it as fewer ops with the same result, once its weights are loaded.
    pub fn fold(&mut self) {
        self.encoder.iter_mut().chain(&mut self.decoder).for_each(Temporal::fold);
        self.paths.iter_mut().for_each(DualPath::fold);
        [&mut self.down1, &mut self.down2].into_iter().for_each(Resampling::fold);
        [&mut self.up1, &mut self.up2].into_iter().for_each(Resampling::fold);
    }

    /// Maps the next `[bins, frames]` of noisy speech to those of the speech.
    pub fn forward(
        &self,
        noisy: Tensor<B, 2, Complex>,
        state: &mut State<B>,
    ) -> Tensor<B, 2, Complex> {
        let noisy = noisy.transpose();
        let (re, im) = noisy.clone().into_parts();
        let magnitude = (noisy.clone().magnitude_squared() + 1e-12).sqrt();
        let bands = above_low_bins(&self.to_bands, Tensor::stack(vec![magnitude, re, im], 0));
        let mask =
            above_low_bins(&self.to_bins, self.u_net(with_neighbours(bands), state).squeeze_dim(0));
        let [re, im] = [0, 1].map(|part| mask.clone().narrow(0, part, 1).squeeze_dim(0));
        (noisy * Tensor::from_parts(re, im)).transpose()
    }

    fn u_net(&self, maps: Maps<B>, state: &mut State<B>) -> Maps<B> {
        let first = self.down1.finish(self.down1.conv.forward(maps));
        let second = self.down2.finish(self.down2.conv.forward(first.clone()));
        let (mut maps, mut skips) = (second.clone(), Vec::new());
        for (block, state) in self.encoder.iter().zip(&mut state.encoder) {
            maps = block.forward(maps, state);
            skips.push(maps.clone());
        }
        let mut rows = maps.squeeze_dim(0).permute([1, 2, 0]);
        for (path, hidden) in self.paths.iter().zip(&mut state.paths) {
            rows = path.forward(rows, hidden);
        }
        maps = rows.permute([2, 0, 1]).unsqueeze();
        for ((block, state), skip) in
            self.decoder.iter().zip(&mut state.decoder).zip(skips.into_iter().rev())
        {
            maps = block.forward(maps + skip, state);
        }
        let maps = self.up1.finish(self.up1.conv.forward(maps + second));
        self.up2.finish(self.up2.conv.forward(maps + first)).tanh()
    }
}

/// Passes all but the low bins of `[channels, frames, bins]` through `linear`.
fn above_low_bins<B: Backend>(linear: &Linear<B>, maps: Tensor<B, 3>) -> Tensor<B, 3> {
    let high = linear.forward(maps.clone().slice_dim(2, LOW_BINS..));
    Tensor::cat(vec![maps.slice_dim(2, ..LOW_BINS), high], 2)
}

/// Makes three channels of each of `[channels, frames, bands]`: the band below, the band itself, and that above.
fn with_neighbours<B: Backend>(maps: Tensor<B, 3>) -> Maps<B> {
    let (bands, padded) = (maps.dims()[2], maps.pad([(1, 1)], 0.0));
    let shifted = (0..3).map(|shift| padded.clone().narrow(2, shift, bands)).collect();
    Tensor::stack::<4>(shifted, 1).flatten::<3>(0, 1).unsqueeze()
}
