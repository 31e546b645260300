//! Complex-valued layers for [Burn](https://burn.dev).
//!
//! They are ordinary modules with configs and records. They take either layout, and train
//! with Burn's optimisers, which see each complex weight as two reals. Only those that hold a
//! Fourier transform (the `fft` feature) ask for more than `B: Backend`.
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

pub mod activation;
pub mod loss;
pub mod recurrent;

mod adam;
mod clipping;
mod conv;
mod display;
mod dropout;
mod formula;
mod history;
mod initializer;
mod linear;
mod norm;
mod pool;
mod precision;
#[cfg(feature = "store")]
mod pytorch;
mod shape;
#[cfg(feature = "fft")]
mod spectral;
mod state_space;
mod storage;
mod sums;
#[cfg(feature = "std")]
mod trainer;

pub use activation::{ComplexPReLU, ComplexPReLUConfig, ModReLU, ModReLUConfig};
pub use adam::{FusedAdam, FusedAdamConfig};
pub use clipping::clip_grad_norm;
pub use conv::*;
pub use dropout::{ComplexDropout, ComplexDropoutConfig};
pub use history::History;
pub use initializer::ComplexInitializer;
pub use linear::{ComplexLinear, ComplexLinearConfig, linear_along};
pub use norm::*;
pub use pool::*;
#[cfg(feature = "store")]
pub use pytorch::{PartConvention, PyTorchWeights, save_state_dict};
pub use recurrent::complex::{ComplexLstm, ComplexLstmConfig, ComplexLstmState};
#[cfg(feature = "fft")]
pub use spectral::{
    SpectralConv, SpectralConv1d, SpectralConv2d, SpectralConv3d, SpectralConvConfig,
};
pub use state_space::{Lru, LruConfig, S4d, S4dConfig};
#[cfg(feature = "std")]
pub use trainer::Trainer;
