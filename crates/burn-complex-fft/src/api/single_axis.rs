//! Transforms along one axis.

use burn::tensor::Tensor;
use burn_complex::{Complex, Layout};

use super::request::{FFT, HFFT, IFFT, IHFFT, IRFFT, RFFT, run};
use super::runner::through_backend;
use super::{FftOptions, Signal};
use crate::FftBackend;

/// The discrete Fourier transform of a real or complex tensor, `X[k] = Σ x[j]·exp(−2πi·jk/n)`.
///
/// This and its relatives take any length, and panic if the axis is out of range, if `n` is zero or
/// past [`MAX_FFT_LEN`](crate::MAX_FFT_LEN), or if the device cannot hold the result.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let spectrum = fft(Tensor::<Flex, 1>::from([0.0, 1.0, 0.0, 0.0]), 0);
/// assert_eq!(spectrum.to_complex_vec::<f32>()[1], c32(0.0, -1.0));
/// ```
pub fn fft<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftOptions>,
) -> Tensor<B, D, Complex<K::Layout>> {
    run(through_backend::<B>, "fft", FFT, input, options.into().into())
}

/// [`fft`] of a real tensor, with the result in layout `L`.
pub fn fft_as<L: Layout<B>, B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftOptions>,
) -> Tensor<B, D, Complex<L>> {
    run(through_backend::<B>, "fft", FFT, input, options.into().into())
}

/// The inverse of [`fft`].
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let z = Tensor::<Flex, 2, Complex>::random_normal([3, 97], 1.0, &Default::default());
/// assert_close(&ifft(fft(z.clone(), -1), -1), &z, 1e-5);
/// ```
pub fn ifft<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftOptions>,
) -> Tensor<B, D, Complex<K::Layout>> {
    run(through_backend::<B>, "ifft", IFFT, input, options.into().into())
}

/// [`ifft`] of a real tensor, with the result in layout `L`.
pub fn ifft_as<L: Layout<B>, B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftOptions>,
) -> Tensor<B, D, Complex<L>> {
    run(through_backend::<B>, "ifft", IFFT, input, options.into().into())
}

/// The first `n / 2 + 1` bins of the [`fft`] of a real tensor; the rest are their conjugates.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let spectrum = rfft(Tensor::<Flex, 1>::from([1.0, 2.0, 3.0, 4.0]), 0);
/// assert_eq!(spectrum.to_complex_vec::<f32>(), [c32(10.0, 0.0), c32(-2.0, 2.0), c32(-2.0, 0.0)]);
/// ```
pub fn rfft<B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftOptions>,
) -> Tensor<B, D, Complex> {
    run(through_backend::<B>, "rfft", RFFT, input, options.into().into())
}

/// [`rfft`] of a real tensor, with the result in layout `L`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let signal = Tensor::<Flex, 1>::from([1.0, 2.0, 3.0]);
/// let spectrum = rfft_as::<Interleaved, _, _>(signal, 0);
/// ```
pub fn rfft_as<L: Layout<B>, B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftOptions>,
) -> Tensor<B, D, Complex<L>> {
    run(through_backend::<B>, "rfft", RFFT, input, options.into().into())
}

/// The inverse of [`rfft`]. Here `n` is the length of the output, by default `2·(bins − 1)`, so a
/// signal of odd length needs it set. Imaginary parts that no real signal could have are ignored.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let signal = Tensor::<Flex, 1>::from([1.0, 2.0, 3.0]);
/// let restored = irfft(rfft(signal.clone(), 0), FftOptions::dim(0).n(3));
/// assert!(restored.all_close(signal, None, None));
/// ```
pub fn irfft<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftOptions>,
) -> Tensor<B, D> {
    run(through_backend::<B>, "irfft", IRFFT, input, options.into().into())
}

/// The real [`fft`] of a Hermitian signal, given its first half. `n` is as for [`irfft`].
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let spectrum = hfft(Tensor::<Flex, 1>::from([1.0, 2.0, 3.0]), 0);
/// assert_eq!(spectrum.into_data().to_vec::<f32>().unwrap(), [8.0, -2.0, 0.0, -2.0]);
/// ```
pub fn hfft<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftOptions>,
) -> Tensor<B, D> {
    run(through_backend::<B>, "hfft", HFFT, input, options.into().into())
}

/// The inverse of [`hfft`].
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let half = ihfft(Tensor::<Flex, 1>::from([8.0, -2.0, 0.0, -2.0]), 0);
/// assert_eq!(half.real().into_data().to_vec::<f32>().unwrap(), [1.0, 2.0, 3.0]);
/// ```
pub fn ihfft<B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftOptions>,
) -> Tensor<B, D, Complex> {
    run(through_backend::<B>, "ihfft", IHFFT, input, options.into().into())
}

/// [`ihfft`] of a real tensor, with the result in layout `L`.
pub fn ihfft_as<L: Layout<B>, B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftOptions>,
) -> Tensor<B, D, Complex<L>> {
    run(through_backend::<B>, "ihfft", IHFFT, input, options.into().into())
}
