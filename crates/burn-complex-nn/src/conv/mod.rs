//! Convolutions and their transposes. Each is one of Burn's real ones over twice the channels.

mod conv1d;
mod conv2d;
mod geometry;
mod stacked;
mod transpose1d;
mod transpose2d;

pub use conv1d::{ComplexConv1d, ComplexConv1dConfig};
pub use conv2d::{ComplexConv2d, ComplexConv2dConfig};
pub use transpose1d::{ComplexConvTranspose1d, ComplexConvTranspose1dConfig};
pub use transpose2d::{ComplexConvTranspose2d, ComplexConvTranspose2dConfig};
