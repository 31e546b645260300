//! The inverse short-time transform of frames that arrive in chunks.

use burn::tensor::Tensor;
use burn_complex::backend::Format;
use burn_complex::contract::floats::cat_tensors;
use burn_complex::replay::{Parts, Tensors};
use burn_complex::{Complex, Layout, Split};

use super::runner::through_backend;
use super::short_time::synthesize;
use super::{StftOptions, Window};
use crate::FftBackend;

/// An [`istft`](crate::istft) of chunks of frames. The samples that it returns, joined along the
/// last axis, are those of the whole spectrogram. It keeps only the frames that overlap the next.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_fft::prelude::*;
/// let device = Default::default();
/// let mut stream = StreamingIstft::new(hann_window::<Flex>(16, true, &device), StftOptions::new(16));
///
/// let mut samples = Vec::new();
/// for _ in 0..8 {
///     samples.extend(stream.push::<1>(Tensor::<Flex, 2, Complex>::ones([9, 2], &device)));
/// }
/// samples.extend(stream.finish());
/// assert_eq!(Tensor::cat(samples, 0).dims(), [60]);
/// ```
#[derive(Clone, Debug)]
pub struct StreamingIstft<B: FftBackend, const D: usize, L: Layout<B> = Split> {
    window: Window<B>,
    options: StftOptions,
    /// The latest frames.
    kept: Option<Tensor<B, D, Complex<L>>>,
    received: usize,
    /// The position, from the start of the first frame, of the next sample to return.
    position: usize,
}

impl<B: FftBackend, const D: usize, L: Layout<B>> StreamingIstft<B, D, L> {
    /// A stream of `[.., bins, frames]` chunks. It and its methods panic where `istft` would.
    pub fn new(window: impl Into<Window<B>>, options: StftOptions) -> Self {
        let window = window.into();
        options.validate_inverse("StreamingIstft", window.len());
        Self { position: options.trims(window.len()).0, window, options, kept: None, received: 0 }
    }

    /// Takes the next frames, and returns the `[.., samples]` that no later frame can change.
    pub fn push<const D2: usize>(
        &mut self,
        chunk: Tensor<B, D, Complex<L>>,
    ) -> Option<Tensor<B, D2>> {
        let frames = chunk.dims()[D - 1];
        if frames == 0 {
            return None;
        }
        self.expect_invertible(self.options.length(0), &chunk, frames);
        if self.options.length.is_some() && self.position >= self.end() {
            return None;
        }
        self.received += frames;
        self.kept = Some(cat_tensors(self.kept.take().into_iter().chain([chunk]).collect(), D - 1));
        self.samples_up_to(self.end().min(self.received * self.options.hop_length))
    }

    /// Ends the spectrogram, and returns the remaining samples, if any.
    pub fn finish<const D2: usize>(mut self) -> Option<Tensor<B, D2>> {
        self.expect_invertible(self.options, self.kept.as_ref()?, self.received);
        self.samples_up_to(self.end())
    }

    /// Panics where `istft` would for `frames` frames with the bins of `like`, even if no sample is due yet.
    fn expect_invertible(
        &self,
        options: StftOptions,
        like: &Tensor<B, D, Complex<L>>,
        frames: usize,
    ) {
        assert!(D >= 2, "StreamingIstft: a chunk is [.., bins, frames], got one of rank {D}");
        options.synthesis(self.window.len(), like.dims()[D - 2], frames, Format::Real);
    }

    /// Where the signal would end if no more frames came.
    fn end(&self) -> usize {
        let (start, end_trim) = self.options.trims(self.window.len());
        let span = self.received.saturating_sub(1) * self.options.hop_length + self.options.n_fft;
        self.options.length.map_or(span.saturating_sub(end_trim), |length| start + length)
    }

    fn samples_up_to<const D2: usize>(&mut self, end: usize) -> Option<Tensor<B, D2>> {
        let kept = self.kept.clone()?;
        let StftOptions { n_fft, hop_length: hop, .. } = self.options;
        let dropped = self.received - kept.dims()[D - 1];
        let samples = (end > self.position).then(|| {
            let local =
                self.options.trim(self.position - dropped * hop).length(end - self.position);
            synthesize(through_backend::<B>, kept.clone(), &self.window, &local)
        });
        self.position = self.position.max(end);

        let first_needed =
            (self.position + 1).saturating_sub(n_fft).div_ceil(hop).min(self.received - 1);
        self.kept = Some(kept.slice_dim(D - 1, first_needed.min(self.position / hop) - dropped..));
        samples
    }
}

impl<B: FftBackend, const D: usize, L: Layout<B>> Tensors<B> for StreamingIstft<B, D, L> {
    fn split_into(self, parts: &mut Parts<B>) {
        let Self { window, options, kept, received, position } = self;
        // Rebase the counters by whole hops once well past the start, so they repeat and match a recording.
        let dropped = received - kept.as_ref().map_or(0, |kept| kept.dims()[D - 1]);
        let margin = options.n_fft.div_ceil(options.hop_length) + 1;
        let hops = if options.length.is_some() { 0 } else { dropped.saturating_sub(margin) };
        (window, kept).split_into(parts);
        parts.push_setting((options, received - hops, position - hops * options.hop_length));
    }

    fn join(parts: &mut Parts<B>) -> Self {
        let ((window, kept), (options, received, position)) =
            (Tensors::join(parts), parts.pop_setting());
        Self { window, options, kept, received, position }
    }
}
