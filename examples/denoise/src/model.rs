//! A trained network of any format, ready to clean recordings.

use burn::prelude::*;
use burn_complex_fft::prelude::*;

use crate::framing::{Framing, Spectrogram};

/// A network, with the transforms around it.
pub struct Denoiser<B: Backend> {
    /// How it cuts up a recording.
    pub framing: Framing,
    window: Window<B>,
    network: Box<dyn Fn(Spectrogram<B>) -> Spectrogram<B>>,
}

impl<B: FftBackend> Denoiser<B> {
    pub(crate) fn new(
        sample_rate: u32,
        device: &B::Device,
        network: impl Fn(Spectrogram<B>) -> Spectrogram<B> + 'static,
    ) -> Self {
        let framing = Framing { sample_rate };
        Self { framing, window: framing.window(device), network: Box::new(network) }
    }

    /// Maps `[batch, crop]`, at about unit power, to its speech.
    pub(crate) fn forward(&self, noisy: TensorData) -> Tensor<B, 2> {
        let noisy = Tensor::from_data(noisy, &self.window.tensor().device());
        self.framing.filter(noisy, &self.window, &self.network)
    }
}
