//! The recurrent blocks in the middle of the network.

use burn::nn::{LayerNorm, LayerNormConfig, Linear, LinearConfig};
use burn::prelude::*;
use burn_complex_nn::recurrent::{Gru, GruConfig};

use crate::blocks::CHANNELS;
use crate::folding::join_grus;

/// The bands that are left between the encoder and the decoder.
const BANDS: usize = 33;

/// The state of each of two GRUs, which take half of the channels each, or of the one that they were joined into.
pub type Hidden<B> = [Option<Tensor<B, 3>>; 2];

/// GRUs both ways across the bands of each frame, and then forward in time along each band.
#[derive(Module, Debug)]
pub struct DualPath<B: Backend> {
    intra_rnn: Vec<Gru<B>>,
    intra_fc: Linear<B>,
    intra_ln: LayerNorm<B>,
    inter_rnn: Vec<Gru<B>>,
    inter_fc: Linear<B>,
    inter_ln: LayerNorm<B>,
}

impl<B: Backend> DualPath<B> {
    pub fn new(device: &B::Device) -> Self {
        let linear = || LinearConfig::new(CHANNELS, CHANNELS).init(device);
        let norm = || LayerNormConfig::new(BANDS * CHANNELS).with_epsilon(1e-8).init(device);
        let both_ways = GruConfig::new(CHANNELS / 2, CHANNELS / 4).with_bidirectional(true);
        Self {
            intra_rnn: [0, 1].map(|_| both_ways.init(device)).into(),
            intra_fc: linear(),
            intra_ln: norm(),
            inter_rnn: [0, 1]
                .map(|_| GruConfig::new(CHANNELS / 2, CHANNELS / 2).init(device))
                .into(),
            inter_fc: linear(),
            inter_ln: norm(),
        }
    }

    pub fn fold(&mut self) {
        if self.intra_rnn.len() == 1 {
            return;
        }
        join_grus(&mut self.intra_rnn);
        join_grus(&mut self.inter_rnn);
        // The joined GRU gives both halves of one direction, and then those of the other.
        let reorder = |weight: Tensor<B, 2>| {
            weight.reshape([2, 2, CHANNELS / 4, CHANNELS]).swap_dims(0, 1).reshape([CHANNELS; 2])
        };
        self.intra_fc.weight = self.intra_fc.weight.clone().map(reorder);
    }

    /// Maps `[frames, bands, channels]` to the same.
    pub fn forward(&self, maps: Tensor<B, 3>, hidden: &mut Hidden<B>) -> Tensor<B, 3> {
        let across = grouped(&self.intra_rnn, maps.clone(), &mut [None, None]);
        let maps = maps + over_frame(&self.intra_ln, self.intra_fc.forward(across));
        let along = grouped(&self.inter_rnn, maps.clone().swap_dims(0, 1), hidden).swap_dims(0, 1);
        maps + over_frame(&self.inter_ln, self.inter_fc.forward(along))
    }
}

fn grouped<B: Backend>(
    grus: &[Gru<B>],
    input: Tensor<B, 3>,
    hidden: &mut Hidden<B>,
) -> Tensor<B, 3> {
    let outputs =
        grus.iter().zip(input.chunk(grus.len(), 2)).zip(hidden).map(|((gru, half), hidden)| {
            let (output, last) = gru.forward(half, hidden.take());
            *hidden = Some(last);
            output
        });
    Tensor::cat(outputs.collect(), 2)
}

fn over_frame<B: Backend>(norm: &LayerNorm<B>, maps: Tensor<B, 3>) -> Tensor<B, 3> {
    norm.forward(maps.clone().flatten::<2>(1, 2)).reshape(maps.dims())
}
