//! How recordings are cut into crops, and crops into frames.

use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;

const HOP_SECONDS: f64 = 0.016;

/// `[batch, bins, frames]`.
pub type Spectrogram<B> = Tensor<B, 3, Complex>;

/// Frames are two hops long.
#[derive(Clone, Copy, Debug)]
pub struct Framing {
    /// In hertz.
    pub sample_rate: u32,
}

impl Framing {
    /// The distance between frames.
    pub fn hop(self) -> usize {
        next_fast_len((f64::from(self.sample_rate) * HOP_SECONDS).ceil() as usize)
    }

    /// The number of bins in a frame.
    pub fn bins(self) -> usize {
        self.hop() + 1
    }

    /// The length of the pieces that a network sees: about a second, in an even number of hops.
    pub fn crop(self) -> usize {
        (self.sample_rate as usize).next_multiple_of(2 * self.hop())
    }

    /// The window of each frame.
    pub fn window<B: Backend>(self, device: &B::Device) -> Window<B> {
        Window::hann(2 * self.hop(), true, device)
    }

    /// The options of the STFT and of its inverse.
    pub fn options(self) -> StftOptions {
        StftOptions::new(2 * self.hop()).hop_length(self.hop()).pad_mode(PadMode::Constant)
    }

    /// Passes the spectrogram of `[batch, crop]` through `network`.
    pub fn filter<B: FftBackend>(
        self,
        noisy: Tensor<B, 2>,
        window: &Window<B>,
        network: impl FnOnce(Spectrogram<B>) -> Spectrogram<B>,
    ) -> Tensor<B, 2> {
        istft(network(stft(noisy, window, self.options())), window, self.options())
    }
}
