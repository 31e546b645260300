//! Transforms for any `B: Backend`, made of ordinary tensor ops.
//!
//! Use these when a backend has no [`FftBackend`](crate::FftBackend) impl and you cannot add one.
//! They take the same arguments as their namesakes in the crate's root, stay on the device and are
//! differentiable, but make several passes over memory for each factor of the length.
//!
//! ```
//! # use burn::{backend::Flex, prelude::*};
//! # use burn_complex::prelude::*;
//! fn power_spectrum<B: Backend>(signal: Tensor<B, 1>) -> Tensor<B, 1> {
//!     burn_complex_fft::portable::rfft(signal, 0).magnitude_squared()
//! }
//!
//! let power = power_spectrum(Tensor::<Flex, 1>::from([1.0, 0.0, -1.0, 0.0]));
//! assert_eq!(power.into_data().to_vec::<f32>().unwrap(), [0.0, 4.0, 0.0]);
//! ```

use burn::tensor::Tensor;
use burn_backend::Backend;
use burn_complex::{Complex, Layout};

use super::request::{self, FFT, IFFT, IRFFT, RFFT};
use super::runner::portably;
use super::{FftOptions, Signal, StftOptions, Window, short_time};

/// The portable [`fft`](crate::fft).
pub fn fft<B: Backend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftOptions>,
) -> Tensor<B, D, Complex<K::Layout>> {
    request::run(portably::<B>, "fft", FFT, input, options.into().into())
}

/// The portable [`ifft`](crate::ifft).
pub fn ifft<B: Backend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftOptions>,
) -> Tensor<B, D, Complex<K::Layout>> {
    request::run(portably::<B>, "ifft", IFFT, input, options.into().into())
}

/// The portable [`rfft`](crate::rfft).
pub fn rfft<B: Backend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftOptions>,
) -> Tensor<B, D, Complex> {
    request::run(portably::<B>, "rfft", RFFT, input, options.into().into())
}

/// The portable [`irfft`](crate::irfft).
pub fn irfft<B: Backend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftOptions>,
) -> Tensor<B, D> {
    request::run(portably::<B>, "irfft", IRFFT, input, options.into().into())
}

/// The portable [`stft`](crate::stft).
pub fn stft<B: Backend, const D: usize, const D2: usize, K: Signal<B>>(
    signal: Tensor<B, D, K>,
    window: impl Into<Window<B>>,
    options: StftOptions,
) -> Tensor<B, D2, Complex<K::Layout>> {
    short_time::analyze(portably::<B>, signal, &window.into(), &options)
}

/// The portable [`istft`](crate::istft).
pub fn istft<B: Backend, const D: usize, const D2: usize, L: Layout<B>>(
    spectrum: Tensor<B, D, Complex<L>>,
    window: impl Into<Window<B>>,
    options: StftOptions,
) -> Tensor<B, D2> {
    short_time::synthesize(portably::<B>, spectrum, &window.into(), &options)
}

/// The portable [`istft_complex`](crate::istft_complex).
pub fn istft_complex<B: Backend, const D: usize, const D2: usize, L: Layout<B>>(
    spectrum: Tensor<B, D, Complex<L>>,
    window: impl Into<Window<B>>,
    options: StftOptions,
) -> Tensor<B, D2, Complex<L>> {
    short_time::synthesize(portably::<B>, spectrum, &window.into(), &options)
}
