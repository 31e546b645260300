//! Complex-valued layers for [Burn](https://burn.dev).
//!
//! They are ordinary modules with configs and records. They take either layout, ask for nothing
//! but `B: Backend`, and train with Burn's optimisers, which see each complex weight as two reals.
//!
//! ```
//! use burn::{backend::Flex, prelude::*};
//! use burn_complex::prelude::*;
//! use burn_complex_nn::{ComplexLinearConfig, ModReLUConfig};
//!
//! let device = Default::default();
//! let linear = ComplexLinearConfig::new(8, 4).init::<Flex>(&device);
//! let activation = ModReLUConfig::new(4).init(&device);
//!
//! let input = Tensor::<Flex, 2, Complex>::random_normal([3, 8], 1.0, &device);
//! assert_eq!(activation.forward(linear.forward(input)).dims(), [3, 4]);
//! ```
#![cfg_attr(not(feature = "std"), no_std)]

extern crate alloc;

mod batch_norm;
mod conv;
mod initializer;
mod linear;
mod mod_relu;

pub use batch_norm::{ComplexBatchNorm, ComplexBatchNormConfig};
pub use conv::{ComplexConv1d, ComplexConv1dConfig};
pub use initializer::ComplexInitializer;
pub use linear::{ComplexLinear, ComplexLinearConfig};
pub use mod_relu::{ModReLU, ModReLUConfig};
