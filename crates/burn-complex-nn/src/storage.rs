//! Conversions between tensors or parameters and the [`Values`] that ops take and return.

use burn::prelude::*;
use burn_complex::contract::Values;
use burn_complex::prelude::*;
pub(crate) use burn_complex::storage::{
    loaded, loaded_real, loaded_taking_views, stored, stored_real,
};

/// A parameter in split format, without a copy. Ops accept it beside an input of either layout.
pub(crate) fn parts<B: Backend, const D: usize>(parameter: &ComplexParam<B, D>) -> Values<B> {
    stored(parameter.value())
}
