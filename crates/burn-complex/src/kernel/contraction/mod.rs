//! The kernels of matrix products and convolutions.
#![allow(clippy::len_zero, reason = "a `Sequence` has no `is_empty`")]

mod direct;
mod launch;
mod loader;
mod multiply;
mod partials;
mod tiled;
mod view;

pub use launch::{Buffers, Gpu};
