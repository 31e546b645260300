//! Layers of real sequences whose state is complex, and follows a linear recurrence.

mod lru;
mod modes;
mod s4d;

use burn::module::Param;
use burn::prelude::*;
use burn::tensor::{Distribution, get_device_settings};
use burn_complex::backend::Format;
use burn_complex::contract::dtype::working_dtype;
use burn_complex::contract::expect_same_device;
use burn_complex::ops::fused::map;
use burn_complex::prelude::*;

pub use lru::{Lru, LruConfig};
pub use s4d::{S4d, S4dConfig};

use crate::shape::reshaped;
use crate::storage::{loaded_real, stored_real};

/// Uniform draws from `low..high`, in at least f32.
fn uniform<B: Backend>(len: usize, [low, high]: [f64; 2], device: &B::Device) -> Tensor<B, 1> {
    let dtype = working_dtype(get_device_settings::<B>(device).float_dtype.into());
    Tensor::random([len], Distribution::Default, (device, dtype)) * (high - low) + low
}

/// A parameter in the device's default precision.
fn parameter<B: Backend, const D: usize>(value: Tensor<B, D>) -> Param<Tensor<B, D>> {
    let dtype = get_device_settings::<B>(&value.device()).float_dtype;
    Param::from_tensor(value.cast(dtype).detach())
}

/// The parameter in at least f32, since half precision would round a slow decay to none.
fn widened<B: Backend, const D: usize>(parameter: &Param<Tensor<B, D>>) -> Tensor<B, D> {
    parameter.val().cast(working_dtype(parameter.dtype()))
}

/// Panics unless the input has as many features as `skip`, and any state has the shape `expected`.
fn expect_fits<B: Backend, const D: usize>(
    layer: &str,
    input: &Tensor<B, 3>,
    skip: &Tensor<B, 1>,
    state: Option<&Tensor<B, D, Complex>>,
    expected: [usize; D],
) {
    let (dims, [d_model]) = (input.dims(), skip.dims());
    assert!(
        dims[2] == d_model,
        "{layer}: the input is {dims:?}, but its last axis must be d_model = {d_model}"
    );
    expect_same_device(
        layer,
        [input.device(), skip.device()].into_iter().chain(state.map(Tensor::device)),
    );
    if let Some(found) = state.map(Tensor::dims) {
        assert!(
            found == expected,
            "{layer}: the state is {found:?}, but an input of {dims:?} needs {expected:?}; pass `None` when the batch changes"
        );
    }
}

/// `response + skip·input`, in the input's dtype.
fn with_skip<B: Backend>(
    layer: &'static str,
    response: Tensor<B, 3>,
    input: Tensor<B, 3>,
    skip: Tensor<B, 1>,
) -> Tensor<B, 3> {
    let (dtype, operands) = (input.dtype(), [response, input, skip.unsqueeze()].map(stored_real));
    let sum = map::<B, 3>(layer, operands, Format::Real, |[response, x, skip]| {
        response + x.scale(skip.re)
    });
    loaded_real::<B, 3>(sum).cast(dtype)
}

/// Runs `forward` on a sequence of one step.
fn one_step<B: Backend, State>(
    input: Tensor<B, 2>,
    forward: impl FnOnce(Tensor<B, 3>) -> (Tensor<B, 3>, State),
) -> (Tensor<B, 2>, State) {
    let dims @ [batch, d_model] = input.dims();
    let (output, state) = forward(reshaped(input, [batch, 1, d_model]));
    (reshaped(output, dims), state)
}
