//! Transforms along several axes.

use burn::tensor::Tensor;
use burn_complex::{Complex, Layout};

use super::request::{FFT, HFFT, IFFT, IHFFT, IRFFT, RFFT, run};
use super::runner::through_backend;
use super::{FftnOptions, Signal};
use crate::FftBackend;

/// [`fft`](crate::fft) along several axes.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let field = Tensor::<Flex, 3>::ones([2, 4, 6], &Default::default());
/// assert_eq!(fftn(field, [1, 2]).to_complex_vec::<f32>()[0], c32(24.0, 0.0));
/// ```
pub fn fftn<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<K::Layout>> {
    run(through_backend::<B>, "fftn", FFT, input, options.into())
}

/// [`fftn`] of a real tensor, with the result in layout `L`.
pub fn fftn_as<L: Layout<B>, B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<L>> {
    run(through_backend::<B>, "fftn", FFT, input, options.into())
}

/// [`fftn`], by default along the last two axes.
pub fn fft2<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<K::Layout>> {
    run(through_backend::<B>, "fft2", FFT, input, options.into().or_last_two())
}

/// [`fft2`] of a real tensor, with the result in layout `L`.
pub fn fft2_as<L: Layout<B>, B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<L>> {
    run(through_backend::<B>, "fft2", FFT, input, options.into().or_last_two())
}

/// The inverse of [`fftn`].
pub fn ifftn<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<K::Layout>> {
    run(through_backend::<B>, "ifftn", IFFT, input, options.into())
}

/// [`ifftn`] of a real tensor, with the result in layout `L`.
pub fn ifftn_as<L: Layout<B>, B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<L>> {
    run(through_backend::<B>, "ifftn", IFFT, input, options.into())
}

/// [`ifftn`], by default along the last two axes.
pub fn ifft2<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<K::Layout>> {
    run(through_backend::<B>, "ifft2", IFFT, input, options.into().or_last_two())
}

/// [`ifft2`] of a real tensor, with the result in layout `L`.
pub fn ifft2_as<L: Layout<B>, B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<L>> {
    run(through_backend::<B>, "ifft2", IFFT, input, options.into().or_last_two())
}

/// [`fftn`] of a real tensor, keeping `n / 2 + 1` bins along the last axis named.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let field = Tensor::<Flex, 3>::ones([2, 4, 6], &Default::default());
/// assert_eq!(rfftn(field, [1, 2]).dims(), [2, 4, 4]);
/// ```
pub fn rfftn<B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex> {
    run(through_backend::<B>, "rfftn", RFFT, input, options.into())
}

/// [`rfftn`] of a real tensor, with the result in layout `L`.
pub fn rfftn_as<L: Layout<B>, B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<L>> {
    run(through_backend::<B>, "rfftn", RFFT, input, options.into())
}

/// [`rfftn`], by default along the last two axes.
pub fn rfft2<B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex> {
    run(through_backend::<B>, "rfft2", RFFT, input, options.into().or_last_two())
}

/// [`rfft2`] of a real tensor, with the result in layout `L`.
pub fn rfft2_as<L: Layout<B>, B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<L>> {
    run(through_backend::<B>, "rfft2", RFFT, input, options.into().or_last_two())
}

/// The inverse of [`rfftn`]. Set `s` if the last axis named had an odd length.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let field = Tensor::<Flex, 3>::ones([2, 4, 6], &Default::default());
/// let restored = irfftn(rfftn(field.clone(), [1, 2]), [1, 2]);
/// assert!(restored.all_close(field, None, None));
/// ```
pub fn irfftn<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D> {
    run(through_backend::<B>, "irfftn", IRFFT, input, options.into())
}

/// [`irfftn`], by default along the last two axes.
pub fn irfft2<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D> {
    run(through_backend::<B>, "irfft2", IRFFT, input, options.into().or_last_two())
}

/// The real [`fftn`] of a Hermitian signal, given its first half along the last axis named.
pub fn hfftn<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D> {
    run(through_backend::<B>, "hfftn", HFFT, input, options.into())
}

/// [`hfftn`], by default along the last two axes.
pub fn hfft2<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D> {
    run(through_backend::<B>, "hfft2", HFFT, input, options.into().or_last_two())
}

/// The inverse of [`hfftn`].
pub fn ihfftn<B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex> {
    run(through_backend::<B>, "ihfftn", IHFFT, input, options.into())
}

/// [`ihfftn`] of a real tensor, with the result in layout `L`.
pub fn ihfftn_as<L: Layout<B>, B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<L>> {
    run(through_backend::<B>, "ihfftn", IHFFT, input, options.into())
}

/// [`ihfftn`], by default along the last two axes.
pub fn ihfft2<B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex> {
    run(through_backend::<B>, "ihfft2", IHFFT, input, options.into().or_last_two())
}

/// [`ihfft2`] of a real tensor, with the result in layout `L`.
pub fn ihfft2_as<L: Layout<B>, B: FftBackend, const D: usize>(
    input: Tensor<B, D>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<L>> {
    run(through_backend::<B>, "ihfft2", IHFFT, input, options.into().or_last_two())
}
