//! Tensors and parameters as the ops take and return them.

use burn::prelude::*;
use burn_complex::contract::Values;
use burn_complex::prelude::*;
pub(crate) use burn_complex::storage::{loaded, loaded_real, stored, stored_real};

/// The parts of a parameter as they lie: the ops read them beside an input of either layout.
pub(crate) fn parts<B: Backend, const D: usize>(parameter: &ComplexParam<B, D>) -> Values<B> {
    stored(parameter.value())
}
