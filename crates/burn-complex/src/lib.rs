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

pub mod backend;
#[cfg(feature = "io")]
pub mod io;

mod assert;
mod dtype;
mod element;
mod formula;
mod gradient;
mod kind;
mod layout;
mod native;
mod ops;
mod param;
mod real;
mod scalar;
mod tensor;

pub use assert::assert_close;
pub use element::ComplexElem;
pub use gradient::ComplexAutodiffExt;
pub use kind::Complex;
pub use layout::{Interleaved, Layout, Split};
pub use num_complex;
pub use param::ComplexParam;
pub use scalar::{ComplexScalar, I};
pub use tensor::ComplexTensorExt;

/// What a program needs beside `burn::prelude`.
pub mod prelude {
    pub use crate::backend::InterleavedOps;
    pub use crate::{
        Complex, ComplexAutodiffExt, ComplexParam, ComplexScalar, ComplexTensorExt, I, Interleaved,
        Layout, Split,
    };
    pub use num_complex::{Complex32, Complex64, c32, c64};
}

/// Shared with the sibling crates, and not part of the public API.
#[doc(hidden)]
pub mod __private {
    pub use crate::backend::storage::zero_storage;
    pub use crate::dtype::{cast, has_dtype, wider};
    #[cfg(any(feature = "flex", feature = "ndarray"))]
    pub use crate::native::{
        axes::{Axis, merged_axes},
        host::fill::{TASK_LEN, fill_runs, run_lens},
        host::{HostBackend, HostFloat, HostView},
    };
    #[cfg(feature = "cubecl")]
    pub use crate::native::{
        cube::{allocate, start_if_large, with_whole_pairs},
        fusion::custom_op,
    };
    pub use crate::ops::elementwise::multiply;
    pub use crate::real::{reshape, zeros};
}
