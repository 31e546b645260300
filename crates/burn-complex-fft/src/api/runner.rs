//! What all transforms share between validation and the op: limits, precision, and empties.

use burn_backend::{Backend, DType, TensorMetadata};
use burn_complex::backend::path;
use burn_complex::contract::dtype::{has_dtype, in_at_least_f32, working_dtype};
use burn_complex::contract::{
    Form, Op, Run, Values, expect_one_device, expect_room, only, run_portable, zero_storage,
};

use super::backend::{Demand, FftBackend, through_doors};
use crate::ops::Fourier;
use crate::spec::MAX_FFT_LEN;

/// Checks and runs an op, which users know by the given name, on inputs of one dtype.
pub(super) type Runner<B> = fn(&str, &Fourier, Vec<Values<B>>) -> Values<B>;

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
    let check = |demand: &Demand| B::fft_check(&device, dtype, demand);
    checked::<B>(name, op, inputs, through_doors::<B>, &check)
}

/// The [`Runner`] of the portable bodies.
pub(super) fn portably<B: Backend>(name: &str, op: &Fourier, inputs: Vec<Values<B>>) -> Values<B> {
    checked::<B>(name, op, inputs, run_portable::<B, _>, &|_| Ok(()))
}

fn checked<B: Backend>(
    name: &str,
    op: &Fourier,
    inputs: Vec<Values<B>>,
    run: Run<B, Fourier>,
    check: &dyn Fn(&Demand) -> Result<(), String>,
) -> Values<B> {
    expect_one_device::<B>(name, &inputs);
    let (device, dtype) = (B::float_device(inputs[0].first()), inputs[0].dtype());
    assert!(
        has_dtype::<B>(&device, working_dtype(dtype)),
        "{name}: {} on {device:?} has no {dtype:?}; cast the input to f32",
        B::name(&device)
    );
    let forms: Vec<_> = inputs.iter().map(Form::of).collect();
    for demand in op.demands(&forms) {
        expect_room_for::<B>(name, &demand, working_dtype(dtype));
        if let Err(reason) = check(&demand) {
            panic!("{name}: {reason}");
        }
    }
    let output = only(op.outputs(&forms));
    if forms[0].shape.contains(&0) || output.shape.contains(&0) {
        return zero_storage::<B>(output.format, output.shape, dtype, inputs[0].first());
    }
    only(in_at_least_f32::<B>(inputs, |inputs| run(op, inputs)))
}

fn expect_room_for<B: Backend>(name: &str, demand: &Demand, dtype: DType) {
    let Demand { axis, lines, format, synthesis, .. } = *demand;
    let shape =
        synthesis.map_or([lines, axis.output_len], |spec| [lines / spec.frames, spec.samples]);
    expect_room(path::<B>(), name, &shape, format, dtype);
}
