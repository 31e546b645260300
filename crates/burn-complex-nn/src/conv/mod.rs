//! Convolutions and their transposes.

mod geometry;
mod plain;
mod transposed;
mod weights;

pub use plain::*;
pub use transposed::*;
