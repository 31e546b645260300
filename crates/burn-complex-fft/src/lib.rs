//! Differentiable Fourier transforms of any length for [Burn](https://burn.dev), with the
//! arguments and results of `torch.fft` and `torch.stft`.
//!
//! ```
//! use burn::{backend::Flex, prelude::*};
//! use burn_complex::prelude::*;
//! use burn_complex_fft::prelude::*;
//!
//! fn low_pass<B: FftBackend>(signal: Tensor<B, 2>, bins: usize) -> Tensor<B, 2> {
//!     let n = signal.dims()[1];
//!     irfft(rfft(signal, -1).narrow(1, 0, bins), FftOptions::dim(-1).n(n))
//! }
//!
//! let smooth = low_pass(Tensor::<Flex, 2>::from([[1.0, 2.0, 6.0]]), 1);
//! assert!(smooth.all_close(Tensor::from([[3.0, 3.0, 3.0]]), None, None));
//! ```
//!
//! GPU backends run this crate's CubeCL kernels, Flex and NdArray run its vector code or `rustfft`,
//! and any other backend runs the [`portable`] path. f16 and bf16 tensors are transformed in f32.

mod api;
#[cfg(any(feature = "flex", feature = "ndarray"))]
mod cpu;
mod formula;
#[cfg(feature = "cubecl")]
mod kernel;
mod ops;
#[cfg(feature = "cubecl")]
mod plan;
mod spec;

pub use api::backend::{AutodiffFftBackend, FftBackend};
pub use api::functions::*;
pub use api::portable;
#[doc(hidden)]
pub use api::{levels_by_frame, modes};

/// Every transform, window and option, and the backend traits.
pub mod prelude {
    pub use crate::api::functions::*;
    pub use crate::{AutodiffFftBackend, FftBackend};
}
