//! Activations: functions, as in `burn::tensor::activation`, and the two modules that have parameters.

mod functions;
mod gelu;
mod mod_relu;
mod prelu;

pub use functions::{cardioid, crelu, per_part, sigmoid, zrelu};
pub use gelu::bias_gelu;
pub use mod_relu::{ModReLU, ModReLUConfig};
pub use prelu::{ComplexPReLU, ComplexPReLUConfig};
