//! The CubeCL kernels, which know nothing of Burn's tensors. `launch` starts the transform, and
//! `overlap_launch` the kernels around a short-time one.

mod blueprint;
mod codelet;
mod complex;
mod exchange;
mod first_stage;
mod grid;
mod last_stage;
pub(crate) mod launch;
mod load;
mod overlap;
mod overlap_launch;
mod rader;
mod runs;
mod shared;
mod staging;
mod stockham;
mod store;
mod transform;

use burn_complex::contract::cube::{self, Revision};

/// An argument of every kernel: see [`cube::REVISION`].
const REVISION: Revision = cube::REVISION.with(env!("SOURCES_HASH"));
