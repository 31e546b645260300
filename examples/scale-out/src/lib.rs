//! A small model with an FFT in it, which learns to delay a signal. It knows nothing of networks.

use std::ops::Range;

use burn::nn::loss::{MseLoss, Reduction};
use burn::prelude::*;
use burn::record::{FullPrecisionSettings, NamedMpkFileRecorder};
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use burn_complex_nn::{ComplexLinear, ComplexLinearConfig, ModReLU, ModReLUConfig};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// The signals in one step, of all workers together.
pub const BATCH: usize = 24;
/// The learning rate, for plain gradient descent.
pub const RATE: f64 = 2.0;
const SAMPLES: usize = 30;
const BINS: usize = SAMPLES / 2 + 1;

/// Reads and writes a model.
pub type ModelFile = NamedMpkFileRecorder<FullPrecisionSettings>;

/// A filter that works on the spectrum.
#[derive(Module, Debug)]
pub struct Filter<B: Backend> {
    /// Mixes the bins.
    pub linear: ComplexLinear<B>,
    /// Shrinks them.
    pub activation: ModReLU<B>,
}

impl<B: FftBackend> Filter<B> {
    /// A filter with random weights.
    pub fn new(device: &B::Device) -> Self {
        Self {
            linear: ComplexLinearConfig::new(BINS, BINS).init(device),
            activation: ModReLUConfig::new(BINS).init(device),
        }
    }

    /// The mean squared error on some rows of a step's batch, which is the same in every process.
    pub fn loss(&self, step: u64, rows: Range<usize>, device: &B::Device) -> Tensor<B, 1> {
        let mut rng = StdRng::seed_from_u64(step);
        let batch: Vec<f32> = (0..BATCH * SAMPLES).map(|_| rng.random_range(-1.0..1.0)).collect();
        let signals = Tensor::<B, 2>::from_data(TensorData::new(batch, [BATCH, SAMPLES]), device)
            .slice_dim(0, rows);

        let spectrum: Tensor<B, 2, Complex> = self.linear.forward(rfft(signals.clone(), -1));
        let filtered = irfft(self.activation.forward(spectrum), -1);
        MseLoss::new().forward(filtered, signals.roll_dim(1, 1), Reduction::Mean)
    }
}
