//! The CubeCL kernels. They know nothing of Burn, and `launch` holds every launch.

pub(crate) mod banded;
mod codelet;
mod complex;
mod grid;
pub(crate) mod launch;
mod load;
mod overlap;
mod overlap_launch;
mod rader;
mod staging;
mod stockham;
mod store;
mod transform;
