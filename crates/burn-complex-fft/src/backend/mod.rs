//! For backend authors: the few operations that every public transform reduces to.

#[cfg(feature = "autodiff")]
mod autodiff;
mod convolve;
#[cfg(feature = "cubecl")]
mod cube;
#[cfg(any(feature = "candle", feature = "dispatch", feature = "router"))]
mod defaults;
#[cfg(feature = "cubecl")]
mod fusion;
#[cfg(any(feature = "flex", feature = "ndarray"))]
mod host;

use burn_backend::tensor::{Device, FloatTensor};
use burn_backend::{AutodiffBackend, DType};
use burn_complex::backend::{InterleavedOps, Storage};

pub use crate::spec::{
    AxisTransform, Convolution, Demand, Direction, ShortTime, Symmetry, Transform,
};

use crate::composed::{framing, transform};

/// A backend that can run Fourier transforms.
///
/// Every method has a default made of ordinary tensor ops, so an empty `impl` is enough. Arguments
/// arrive validated: no tensor is empty, and all are f32 or all f64.
pub trait FftBackend: InterleavedOps {
    /// Transforms along each axis of `spec` in turn: complex to complex, real to complex, or
    /// complex to real.
    fn fft_transform(
        input: Storage<FloatTensor<Self>>,
        spec: &Transform,
    ) -> Storage<FloatTensor<Self>> {
        transform::transform::<Self>(input, spec)
    }

    /// Frames, windows and transforms `[.., samples]` into `[.., bins, frames]`.
    fn fft_analyze(
        signal: Storage<FloatTensor<Self>>,
        window: FloatTensor<Self>,
        spec: &ShortTime,
    ) -> Storage<FloatTensor<Self>> {
        framing::analyze::<Self>(signal, window, spec, Self::fft_transform)
    }

    /// Transforms, windows and overlap-adds `[.., bins, frames]` into `[.., samples]`.
    fn fft_synthesize(
        spectrum: Storage<FloatTensor<Self>>,
        window: FloatTensor<Self>,
        spec: &ShortTime,
    ) -> Storage<FloatTensor<Self>> {
        framing::synthesize::<Self>(spectrum, window, spec, Self::fft_transform)
    }

    /// Convolves two real tensors, or two complex ones of one format, into that format.
    fn fft_convolve(
        signal: Storage<FloatTensor<Self>>,
        filter: Storage<FloatTensor<Self>>,
        spec: &Convolution,
    ) -> Storage<FloatTensor<Self>> {
        convolve::by_transforms::<Self>(signal, filter, spec)
    }

    /// Whether `device` can meet `demand`, or else why not.
    ///
    /// It is asked before any work is queued, so that a refusal reaches the caller's thread.
    #[allow(unused_variables)]
    fn fft_check(device: &Device<Self>, dtype: DType, demand: &Demand) -> Result<(), String> {
        Ok(())
    }
}

/// The bound for training code: `valid()` and Burn's `Learner` need transforms on the inner
/// backend too.
pub trait AutodiffFftBackend: FftBackend + AutodiffBackend<InnerBackend: FftBackend> {}

impl<B: FftBackend + AutodiffBackend<InnerBackend: FftBackend>> AutodiffFftBackend for B {}
