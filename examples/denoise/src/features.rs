//! What the network sees of a spectrogram. None of it depends on a bin's own phase, which is
//! random, so the network need not learn to ignore that.

use burn::prelude::*;
use burn_complex::prelude::*;

use crate::framing::Spectrogram;

pub const FEATURES: usize = 4;
pub const NEIGHBOURS: usize = 5;

/// `[batch, channels, bins, frames]`.
type Maps<B> = Tensor<B, 4, Complex>;

/// One value for each bin, shaped to broadcast against maps.
fn per_bin<B: Backend>(like: &Maps<B>, value: impl Fn(usize) -> f32) -> Tensor<B, 4> {
    let bins = like.dims()[2];
    Tensor::from_data(
        TensorData::new((0..bins).map(value).collect(), [1, 1, bins, 1]),
        &like.device(),
    )
}

/// Each bin, then those below, before, above and after it. The edges wrap around.
pub fn neighbours<B: Backend>(spectrogram: Spectrogram<B>) -> [Maps<B>; NEIGHBOURS] {
    let own: Maps<B> = spectrogram.unsqueeze_dim(1);
    // Over one hop, a steady tone turns half a circle for each bin of its frequency.
    let turned = own.clone().mul_real(per_bin(&own, |bin| if bin % 2 == 0 { 1.0 } else { -1.0 }));
    let shifted = |maps: &Maps<B>, dim: usize, backwards: bool| {
        let cut = if backwards { 1 } else { maps.dims()[dim] - 1 };
        Tensor::cat(
            vec![maps.clone().slice_dim(dim, cut..), maps.clone().slice_dim(dim, ..cut)],
            dim,
        )
    };
    let [below, above] = [false, true].map(|backwards| shifted(&own, 2, backwards));
    let [before, after] = [false, true].map(|backwards| shifted(&turned, 3, backwards));
    [own, below, before, above, after]
}

/// Compressed levels, the phase steps to two neighbours, and the bin's place.
pub fn features<B: Backend>([own, below, before, ..]: &[Maps<B>; NEIGHBOURS]) -> Maps<B> {
    const FLOOR: f64 = 1e-12;
    const TYPICAL_LEVEL: f64 = 0.7;
    let hop = (own.dims()[2] - 1) as f32;
    let level = (own.clone().magnitude_squared() / hop).powf_scalar(0.15);
    let contrast = level.clone() - level.clone().mean_dim(3);
    let loudness = (level.clone().mean_dim(2) - TYPICAL_LEVEL) * 3.0;
    let place = per_bin(own, |bin| 2.0 * bin as f32 / hop - 1.0);

    let step = |other: &Maps<B>| {
        let product = own.clone() * other.clone().conj() / hop;
        product.clone().mul_real((product.magnitude_squared() + FLOOR).powf_scalar(-0.35))
    };
    let maps = [
        Tensor::from_parts(level - TYPICAL_LEVEL, contrast) * 3.0,
        step(below),
        step(before),
        Tensor::from_parts(place.expand(own.shape()), loudness.expand(own.shape())),
    ];
    Tensor::cat(maps.into(), 1)
}
