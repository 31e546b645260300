//! A short-time transform of a signal that arrives in chunks.

use burn::tensor::{Float, Tensor};
use burn_complex::Complex;
use burn_complex::contract::expect_same_device;
use burn_complex::contract::floats::cat_tensors;
use burn_complex::replay::{Kind, Parts, Tensors};

use super::runner::through_backend;
use super::short_time::analyze;
use super::{PadMode, Signal, StftOptions, Window};
use crate::FftBackend;

/// An [`stft`](crate::stft) of chunks of any sizes. The frames that it returns, joined along the
/// last axis, are those of the whole signal. It keeps about one frame of samples.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let device = Default::default();
/// let mut stream = StreamingStft::new(hann_window::<Flex>(16, true, &device), StftOptions::new(16));
///
/// let mut frames = Vec::new();
/// for _ in 0..10 {
///     frames.extend(stream.push::<2>(Tensor::<Flex, 1>::ones([6], &device)));
/// }
/// frames.extend(stream.finish());
/// assert_eq!(Tensor::cat(frames, 1).dims(), [9, 16]);
/// ```
#[derive(Clone, Debug)]
pub struct StreamingStft<B: FftBackend, const D: usize, K: Signal<B> = Float> {
    window: Window<B>,
    options: StftOptions,
    /// The latest samples.
    kept: Option<Tensor<B, D, K>>,
    received: usize,
    frames_returned: usize,
}

impl<B: FftBackend, const D: usize, K: Signal<B>> StreamingStft<B, D, K> {
    /// A stream of `[.., samples]` chunks.
    ///
    /// # Panics
    /// For circular padding, which needs the end of the signal at its start. This and the other
    /// methods also panic where `stft` would.
    pub fn new(window: impl Into<Window<B>>, options: StftOptions) -> Self {
        let window = window.into();
        options.validate("StreamingStft", window.len());
        assert!(
            !options.center || options.pad_mode != PadMode::Circular,
            "StreamingStft: Circular padding needs the end of the signal first; use another pad_mode"
        );
        Self { window, options, kept: None, received: 0, frames_returned: 0 }
    }

    /// Takes the next samples, and returns the `[.., bins, frames]` that they complete, if any.
    pub fn push<const D2: usize>(
        &mut self,
        chunk: Tensor<B, D, K>,
    ) -> Option<Tensor<B, D2, Complex<K::Layout>>> {
        let len = chunk.dims()[D - 1];
        if len == 0 {
            return None;
        }
        expect_same_device("StreamingStft", self.kept.iter().chain([&chunk]).map(Tensor::device));
        self.received += len;
        self.kept = Some(cat_tensors(self.kept.take().into_iter().chain([chunk]).collect(), D - 1));

        let (StftOptions { n_fft, hop_length, .. }, pad) =
            (self.options, self.options.pad(self.window.len()));
        // Reflecting `pad` samples takes `pad + 1`, since the edge sample is not repeated.
        let reach = (self.received + pad).checked_sub(n_fft).filter(|_| self.received > pad)?;
        self.frames_up_to(reach / hop_length + 1, 0)
    }

    /// Ends the signal, and returns the frames that reach into its padding, if any.
    ///
    /// # Panics
    /// If there were samples, but too few for `stft`.
    pub fn finish<const D2: usize>(mut self) -> Option<Tensor<B, D2, Complex<K::Layout>>> {
        if self.frames_returned == 0 {
            return Some(analyze(through_backend::<B>, self.kept?, &self.window, &self.options));
        }
        let (pad, end_pad) =
            (self.options.pad(self.window.len()), self.options.end_pad(self.window.len()));
        let reach = self.received + pad + end_pad - self.options.n_fft;
        self.frames_up_to(reach / self.options.hop_length + 1, end_pad)
    }

    /// The frames not yet returned, up to `count` in all, with `end_pad` values after the signal.
    fn frames_up_to<const D2: usize>(
        &mut self,
        count: usize,
        end_pad: usize,
    ) -> Option<Tensor<B, D2, Complex<K::Layout>>> {
        let kept = self.kept.clone().filter(|_| count > self.frames_returned)?;
        let (len, hop, pad) =
            (kept.dims()[D - 1], self.options.hop_length, self.options.pad(self.window.len()));
        let dropped = self.received - len;

        let start_pad = if dropped == 0 { pad } else { 0 };
        let start = self.frames_returned * hop + start_pad - pad - dropped;
        let span = (count - self.frames_returned - 1) * hop + self.options.n_fft;
        let signal = self.padded(kept.clone(), start_pad, end_pad).narrow(D - 1, start, span);
        self.frames_returned = count;

        // Keep what the next frame reads, and what the final padding mirrors.
        let first_needed = (count * hop).saturating_sub(pad).min(self.received - pad - 1);
        self.kept = Some(kept.slice_dim(D - 1, first_needed - dropped..));
        let bare = self.options.center(false).align_to_window(false);
        Some(analyze(through_backend::<B>, signal, &self.window, &bare))
    }

    fn padded(&self, samples: Tensor<B, D, K>, before: usize, after: usize) -> Tensor<B, D, K> {
        let len = samples.dims()[D - 1];
        let margin = |count: usize, edge: usize, mirrored: usize| {
            (count > 0).then(|| match self.options.pad_mode {
                PadMode::Reflect if self.options.center => {
                    samples.clone().narrow(D - 1, mirrored, count).flip([-1])
                }
                mode => {
                    let mut shape = samples.shape();
                    shape[D - 1] = count;
                    let repeated: Tensor<B, D, K> =
                        samples.clone().narrow(D - 1, edge, 1).expand(shape);
                    if mode == PadMode::Replicate && self.options.center {
                        repeated
                    } else {
                        repeated.zeros_like()
                    }
                }
            })
        };
        let pieces = [
            margin(before, 0, 1),
            Some(samples.clone()),
            margin(after, len - 1, len.saturating_sub(after + 1)),
        ];
        cat_tensors(pieces.into_iter().flatten().collect(), D - 1)
    }
}

impl<B: FftBackend, const D: usize, K: Signal<B> + Kind<B>> Tensors<B> for StreamingStft<B, D, K> {
    fn split_into(self, parts: &mut Parts<B>) {
        let Self { window, options, kept, received, frames_returned } = self;
        // Rebase the counters by whole hops once past the start, so they repeat and match a recording.
        let dropped = received - kept.as_ref().map_or(0, |kept| kept.dims()[D - 1]);
        let hops = (dropped / options.hop_length).saturating_sub(1);
        (window, kept).split_into(parts);
        parts.push_setting((options, received - hops * options.hop_length, frames_returned - hops));
    }

    fn join(parts: &mut Parts<B>) -> Self {
        let ((window, kept), (options, received, frames_returned)) =
            (Tensors::join(parts), parts.pop_setting());
        Self { window, options, kept, received, frames_returned }
    }
}
