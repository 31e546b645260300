//! What all transforms share between validation and the op: limits, precision, and empties.

use burn_backend::{Backend, DType, TensorMetadata};
use burn_complex::contract::dtype::{has_dtype, in_at_least_f32};
use burn_complex::contract::{
    Form, Op, Run, Values, expect_one_device, only, run_portable, zero_storage,
};

use super::backend::{FftBackend, through_doors};
use crate::ops::Fourier;

/// The longest transform along one axis, on any backend: 2²⁶ points.
pub const MAX_FFT_LEN: usize = 1 << 26;

/// Checks and runs an op, which users know by the given name, on inputs of one dtype.
pub(super) type Runner<B> = fn(&str, &Fourier, Vec<Values<B>>) -> Values<B>;

/// The dtype in which data of `dtype` is transformed.
pub(super) fn working_dtype(dtype: DType) -> DType {
    if dtype == DType::F64 { dtype } else { DType::F32 }
}

pub(super) fn check_len(op: &str, name: &str, n: usize) {
    assert!(n >= 1, "{op}: {name} must be at least 1, got 0");
    assert!(
        n <= MAX_FFT_LEN,
        "{op}: {name} = {n} is past the limit of {MAX_FFT_LEN} points; transform shorter pieces"
    );
}

/// The [`Runner`] of a backend's own methods.
pub(super) fn through_backend<B: FftBackend>(
    name: &str,
    op: &Fourier,
    inputs: Vec<Values<B>>,
) -> Values<B> {
    let (device, dtype) = (B::float_device(inputs[0].first()), working_dtype(inputs[0].dtype()));
    for demand in op.demands(&inputs.iter().map(Form::of).collect::<Vec<_>>()) {
        if let Err(reason) = B::fft_check(&device, dtype, &demand) {
            panic!("{name}: {reason}");
        }
    }
    checked::<B>(name, op, inputs, through_doors::<B>)
}

/// The [`Runner`] of the portable bodies.
pub(super) fn portably<B: Backend>(name: &str, op: &Fourier, inputs: Vec<Values<B>>) -> Values<B> {
    checked::<B>(name, op, inputs, run_portable::<B, _>)
}

fn checked<B: Backend>(
    name: &str,
    op: &Fourier,
    inputs: Vec<Values<B>>,
    run: Run<B, Fourier>,
) -> Values<B> {
    expect_one_device::<B>(name, &inputs);
    let (device, dtype) = (B::float_device(inputs[0].first()), inputs[0].dtype());
    assert!(
        has_dtype::<B>(&device, working_dtype(dtype)),
        "{name}: {} on {device:?} has no {dtype:?}; cast the input to f32",
        B::name(&device)
    );
    let forms: Vec<_> = inputs.iter().map(Form::of).collect();
    let output = only(op.outputs(&forms));
    if forms[0].shape.contains(&0) || output.shape.contains(&0) {
        return zero_storage::<B>(output.format, output.shape, dtype, inputs[0].first());
    }
    only(in_at_least_f32::<B>(inputs, |inputs| run(op, inputs)))
}
