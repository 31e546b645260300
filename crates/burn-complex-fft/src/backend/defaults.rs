//! Backends whose buffers are out of reach, so that they take the portable path.

use super::FftBackend;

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
