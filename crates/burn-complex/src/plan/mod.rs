//! Plain data and the rules that choose how an op runs. Nothing here knows Burn or CubeCL.
#![cfg_attr(
    not(feature = "cubecl"),
    allow(dead_code, reason = "each native body reads its own share of a plan")
)]

pub(crate) mod axes;
#[cfg(feature = "std")]
pub mod calibration;
pub(crate) mod contraction;
pub(crate) mod convolution;
pub(crate) mod copy;
#[cfg(feature = "std")]
pub(crate) mod cost;
#[cfg(feature = "linalg")]
pub(crate) mod equation;
pub(crate) mod filter;
pub(crate) mod fused;
#[cfg(feature = "cubecl")]
pub(crate) mod indexed;
pub(crate) mod lattice;
pub(crate) mod limits;
#[cfg(feature = "linalg")]
pub(crate) mod linalg;
#[cfg(feature = "std")]
pub(crate) mod method;
pub(crate) mod product;
pub(crate) mod recurrent;
pub(crate) mod scan;
pub(crate) mod storage;
pub(crate) mod strides;
#[cfg(feature = "linalg")]
pub(crate) mod teams;
pub(crate) mod tile;
pub(crate) mod windows;
