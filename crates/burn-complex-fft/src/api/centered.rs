//! Transforms whose origin and zero frequency lie in the middle of each axis, as is usual in imaging.

use burn::tensor::Tensor;
use burn_complex::Complex;

use super::request::{FFT, IFFT, Kind, axes, execute};
use super::runner::through_backend;
use super::{FftnOptions, Signal};
use crate::FftBackend;

fn centered<B: FftBackend, const D: usize, K: Signal<B>>(
    name: &str,
    kind: Kind,
    mut input: Tensor<B, D, K>,
    options: FftnOptions,
) -> Tensor<B, D, Complex<K::Layout>> {
    let mut axes = axes(name, kind, &input.shape(), options);
    for axis in &mut axes {
        let len = input.dims()[axis.dim];
        if len > axis.n && !input.dims().contains(&0) {
            input = input.narrow(axis.dim, len / 2 - axis.n / 2, axis.n);
        }
        axis.negative = [len.min(axis.n) / 2, axis.n / 2];
    }
    execute(through_backend::<B>, name, input, axes)
}

/// `fftshift(fftn(ifftshift(input)))` along the same axes. A GPU shifts as it loads and stores, at no cost.
/// With `s`, the input is cropped or padded about its middle.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// # use burn_complex::prelude::*;
/// let point = Tensor::<Flex, 1>::from([0.0, 0.0, 1.0, 0.0]);
/// assert_eq!(centered_fftn(point, [0]).to_complex_vec::<f32>(), [c32(1.0, 0.0); 4]);
/// ```
pub fn centered_fftn<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<K::Layout>> {
    centered("centered_fftn", FFT, input, options.into())
}

/// [`centered_fftn`], by default along the last two axes. With [`FftNorm::Ortho`](crate::FftNorm::Ortho),
/// it is fastMRI's `fft2c`.
pub fn centered_fft2<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<K::Layout>> {
    centered("centered_fft2", FFT, input, options.into().or_last_two())
}

/// The inverse of [`centered_fftn`].
pub fn centered_ifftn<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<K::Layout>> {
    centered("centered_ifftn", IFFT, input, options.into())
}

/// [`centered_ifftn`], by default along the last two axes.
pub fn centered_ifft2<B: FftBackend, const D: usize, K: Signal<B>>(
    input: Tensor<B, D, K>,
    options: impl Into<FftnOptions>,
) -> Tensor<B, D, Complex<K::Layout>> {
    centered("centered_ifft2", IFFT, input, options.into().or_last_two())
}
