//! Activations: functions, as in `burn::tensor::activation`, and the two modules that have parameters.

mod functions;
mod mod_relu;
mod prelu;
mod real;

pub use functions::{cardioid, crelu, per_part, sigmoid, zrelu};
pub use mod_relu::{ModReLU, ModReLUConfig};
pub use prelu::{ComplexPReLU, ComplexPReLUConfig};
pub use real::{bias_gelu, real_tanh};
