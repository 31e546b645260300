//! Which bodies a backend runs, and how an unlisted backend gets the native ones.

use burn_backend::Backend;

use crate::contract::{Path, route};
use crate::ops::product::Product;

/// How `B` runs products, convolutions and the layers made of them.
///
/// Flex, NdArray, wgpu, CUDA and ROCm take a native path once this crate has their feature, with or
/// without Fusion and Autodiff.
///
/// ```
/// # use burn::backend::{Autodiff, Flex};
/// use burn_complex::backend::{Path, path};
///
/// assert_eq!(path::<Autodiff<Flex>>(), Path::Cpu);
/// ```
pub fn path<B: Backend>() -> Path {
    route::find::<B, Product>().map_or(Path::Portable, |route| route.path)
}

/// Gives `B` and `Autodiff<B>` the native path, for the rest of the process. Only a backend that
/// this crate's features do not name needs it: another CubeCL runtime, or unusual element types.
///
/// ```
/// # use burn::backend::{Autodiff, Flex};
/// use burn_complex::backend::{Path, path, register};
///
/// type Twice = Autodiff<Autodiff<Flex>>;
/// assert_eq!(path::<Twice>(), Path::Portable);
/// register::<Twice>();
/// assert_eq!(path::<Twice>(), Path::Cpu);
/// ```
#[cfg(feature = "std")]
pub fn register<B: super::InterleavedOps>() {
    #[cfg(feature = "autodiff")]
    crate::ops::register::<burn_autodiff::Autodiff<B>>();
    #[cfg(not(feature = "autodiff"))]
    crate::ops::register::<B>();
}
