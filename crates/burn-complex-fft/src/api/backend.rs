//! The backends that run transforms.

use burn_backend::AutodiffBackend;
use burn_complex::backend::InterleavedOps;
#[cfg(feature = "cubecl")]
use burn_cubecl::{BoolElement, CubeBackend, CubeRuntime, FloatElement, IntElement};

/// Says at compile time that a backend runs Fourier transforms.
///
/// It is implemented for each backend that this crate has a feature for. For any other, empty `impl`s of this
/// trait and of `InterleavedOps` give transforms made of ordinary tensor ops.
///
/// ```
/// # use burn::prelude::*;
/// # use burn_complex::prelude::*;
/// # use burn_complex_fft::prelude::*;
/// fn spectrum<B: FftBackend>(signal: Tensor<B, 2>) -> Tensor<B, 2, Complex> {
///     rfft(signal, -1)
/// }
/// ```
pub trait FftBackend: InterleavedOps {}

/// The bound for training code: `valid()` and Burn's `Learner` need transforms on the inner
/// backend too.
pub trait AutodiffFftBackend: FftBackend + AutodiffBackend<InnerBackend: FftBackend> {}

impl<B: FftBackend + AutodiffBackend<InnerBackend: FftBackend>> AutodiffFftBackend for B {}

#[cfg(feature = "autodiff")]
impl<B: FftBackend, C> FftBackend for burn_autodiff::Autodiff<B, C> where Self: InterleavedOps {}

#[cfg(feature = "cubecl")]
impl<B: FftBackend + burn_fusion::FusionBackend> FftBackend for burn_fusion::Fusion<B> {}

#[cfg(feature = "cubecl")]
impl<R: CubeRuntime, F: FloatElement, I: IntElement, BT: BoolElement> FftBackend
    for CubeBackend<R, F, I, BT>
{
}

#[cfg(feature = "flex")]
impl FftBackend for burn_flex::Flex {}

#[cfg(feature = "ndarray")]
impl<E, I, Q> FftBackend for burn_ndarray::NdArray<E, I, Q>
where
    Self: InterleavedOps,
    burn_ndarray::NdArrayTensor:
        From<burn_ndarray::SharedArray<E>> + From<burn_ndarray::SharedArray<I>>,
{
}

#[cfg(feature = "candle")]
#[allow(deprecated)]
impl<F: burn_candle::FloatCandleElement, I: burn_candle::IntCandleElement> FftBackend
    for burn_candle::Candle<F, I>
{
}

#[cfg(feature = "dispatch")]
impl FftBackend for burn_dispatch::Dispatch {}

/// `Router` and `RemoteBackend` are both aliases of this.
#[cfg(feature = "router")]
impl<R: burn_router::RunnerChannel> FftBackend for burn_router::BackendRouter<R> {}
