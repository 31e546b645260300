//! The MVDR beamformer, and the network whose masks steer it.

use burn::nn::{Linear, LinearConfig};
use burn::prelude::*;
use burn::tensor::activation::{gelu, sigmoid};
use burn_complex::linalg::{solve, trace};
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use burn_complex_nn::{Lru, LruConfig};

use crate::room::MICROPHONES;

const N_FFT: usize = 512;
const BINS: usize = N_FFT / 2 + 1;
const WIDTH: usize = 128;
/// The share of the noise's power that is added to each microphone's own, so that none is singular.
const LOADING: f64 = 1e-5;

/// `[batch, bins, microphones, frames]`, or `[batch, bins, microphones, microphones]`.
pub type Matrices<B> = Tensor<B, 4, Complex>;

fn options() -> StftOptions {
    StftOptions::new(N_FFT).hop_length(N_FFT / 2)
}

/// From `[batch, microphones, samples]`.
pub fn spectra<B: FftBackend>(signals: Tensor<B, 3>) -> Matrices<B> {
    let window = Window::hann(N_FFT, true, &signals.device());
    signals.stft(window, options()).swap_dims(1, 2)
}

pub fn covariance<B: Backend>(spectra: Matrices<B>) -> Matrices<B> {
    spectra.clone().matmul(spectra.adjoint())
}

/// Souden's form, which needs no steering vector: it keeps the speech as the first microphone hears it,
/// and lets the least noise through. The result is `[batch, samples]`.
pub fn beamform<B: FftBackend>(
    mixture: Matrices<B>,
    [speech, noise]: [Matrices<B>; 2],
    samples: usize,
) -> Tensor<B, 2> {
    let device = mixture.device();
    let loading =
        (trace(noise.clone()) + 1e-6) * LOADING * Tensor::eye(MICROPHONES, &device).unsqueeze();
    let ratio = solve(noise + loading, speech);
    let weights = ratio.clone().narrow(3, 0, 1) / (trace(ratio) + 1e-9);
    let output = weights.adjoint().matmul(mixture).squeeze_dim::<3>(2);
    output.istft(Window::hann(N_FFT, true, &device), options().length(samples))
}

/// Tells from the levels alone how much of each bin is speech.
#[derive(Module, Debug)]
pub struct MaskNetwork<B: Backend> {
    input: Linear<B>,
    memory: Lru<B>,
    output: Linear<B>,
}

impl<B: FftBackend> MaskNetwork<B> {
    pub fn new(device: &B::Device) -> Self {
        Self {
            input: LinearConfig::new(BINS, WIDTH).init(device),
            memory: LruConfig::new(WIDTH, WIDTH / 2).with_r_min(0.2).with_r_max(0.9).init(device),
            output: LinearConfig::new(WIDTH, BINS).init(device),
        }
    }

    /// The speech in `[batch, microphones, samples]`.
    pub fn forward(&self, mixture: Tensor<B, 3>) -> Tensor<B, 2> {
        let samples = mixture.dims()[2];
        let mixture = spectra(mixture);
        let levels = (mixture.clone().magnitude_squared().mean_dim(2) + 1e-6)
            .log()
            .squeeze_dim::<3>(2)
            .transpose();
        let levels = levels.clone() - levels.mean_dim(1);
        let (hidden, _) = self.memory.forward(gelu(self.input.forward(levels.clone())), None);
        let mask =
            sigmoid(self.output.forward(gelu(hidden)) + levels).transpose().unsqueeze_dim::<4>(2);
        let covariances =
            [mask.clone(), 1.0 - mask].map(|mask| covariance(mixture.clone().mul_real(mask)));
        beamform(mixture, covariances, samples)
    }
}
