//! Real recurrent layers with PyTorch's parameters, as separation networks have between their transforms.
//!
//! Each layer of a stack is one product and one op for all steps and both directions. The names are also those
//! of Burn's own layers, so they stay in this module.

pub(crate) mod complex;
mod groups;
mod layers;
mod stack;

pub use layers::{Gru, GruConfig, Lstm, LstmConfig, LstmState};
pub use stack::{RecurrentLayer, RecurrentWeights};
