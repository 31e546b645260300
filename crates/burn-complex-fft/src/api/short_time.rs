//! Turns the arguments of `stft` and `istft` into one validated `ShortTime`.

use burn::tensor::Tensor;
use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, TensorMetadata};
use burn_complex::backend::{Format, Storage};
use burn_complex::contract::dtype::{cast, wider};

use super::runner::{Runner, check_len};
use super::{FftNorm, PadMode, Signal, StftOptions, Window};
use crate::ops::Fourier;
use crate::spec::MAX_OFFSET;
use crate::spec::{AxisTransform, Direction, ShortTime, Symmetry};

/// PyTorch's bound: below it, the overlap-added squared window counts as zero.
const SMALLEST_ENVELOPE: f64 = 1e-11;

impl StftOptions {
    pub(super) fn validate(&self, op: &str, window_len: usize) {
        let Self { n_fft, hop_length, .. } = *self;
        check_len(op, "n_fft", n_fft);
        assert!(hop_length >= 1, "{op}: hop_length must be at least 1, got 0");
        for (name, size) in [("hop_length", hop_length), ("trim", self.trim.unwrap_or(0))] {
            assert!(
                size <= MAX_OFFSET,
                "{op}: {name} = {size} is past the limit of {MAX_OFFSET} samples; use a shorter one"
            );
        }
        let length = self.length.unwrap_or(0);
        assert!(
            length <= isize::MAX as usize / size_of::<f32>(),
            "{op}: length = {length} is more samples than memory can hold; use a shorter one"
        );
        let win_length = self.win_length.unwrap_or(window_len);
        assert!(
            (1..=n_fft).contains(&win_length),
            "{op}: win_length {win_length} must be from 1 to n_fft = {n_fft}; use a window that fits the frame"
        );
        assert!(
            win_length == window_len,
            "{op}: win_length is {win_length} but the window has {window_len} values; make them equal"
        );
        assert!(
            !(self.center && self.align_to_window),
            "{op}: align_to_window is for uncentred frames; also set center(false)"
        );
    }

    /// [`Self::validate`], plus the check that only the inverse needs.
    pub(super) fn validate_inverse(&self, op: &str, window_len: usize) {
        self.validate(op, window_len);
        assert!(
            self.hop_length <= window_len,
            "{op}: hop_length {} skips samples between windows of {window_len}; use a shorter hop",
            self.hop_length
        );
    }

    /// How far the first frame starts before the signal.
    pub(super) fn pad(&self, window_len: usize) -> usize {
        match (self.center, self.align_to_window) {
            (true, _) => self.n_fft / 2,
            (false, true) => (self.n_fft - window_len) / 2,
            (false, false) => 0,
        }
    }

    /// How far the last frame may end after the signal.
    pub(super) fn end_pad(&self, window_len: usize) -> usize {
        match self.align_to_window {
            true => (self.n_fft - window_len).div_ceil(2),
            false => self.pad(window_len),
        }
    }

    /// How many samples the inverse drops at the start and at the end.
    pub(super) fn trims(&self, window_len: usize) -> (usize, usize) {
        self.trim.map_or((self.pad(window_len), self.end_pad(window_len)), |trim| (trim, trim))
    }

    fn frame(&self, direction: Direction, symmetry: Symmetry) -> AxisTransform {
        let norm = if self.normalized { FftNorm::Ortho } else { FftNorm::Backward };
        AxisTransform::new(0, self.n_fft, direction, symmetry, norm.scale(direction, self.n_fft))
    }

    /// The spec of the STFT (analysis) of a signal of `samples` values.
    fn analysis(
        &self,
        name: &str,
        window_len: usize,
        samples: usize,
        is_real: bool,
        format: Format,
    ) -> ShortTime {
        let onesided = self.onesided.unwrap_or(is_real);
        assert!(
            is_real || !onesided,
            "{name}: a complex signal has no one-sided spectrum; set onesided(false)"
        );
        let pad = self.pad(window_len);
        let pad_mode = if self.center { self.pad_mode } else { PadMode::Constant };
        let for_padding = match pad_mode {
            PadMode::Reflect => pad + 1,
            PadMode::Circular => pad,
            PadMode::Constant | PadMode::Replicate => 1,
        };
        let margins = pad + self.end_pad(window_len);
        let needed = for_padding.max(self.n_fft - margins).max(1);
        assert!(
            samples >= needed,
            "{name}: a signal of {samples} samples is too short for n_fft = {} with center = {} and \
             {pad_mode:?} padding, which need {needed}; pad it, or lower n_fft",
            self.n_fft,
            self.center
        );
        ShortTime {
            frame: self.frame(
                Direction::Forward,
                if onesided { Symmetry::RealInput } else { Symmetry::None },
            ),
            frames: 1 + (samples + margins - self.n_fft) / self.hop_length,
            hop: self.hop_length,
            samples,
            pad,
            pad_mode,
            normalize: false,
            format,
        }
    }

    /// The spec of the inverse STFT (synthesis) of a spectrogram of `bins` by `frames`.
    pub(super) fn synthesis(
        &self,
        window_len: usize,
        bins: usize,
        frames: usize,
        format: Format,
    ) -> ShortTime {
        let Self { n_fft, hop_length: hop, .. } = *self;
        let onesided = self.onesided.unwrap_or(bins != n_fft);
        let expected = if onesided { n_fft / 2 + 1 } else { n_fft };
        assert!(
            bins == expected,
            "istft: got {bins} bins, but n_fft = {n_fft} with onesided = {onesided} has {expected}; \
             the spectrogram must be [.., bins, frames]"
        );
        assert!(
            format == Format::Real || !onesided,
            "istft: a complex signal needs all {n_fft} bins, got a one-sided spectrogram of {bins}"
        );
        assert!(frames >= 1, "istft: the spectrogram must have at least 1 frame, got 0");
        let (pad, end_pad) = self.trims(window_len);
        let span = (frames - 1) * hop + n_fft;
        assert!(
            self.length.is_some() || pad <= span / 2,
            "istft: trim {pad} at each end is more than the {span} samples that the frames cover"
        );
        let symmetry = if format == Format::Real { Symmetry::RealOutput } else { Symmetry::None };
        ShortTime {
            frame: self.frame(Direction::Inverse, symmetry),
            frames,
            hop,
            samples: self.length.unwrap_or_else(|| span - pad - end_pad),
            pad,
            pad_mode: PadMode::Constant,
            normalize: true,
            format,
        }
    }
}

