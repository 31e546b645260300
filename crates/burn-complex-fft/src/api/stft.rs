//! The short-time Fourier transform and its inverse.

use burn::tensor::Tensor;
use burn_complex::ops::sum::packed;
use burn_complex::storage::{loaded_real, stored_real};
use burn_complex::{Complex, Layout};

use super::runner::through_backend;
use super::short_time::{analyze, analyze_by, synthesize};
use super::{Signal, StftOptions, Window};
use crate::FftBackend;
use crate::ops::Fourier;

/// The short-time Fourier transform, from real or complex `[.., samples]` to `[.., bins, frames]`.
///
/// As in PyTorch, the bins of one frame are adjacent in memory.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_fft::prelude::*;
/// let device = Default::default();
/// let audio = Tensor::<Flex, 2>::zeros([2, 16_000], &device);
/// let window = hann_window(400, true, &device);
/// let spectrum: Tensor<_, 3, Complex> = stft(audio, window, StftOptions::new(400).hop_length(160));
/// assert_eq!(spectrum.dims(), [2, 201, 101]);
/// ```
///
/// # Panics
/// If `D2` is not `D + 1`, the hop is zero, the window is longer than `n_fft`, the signal is too
/// short for one frame or for its padding, or a complex signal is to be one-sided.
pub fn stft<B: FftBackend, const D: usize, const D2: usize, K: Signal<B>>(
    signal: Tensor<B, D, K>,
    window: impl Into<Window<B>>,
    options: StftOptions,
) -> Tensor<B, D2, Complex<K::Layout>> {
    analyze(through_backend::<B>, signal, &window.into(), &options)
}

/// [`stft`] of a real tensor, with the result in layout `L`.
pub fn stft_as<L: Layout<B>, B: FftBackend, const D: usize, const D2: usize>(
    signal: Tensor<B, D>,
    window: impl Into<Window<B>>,
    options: StftOptions,
) -> Tensor<B, D2, Complex<L>> {
    analyze(through_backend::<B>, signal, &window.into(), &options)
}

/// The magnitudes of [`stft`] raised to `power`: 1 for a magnitude spectrogram, and 2 for a power
/// spectrogram. The complex values are never written out or kept. A bin that is zero gets a zero gradient.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let device = Default::default();
/// let steady = Tensor::<Flex, 1>::ones([32], &device);
/// let levels: Tensor<_, 2> = spectrogram(steady, hann_window(8, true, &device), StftOptions::new(8), 2.0);
/// assert_eq!(levels.dims(), [5, 17]);
/// assert!((levels.max().into_scalar() - 16.0).abs() < 1e-4);
/// ```
///
/// # Panics
/// As [`stft`] does, and unless `power` is positive and finite.
pub fn spectrogram<B: FftBackend, const D: usize, const D2: usize, K: Signal<B>>(
    signal: Tensor<B, D, K>,
    window: impl Into<Window<B>>,
    options: StftOptions,
    power: f64,
) -> Tensor<B, D2> {
    assert!(
        power > 0.0 && power.is_finite(),
        "spectrogram: power must be positive and finite, got {power}; `stft` gives the complex values"
    );
    by_bin(levels_by_frame(signal, &window.into(), options, power))
}

/// [`spectrogram`] as `[.., frames, bins]`, which is the order in which its kernel writes.
pub fn levels_by_frame<B: FftBackend, const D: usize, const D2: usize, K: Signal<B>>(
    signal: Tensor<B, D, K>,
    window: &Window<B>,
    options: StftOptions,
    power: f64,
) -> Tensor<B, D2> {
    let op = |spec| Fourier::Power(spec, power);
    let levels: Tensor<B, D2> =
        analyze_by(through_backend::<B>, "spectrogram", op, signal, window, &options);
    levels.transpose()
}

/// Transposes `[.., frames, bins]` into a packed `[.., bins, frames]`: some of Burn's ops misread views.
pub(super) fn by_bin<B: FftBackend, const D: usize>(frames: Tensor<B, D>) -> Tensor<B, D> {
    loaded_real(packed::<B>(stored_real(frames.transpose())))
}

/// The least-squares inverse of [`stft`], from `[.., bins, frames]` to real `[.., samples]`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*, tensor::Distribution};
/// # use burn_complex_fft::prelude::*;
/// let device = Default::default();
/// let signal = Tensor::<Flex, 1>::random([1000], Distribution::Default, &device);
/// let window = Window::new(hann_window(128, true, &device));
/// let options = StftOptions::new(128).length(1000);
///
/// let spectrum: Tensor<_, 2, _> = stft(signal.clone(), &window, options);
/// let restored: Tensor<_, 1> = istft(spectrum, &window, options);
/// assert!(restored.all_close(signal, None, Some(1e-5)));
/// ```
///
/// # Panics
/// If `D2` is not `D − 1`, the number of bins does not fit `n_fft`, or the windows leave a sample uncovered.
/// For example, a Hann window with `center(false)` gives the first sample no weight.
pub fn istft<B: FftBackend, const D: usize, const D2: usize, L: Layout<B>>(
    spectrum: Tensor<B, D, Complex<L>>,
    window: impl Into<Window<B>>,
    options: StftOptions,
) -> Tensor<B, D2> {
    synthesize(through_backend::<B>, spectrum, &window.into(), &options)
}

/// [`istft`] of a two-sided spectrogram to a complex signal: PyTorch's `return_complex=True`.
pub fn istft_complex<B: FftBackend, const D: usize, const D2: usize, L: Layout<B>>(
    spectrum: Tensor<B, D, Complex<L>>,
    window: impl Into<Window<B>>,
    options: StftOptions,
) -> Tensor<B, D2, Complex<L>> {
    synthesize(through_backend::<B>, spectrum, &window.into(), &options)
}
