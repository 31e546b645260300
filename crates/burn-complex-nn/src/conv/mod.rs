//! Convolutions and their transposes.

mod conv1d;
mod conv2d;
mod conv3d;
mod geometry;
mod transpose1d;
mod transpose2d;
mod transpose3d;
mod weights;

pub use conv1d::{ComplexConv1d, ComplexConv1dConfig};
pub use conv2d::{ComplexConv2d, ComplexConv2dConfig};
pub use conv3d::{ComplexConv3d, ComplexConv3dConfig};
pub use transpose1d::{ComplexConvTranspose1d, ComplexConvTranspose1dConfig};
pub use transpose2d::{ComplexConvTranspose2d, ComplexConvTranspose2dConfig};
pub use transpose3d::{ComplexConvTranspose3d, ComplexConvTranspose3dConfig};
