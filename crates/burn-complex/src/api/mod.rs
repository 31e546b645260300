//! The public API: each function checks its arguments and runs ops.

pub mod backend;
#[cfg(feature = "io")]
pub mod io;
#[cfg(feature = "linalg")]
pub mod linalg;
pub mod storage;

pub(crate) mod assert;
#[cfg(all(feature = "autodiff", feature = "std"))]
pub(crate) mod derivatives;
pub(crate) mod element;
pub(crate) mod gradient;
pub(crate) mod kind;
pub(crate) mod layout;
pub(crate) mod markers;
pub(crate) mod param;
mod primitives;
pub(crate) mod recurrence;
pub(crate) mod scalar;
pub(crate) mod tensor;
