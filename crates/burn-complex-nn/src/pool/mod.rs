//! Pooling: the average of each window, or its element of greatest magnitude.

mod layers;
mod moving;
mod window;

pub use layers::*;
