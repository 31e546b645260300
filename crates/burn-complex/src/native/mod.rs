//! [`InterleavedOps`](crate::backend::InterleavedOps) for Burn's backends.

#[cfg(feature = "autodiff")]
mod autodiff;
#[cfg(any(feature = "cubecl", feature = "flex", feature = "ndarray"))]
mod axes;
#[cfg(feature = "cubecl")]
pub(crate) mod cube;
#[cfg(feature = "cubecl")]
pub(crate) mod fusion;
#[cfg(any(feature = "flex", feature = "ndarray"))]
pub(crate) mod host;