pub(super) fn analyze<
    B: Backend,
    const D: usize,
    const D2: usize,
    K: Signal<B>,
    Output: Signal<B>,
>(
    runner: Runner<B>,
    signal: Tensor<B, D, K>,
    window: &Window<B>,
    options: &StftOptions,
) -> Tensor<B, D2, Output> {
    analyze_by(runner, "stft", Fourier::Analysis, signal, window, options)
}

/// [`analyze`], with any `op` that starts with an analysis.
pub(super) fn analyze_by<
    B: Backend,
    const D: usize,
    const D2: usize,
    K: Signal<B>,
    Output: Signal<B>,
>(
    runner: Runner<B>,
    name: &str,
    op: impl FnOnce(ShortTime) -> Fourier,
    signal: Tensor<B, D, K>,
    window: &Window<B>,
    options: &StftOptions,
) -> Tensor<B, D2, Output> {
    assert!(
        D2 == D + 1,
        "{name}: a signal of rank {D} gives a spectrogram of rank {}, not {D2}",
        D + 1
    );
    options.validate(name, window.len());
    let is_real = K::FORMAT == Format::Real;
    let spec = options.analysis(name, window.len(), signal.dims()[D - 1], is_real, Output::FORMAT);
    let signal = promote(name, K::store(signal), window);
    let window = Storage::Real(frame_window(window, &spec, &signal));
    Output::load(runner(name, &op(spec), vec![signal, window]))
}

pub(super) fn synthesize<
    B: Backend,
    const D: usize,
    const D2: usize,
    K: Signal<B>,
    Output: Signal<B>,
>(
    runner: Runner<B>,
    spectrum: Tensor<B, D, K>,
    window: &Window<B>,
    options: &StftOptions,
) -> Tensor<B, D2, Output> {
    assert!(
        D >= 2 && D2 + 1 == D,
        "istft: [.., bins, frames] of rank {D} cannot give a signal of rank {D2}; it has one axis fewer"
    );
    options.validate_inverse("istft", window.len());
    let dims = spectrum.dims();
    let spec = options.synthesis(window.len(), dims[D - 2], dims[D - 1], Output::FORMAT);
    expect_coverage(window.values(), &spec);
    let spectrum = promote("istft", K::store(spectrum), window);
    let window = Storage::Real(frame_window(window, &spec, &spectrum));
    Output::load(runner("istft", &Fourier::Synthesis(spec), vec![spectrum, window]))
}

/// Casts `input` to the wider of its dtype and the window's.
fn promote<B: Backend>(
    op: &str,
    input: Storage<FloatTensor<B>>,
    window: &Window<B>,
) -> Storage<FloatTensor<B>> {
    let (window, device) = (window.tensor(), B::float_device(input.first()));
    assert!(
        window.device() == device,
        "{op}: the window is on {:?} and the input on {device:?}; move one with `to_device`",
        window.device()
    );
    let dtype = wider(input.dtype(), window.dtype());
    input.map(|part| cast::<B>(part, dtype))
}

/// The window in the dtype of `like`, centred among zeros to fill a frame.
fn frame_window<B: Backend>(
    window: &Window<B>,
    spec: &ShortTime,
    like: &impl TensorMetadata,
) -> FloatTensor<B> {
    let (n, len) = (spec.frame.n, window.len());
    let weights = cast::<B>(window.tensor().into_primitive().tensor(), like.dtype());
    if len == n {
        return weights;
    }
    let zeros = B::float_zeros([n].into(), &B::float_device(&weights), like.dtype().into());
    let start = (n - len) / 2;
    B::float_slice_assign(zeros, &[(start..start + len).into()], weights)
}

/// Panics if synthesis would divide a sample by a window envelope of zero.
fn expect_coverage(window: &[f64], spec: &ShortTime) {
    let (n, hop) = (spec.frame.n, spec.hop);
    // The envelope at each position of the first frame, if the frames began there and never ended.
    let mut endless = vec![0.0; n];
    for (sum, weight) in endless[(n - window.len()) / 2..].iter_mut().zip(window) {
        *sum = weight * weight;
    }
    for position in hop..n {
        endless[position] += endless[position - hop];
    }
    let endless_at = |position: usize| {
        endless[position - (position + 1).saturating_sub(n).next_multiple_of(hop)]
    };

    // The middle of the envelope repeats every hop, so checking both ends and one period is enough.
    let end = spec.span().min(spec.pad + spec.samples);
    let head = spec.pad..end.min(spec.pad + n + hop);
    for position in head.chain(end.saturating_sub(n).max(spec.pad)..end) {
        let after_last = position.checked_sub(spec.frames * hop).map_or(0.0, endless_at);
        let envelope = endless_at(position) - after_last;
        assert!(
            envelope >= SMALLEST_ENVELOPE || envelope.is_nan(),
            "istft: the squared windows add up to {envelope:e} at sample {}, so it cannot be \
             restored; use center(true), a shorter hop_length or length, or a window without zeros",
            position - spec.pad
        );
    }
}
