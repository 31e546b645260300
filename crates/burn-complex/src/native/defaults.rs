//! Backends whose buffers are out of reach, so that they keep the portable defaults.

use crate::backend::InterleavedOps;

#[cfg(feature = "candle")]
#[allow(deprecated)]
impl<F: burn_candle::FloatCandleElement, I: burn_candle::IntCandleElement> InterleavedOps
    for burn_candle::Candle<F, I>
{
}

#[cfg(feature = "dispatch")]
impl InterleavedOps for burn_dispatch::Dispatch {}

/// `Router` and `RemoteBackend` are both aliases of this.
#[cfg(feature = "router")]
impl<R: burn_router::RunnerChannel> InterleavedOps for burn_router::BackendRouter<R> {}
