//! Activations: functions, as in `burn::tensor::activation`, and the two modules that have parameters.

mod functions;
mod mod_relu;
mod prelu;

pub use functions::{cardioid, crelu, per_part, zrelu};
pub use mod_relu::{ModReLU, ModReLUConfig};
pub use prelu::{ComplexPReLU, ComplexPReLUConfig};
