//! Mel filter banks and spectrograms.

use std::f64::consts::LN_10;

use burn::tensor::{DType, Tensor, TensorCreationOptions, TensorData};
use burn_backend::Backend;
use burn_complex::backend::{Format, Path};
use burn_complex::contract::dtype::{wider, working_dtype};
use burn_complex::contract::expect_room;
use burn_complex::ops::banded::Banded;
use burn_complex::ops::fused::{Arithmetic, Z, map};
use burn_complex::storage::{loaded_real, stored_real};

use super::runner::{check_len, through_backend};
use super::short_time::analyze_by;
use super::stft::by_bin;
use super::{MelScale, StftOptions, Window};
use crate::FftBackend;
use crate::formula::bands::{Exact, Filters};
use crate::ops::Fourier;

/// With more mels than this, nearly all triangles fall between bins, and only waste memory.
const MOST_MELS: usize = 1 << 16;

/// The filters of a mel spectrogram, with torchaudio's defaults.
///
/// ```
/// # use burn_complex_fft::prelude::*;
/// let as_librosa = MelOptions::new(22_050, 128).scale(MelScale::Slaney).equal_areas(true);
/// let logarithms = MelOptions::new(16_000, 80).log(1e-10);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MelOptions {
    sample_rate: usize,
    n_mels: usize,
    f_min: f64,
    f_max: f64,
    scale: MelScale,
    equal_areas: bool,
    power: f64,
    log_floor: Option<f64>,
}

impl MelOptions {
    /// `n_mels` triangles, for a signal of `sample_rate` hertz.
    pub fn new(sample_rate: usize, n_mels: usize) -> Self {
        let f_max = sample_rate as f64 / 2.0;
        Self {
            sample_rate,
            n_mels,
            f_min: 0.0,
            f_max,
            scale: MelScale::default(),
            equal_areas: false,
            power: 2.0,
            log_floor: None,
        }
    }

    /// Where the first triangle starts, in hertz. Default: 0.
    pub fn f_min(self, f_min: f64) -> Self {
        Self { f_min, ..self }
    }

    /// Where the last triangle ends, in hertz. Default: half the sample rate.
    pub fn f_max(self, f_max: f64) -> Self {
        Self { f_max, ..self }
    }

    /// The scale on which the triangles are evenly spaced. Default: HTK's.
    pub fn scale(self, scale: MelScale) -> Self {
        Self { scale, ..self }
    }

    /// Whether the triangles have equal areas, as with `norm="slaney"`. By default they have equal heights.
    pub fn equal_areas(self, equal_areas: bool) -> Self {
        Self { equal_areas, ..self }
    }

    /// The power of the magnitudes that are filtered. Default: 2.
    pub fn power(self, power: f64) -> Self {
        Self { power, ..self }
    }

    /// Returns natural logarithms of the levels, clamped first to `floor`. This is `clamp_min(floor).log()`
    /// inside the filters' kernel, which on a GPU is several times as fast as those two ops.
    pub fn log(self, floor: f64) -> Self {
        Self { log_floor: Some(floor), ..self }
    }

    fn filters(&self, name: &str, n_fft: usize) -> Filters {
        let Self { sample_rate, n_mels: mels, f_min, f_max, scale, equal_areas, power, .. } = *self;
        check_len(name, "n_fft", n_fft);
        assert!(
            (1..=MOST_MELS).contains(&mels),
            "{name}: n_mels must be from 1 to {MOST_MELS}, got {mels}; 128 is usual"
        );
        assert!(sample_rate >= 2, "{name}: sample_rate must be at least 2, got {sample_rate}");
        assert!(
            0.0 <= f_min && f_min < f_max && f_max.is_finite(),
            "{name}: f_min = {f_min} and f_max = {f_max} must rise from 0, and be finite"
        );
        assert!(
            power > 0.0 && power.is_finite(),
            "{name}: power must be positive and finite, got {power}"
        );
        if let Some(floor) = self.log_floor {
            assert!(
                floor > 0.0 && (floor as f32).is_normal(),
                "{name}: the logarithm's floor must be a positive f32, such as 1e-10; got {floor}"
            );
        }
        let (bins, range) = (n_fft / 2 + 1, [f_min, f_max].map(Exact::new));
        Filters::Mel {
            mels,
            bins,
            spacing: Exact::new(sample_rate as f64 / n_fft as f64),
            range,
            scale,
            has_equal_areas: equal_areas,
        }
    }
}

