//! Complex tensors for [Burn](https://burn.dev).
//!
//! [`Complex`] is a tensor kind, like Burn's `Float` and `Int`. `Tensor<B, D, Complex>` works on
//! every backend, with Burn's own methods and operators, and [`ComplexTensorExt`] adds what only
//! complex numbers have. Values and gradients follow PyTorch.
//!
//! ```
//! use burn::backend::{Autodiff, Flex};
//! use burn::prelude::*;
//! use burn_complex::prelude::*;
//!
//! let device = Default::default();
//! let z = Tensor::<Autodiff<Flex>, 1, Complex>::from_complex(&[c32(3.0, 4.0)], [1], &device)
//!     .require_grad();
//! let grads = (z.clone() * I).magnitude_squared().sum().backward();
//!
//! // The gradient of a real loss is ∂L/∂re + i·∂L/∂im.
//! assert_eq!(z.grad(&grads).unwrap().to_complex_vec::<f32>(), [c32(6.0, 8.0)]);
//! ```
#![cfg_attr(not(feature = "std"), no_std)]

extern crate alloc;

#[doc(hidden)]
pub mod contract;
#[doc(hidden)]
pub mod ops;

mod api;
#[cfg(feature = "std")]
mod cache;
#[cfg(any(feature = "flex", feature = "ndarray"))]
mod cpu;
mod formula;
#[cfg(feature = "cubecl")]
mod kernel;
mod plan;

pub use api::assert::assert_close;
pub use api::backend;
#[cfg(all(feature = "autodiff", feature = "std"))]
pub use api::derivatives::{Derivatives, Nested};
pub use api::element::ComplexElem;
pub use api::gradient::ComplexAutodiffExt;
#[cfg(feature = "io")]
pub use api::io;
pub use api::kind::Complex;
pub use api::layout::Layout;
#[cfg(feature = "linalg")]
pub use api::linalg;
pub use api::markers::{Interleaved, Split};
pub use api::param::ComplexParam;
pub use api::recurrence::{ScanOptions, linear_recurrence};
pub use api::scalar::{ComplexScalar, I};
#[doc(hidden)]
pub use api::storage;
pub use api::tensor::ComplexTensorExt;
#[cfg(feature = "std")]
pub use burn_replay as replay;
pub use num_complex;
pub use ops::tf32::{allow_tf32, is_tf32_allowed};

/// What a program needs beside `burn::prelude`.
pub mod prelude {
    pub use crate::backend::InterleavedOps;
    pub use crate::{
        Complex, ComplexAutodiffExt, ComplexParam, ComplexScalar, ComplexTensorExt, I, Interleaved,
        Layout, Split,
    };
    pub use num_complex::{Complex32, Complex64, c32, c64};
}
