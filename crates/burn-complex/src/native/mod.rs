//! [`InterleavedOps`](crate::backend::InterleavedOps) for Burn's backends.

#[cfg(feature = "autodiff")]
mod autodiff;
#[cfg(any(feature = "cubecl", feature = "flex", feature = "ndarray"))]
pub(crate) mod axes;
#[cfg(feature = "cubecl")]
pub(crate) mod cube;
#[cfg(any(feature = "candle", feature = "dispatch", feature = "router"))]
mod defaults;
#[cfg(feature = "cubecl")]
pub(crate) mod fusion;
#[cfg(any(feature = "flex", feature = "ndarray"))]
pub(crate) mod host;

/// CubeCL and Fusion each hold work back until 32 tasks have gathered, which leaves the device idle
/// meanwhile. A result of this many floats is worth starting at once.
#[cfg(feature = "cubecl")]
const LARGE_RESULT: usize = 1 << 21;