/// The weights of [`mel_spectrogram`] as `[n_fft / 2 + 1, n_mels]`: torchaudio's `melscale_fbanks`. As in
/// torchaudio, a triangle that falls between two bins is all zeros. As in librosa, bin `k` is at
/// `k·sample_rate / n_fft` hertz, even if `sample_rate` or `n_fft` is odd.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let bank = mel_filter_bank::<Flex>(400, MelOptions::new(16_000, 80), &Default::default());
/// assert_eq!(bank.dims(), [201, 80]);
/// ```
pub fn mel_filter_bank<B: Backend>(
    n_fft: usize,
    mel: MelOptions,
    options: impl Into<TensorCreationOptions<B>>,
) -> Tensor<B, 2> {
    const NAME: &str = "mel_filter_bank";
    let (filters, shape) = (mel.filters(NAME, n_fft), [n_fft / 2 + 1, mel.n_mels]);
    expect_room(Path::Cpu, NAME, &shape, Format::Real, DType::F64);
    let mut weights = vec![0.0; shape[0] * shape[1]];
    for (column, row) in filters.bands().rows.iter().enumerate() {
        (row.start as usize..)
            .zip(&row.weights)
            .for_each(|(bin, &weight)| weights[bin * shape[1] + column] = weight);
    }
    Tensor::from_data(TensorData::new(weights, shape), options)
}

/// A [`spectrogram`](crate::spectrogram) through mel filters, from `[.., samples]` to
/// `[.., n_mels, frames]`. The filters are one kernel, which reads only the bins under each triangle.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let device = Default::default();
/// let (audio, window) = (Tensor::<Flex, 2>::zeros([2, 16_000], &device), Window::hann(512, true, &device));
/// let mels: Tensor<_, 3> = mel_spectrogram(audio, &window, StftOptions::new(512), MelOptions::new(16_000, 64));
/// assert_eq!(mels.dims(), [2, 64, 126]);
/// ```
///
/// # Panics
/// As [`stft`](crate::stft) does, and if the spectrum is two-sided or the filters' range is empty.
pub fn mel_spectrogram<B: FftBackend, const D: usize, const D2: usize>(
    signal: Tensor<B, D>,
    window: impl Into<Window<B>>,
    options: StftOptions,
    mel: MelOptions,
) -> Tensor<B, D2> {
    let window = window.into();
    let dtype = wider(signal.dtype(), window.tensor().dtype());
    by_bin(frames_of_mels::<B, D, D2>("mel_spectrogram", signal, &window, options, mel)).cast(dtype)
}

/// The mel spectrogram in its memory order, `[.., frames, n_mels]`, and in at least f32.
fn frames_of_mels<B: FftBackend, const D: usize, const D2: usize>(
    name: &'static str,
    signal: Tensor<B, D>,
    window: &Window<B>,
    options: StftOptions,
    mel: MelOptions,
) -> Tensor<B, D2> {
    assert!(
        options.onesided != Some(false),
        "{name}: the filters need a one-sided spectrum; leave out onesided(false)"
    );
    let (filters, dtype) = (mel.filters(name, options.n_fft), working_dtype(signal.dtype()));
    let op = |spec| Fourier::Power(spec, mel.power);
    let levels: Tensor<B, D2> =
        analyze_by(through_backend::<B>, name, op, signal.cast(dtype), window, &options);
    loaded_real(
        Banded { name, bands: filters.bands(), len: mel.n_mels, log_floor: mel.log_floor }
            .apply::<B>(stored_real(levels.transpose())),
    )
}

/// Whisper's input features, from `[batch, samples]` at 16 kHz to `[batch, n_mels, samples / 160]`. Its
/// models take 80 or 128 mels, and clips padded to 30 seconds. Each clip is floored 80 dB below its own peak.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let silence = whisper_log_mel(Tensor::<Flex, 2>::zeros([1, 16_000], &Default::default()), 80);
/// assert_eq!(silence.dims(), [1, 80, 100]);
/// assert!((silence.max().into_scalar() + 1.5).abs() < 1e-6);
/// ```
pub fn whisper_log_mel<B: FftBackend>(audio: Tensor<B, 2>, n_mels: usize) -> Tensor<B, 3> {
    const NAME: &str = "whisper_log_mel";
    let ([batch, samples], device, dtype) = (audio.dims(), audio.device(), audio.dtype());
    let (window, options) = (
        Window::hann(400, true, (&device, working_dtype(dtype))),
        StftOptions::new(400).hop_length(160),
    );
    let mel = MelOptions::new(16_000, n_mels).scale(MelScale::Slaney).equal_areas(true);
    let levels: Tensor<B, 3> = frames_of_mels(NAME, audio, &window, options, mel);
    if batch == 0 {
        return Tensor::empty([0, n_mels, samples / 160], (&device, dtype));
    }
    let levels = levels.narrow(1, 0, samples / 160);
    let peak = levels.clone().max_dim(2).max_dim(1);
    let features =
        map::<B, 2>(NAME, [levels, peak].map(stored_real), Format::Real, |[level, peak]| {
            let floor = peak.re.times(1e-8).at_least(peak.re.constant(1e-10));
            Z::from_real(level.re.at_least(floor).log().times(0.25 / LN_10).plus(1.0))
        });
    by_bin(loaded_real::<B, 3>(features)).cast(dtype)
}
