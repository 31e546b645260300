//! Pooling: the average of each window, or its element of greatest magnitude.

mod average;
mod max;
mod moving;
mod window;

pub use average::*;
pub use max::*;
