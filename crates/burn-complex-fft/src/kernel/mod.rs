//! The CubeCL kernels, which work on buffer handles rather than Burn's tensors. `launch` launches the FFT
//! passes, and `overlap_launch` the overlap-add, envelope and margin kernels of short-time transforms.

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
