//! The short-time transforms as methods. Stable Rust cannot write the rank `D + 1`, so each rank has an impl.

use burn::tensor::Tensor;
use burn_complex::{Complex, Layout};

use super::{Signal, StftOptions, Window};
use crate::FftBackend;

/// [`stft`](crate::stft) as a method, whose result needs no type annotation.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// # use burn_complex::prelude::*;
/// let device = Default::default();
/// let (audio, window) = (Tensor::<Flex, 2>::zeros([2, 512], &device), Window::hann(64, true, &device));
/// let spectrum = audio.stft(&window, StftOptions::new(64));
/// assert_eq!(spectrum.clone().magnitude().dims(), [2, 33, 33]);
/// assert_eq!(spectrum.istft(&window, StftOptions::new(64)).dims(), [2, 512]);
/// ```
pub trait StftExt<B: FftBackend> {
    /// A complex tensor with one more axis.
    type Spectrum;

    /// See [`stft`](crate::stft).
    fn stft(self, window: impl Into<Window<B>>, options: StftOptions) -> Self::Spectrum;
}

/// [`istft`](crate::istft) as a method, whose result needs no type annotation; see [`StftExt`].
pub trait IstftExt<B: FftBackend> {
    /// A real tensor with one axis fewer.
    type Signal;

    /// See [`istft`](crate::istft).
    fn istft(self, window: impl Into<Window<B>>, options: StftOptions) -> Self::Signal;
}

macro_rules! methods {
    ($($signal:literal $spectrum:literal),*) => {$(
        impl<B: FftBackend, K: Signal<B>> StftExt<B> for Tensor<B, $signal, K> {
            type Spectrum = Tensor<B, $spectrum, Complex<K::Layout>>;

            fn stft(self, window: impl Into<Window<B>>, options: StftOptions) -> Self::Spectrum {
                super::stft(self, window, options)
            }
        }

        impl<B: FftBackend, L: Layout<B>> IstftExt<B> for Tensor<B, $spectrum, Complex<L>> {
            type Signal = Tensor<B, $signal>;

            fn istft(self, window: impl Into<Window<B>>, options: StftOptions) -> Self::Signal {
                super::istft(self, window, options)
            }
        }
    )*};
}

methods!(1 2, 2 3, 3 4, 4 5, 5 6);
