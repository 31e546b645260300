//! The steps between validation and the op that all transforms share: limits, precision and empty tensors.

use burn_backend::{Backend, DType, TensorMetadata};
use burn_complex::backend::path;
use burn_complex::contract::dtype::{has_dtype, in_at_least_f32, working_dtype};
use burn_complex::contract::{
    self, Form, Halves, Limits, Op, Path, Values, expect_one_device, expect_room, only,
    zero_storage,
};

use super::backend::FftBackend;
use crate::ops::Fourier;
use crate::spec::{Demand, MAX_FFT_LEN};

/// Checks and runs an op on inputs of one dtype. The string is the public function's name, for panics.
pub(super) type Runner<B> = fn(&str, &Fourier, Vec<Values<B>>) -> Values<B>;

pub(super) fn check_len(op: &str, name: &str, n: usize) {
    assert!(n >= 1, "{op}: {name} must be at least 1, got 0");
    assert!(
        n <= MAX_FFT_LEN,
        "{op}: {name} = {n} is past the limit of {MAX_FFT_LEN} points; transform shorter pieces"
    );
}

/// The [`Runner`] that uses the backend's native bodies where it has them.
pub(super) fn through_backend<B: FftBackend>(
    name: &str,
    op: &Fourier,
    inputs: Vec<Values<B>>,
) -> Values<B> {
    // `burn_complex`'s `register` does not list this crate's op, so its route is added here.
    B::register::<Fourier>();
    let device = B::float_device(inputs[0].first());
    let limits = B::limits(&device, working_dtype(inputs[0].dtype()));
    checked::<B>(name, op, inputs, limits, contract::run::<B, _>)
}

/// The [`Runner`] of the portable bodies.
pub(super) fn portably<B: Backend>(name: &str, op: &Fourier, inputs: Vec<Values<B>>) -> Values<B> {
    checked::<B>(name, op, inputs, None, Fourier::portable::<B>)
}

fn checked<B: Backend>(
    name: &str,
    op: &Fourier,
    inputs: Vec<Values<B>>,
    limits: Option<Limits>,
    run: impl FnOnce(&Fourier, Vec<Values<B>>) -> Vec<Values<B>>,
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
        // Check on the caller's thread: at launch, the panic would be raised on Fusion's thread.
        #[cfg(feature = "cubecl")]
        limits.inspect(|&limits| crate::ops::cube::expect_bindable(name, &demand, limits));
    }
    let output = only(op.outputs(&forms));
    if forms[0].shape.contains(&0) || output.shape.contains(&0) {
        return zero_storage::<B>(output.format, output.shape, dtype, inputs[0].first());
    }
    only(match limits {
        Some(_) if op.halves() == Halves::Loaded && path::<B>() == Path::CubeCl => run(op, inputs),
        _ => in_at_least_f32::<B>(inputs, |inputs| run(op, inputs)),
    })
}

fn expect_room_for<B: Backend>(name: &str, demand: &Demand, dtype: DType) {
    let Demand { axis, lines, format, synthesis, .. } = *demand;
    let shape =
        synthesis.map_or([lines, axis.output_len], |spec| [lines / spec.frames, spec.samples]);
    expect_room(path::<B>(), name, &shape, format, dtype);
}
