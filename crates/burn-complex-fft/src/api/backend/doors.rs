//! [`FftBackend`](super::FftBackend) for Burn's backends: thin doors to the op.
#![allow(unused_imports, reason = "the features may name no backend")]

use burn_backend::DType;
use burn_backend::tensor::{Device, FloatTensor};
use burn_complex::backend::{NativeBackend, Storage};
use burn_complex::contract::{self, Values, only};

use super::{Convolution, Demand, FftBackend, ShortTime, Transform, through_doors};
use crate::ops::Fourier;

/// The methods, given what runs an op and, for a decorator, the backend whose own doors it wraps.
#[cfg(any(feature = "autodiff", feature = "cubecl", feature = "flex", feature = "ndarray"))]
macro_rules! methods {
    ($run:expr $(, $inner:ty)?) => {
        fn fft_transform(input: Values<Self>, spec: &Transform) -> Values<Self> {
            only($run(&Fourier::Transform(spec.clone()), vec![input] $(, through_doors::<$inner>)?))
        }

        fn fft_analyze(
            signal: Values<Self>,
            window: FloatTensor<Self>,
            spec: &ShortTime,
        ) -> Values<Self> {
            let inputs = vec![signal, Storage::Real(window)];
            only($run(&Fourier::Analysis(*spec), inputs $(, through_doors::<$inner>)?))
        }

        fn fft_synthesize(
            spectrum: Values<Self>,
            window: FloatTensor<Self>,
            spec: &ShortTime,
        ) -> Values<Self> {
            let inputs = vec![spectrum, Storage::Real(window)];
            only($run(&Fourier::Synthesis(*spec), inputs $(, through_doors::<$inner>)?))
        }

        fn fft_convolve(
            signal: Values<Self>,
            filter: Values<Self>,
            spec: &Convolution,
        ) -> Values<Self> {
            let inputs = vec![signal, filter];
            only($run(&Fourier::Convolution(*spec), inputs $(, through_doors::<$inner>)?))
        }

        fn fft_combined(op: &Fourier, inputs: Vec<Values<Self>>) -> Values<Self> {
            only($run(op, inputs $(, through_doors::<$inner>)?))
        }

        $(fn fft_check(device: &Device<Self>, dtype: DType, demand: &Demand) -> Result<(), String> {
            <$inner>::fft_check(device, dtype, demand)
        })?
    };
}

#[cfg(feature = "autodiff")]
impl<B, C> FftBackend for burn_autodiff::Autodiff<B, C>
where
    B: FftBackend,
    C: burn_autodiff::checkpoint::strategy::CheckpointStrategy,
{
    methods!(contract::autodiff::run::<B, C, _>, B);
}

#[cfg(feature = "cubecl")]
impl<B: FftBackend + burn_fusion::FusionBackend> FftBackend for burn_fusion::Fusion<B> {
    methods!(contract::fusion::run::<B, _>, B);
}

#[cfg(feature = "cubecl")]
impl<R, F, I, BT> FftBackend for burn_cubecl::CubeBackend<R, F, I, BT>
where
    R: burn_cubecl::CubeRuntime,
    F: burn_cubecl::FloatElement,
    I: burn_cubecl::IntElement,
    BT: burn_cubecl::BoolElement,
{
    methods!(<Self as NativeBackend>::run);

    fn fft_check(device: &R::Device, dtype: DType, demand: &Demand) -> Result<(), String> {
        crate::ops::cube::check::<R>(device, dtype, demand)
    }
}

#[cfg(feature = "flex")]
impl FftBackend for burn_flex::Flex {
    methods!(<Self as NativeBackend>::run);
}

#[cfg(feature = "ndarray")]
impl<E, I, Q> FftBackend for burn_ndarray::NdArray<E, I, Q>
where
    E: burn_ndarray::FloatNdArrayElement,
    I: burn_ndarray::IntNdArrayElement,
    Q: burn_ndarray::QuantElement,
    burn_ndarray::NdArrayTensor:
        From<burn_ndarray::SharedArray<E>> + From<burn_ndarray::SharedArray<I>>,
{
    methods!(<Self as NativeBackend>::run);
}

// The buffers of the remaining backends are out of reach, so they keep the portable bodies.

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
