//! The kernels of every matrix product, convolution and sum.

mod direct;
mod launch;
mod loader;
mod multiply;
mod partials;
mod tiled;
mod view;

pub use launch::{Buffers, Gpu};
