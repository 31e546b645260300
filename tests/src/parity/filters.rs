//! From SciPy's names and arguments to IIR filters, and to chirp-z and non-uniform transforms.

use anyhow::Result;
use burn::tensor::DType;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;

use super::case::Args;
use super::value::Value;

/// They take any rank alike, so every case runs at this one.
const RANK: usize = 3;

pub fn evaluate<B: FftBackend, L: Layout<B>>(
    op: &str,
    args: &Args,
    inputs: &[Value<B, L>],
) -> Result<Value<B, L>> {
    let (x, z) = (|at: usize| inputs[at].x::<RANK>(), |at: usize| inputs[at].z::<RANK>());
    let result: Value<B, L> = match (op, inputs[0].complex) {
        ("lfilter", false) => lfilter(x(0), x(1), x(2)).into(),
        ("lfilter", true) => lfilter(z(0), z(1), z(2)).into(),
        ("sosfilt", false) => sosfilt(x(0), x(1)).into(),
        ("sosfilt", true) => sosfilt(z(0), z(1)).into(),
        ("sosfiltfilt", _) => sosfiltfilt(x(0), x(1), args.take("padlen")?).into(),
        _ => {
            let start = Complex64::from_polar(args.require("a_radius")?, args.require("a_angle")?);
            czt(z(0), args.require("m")?, args.require("w_angle")?, start).into()
        }
    };
    Ok(result.with_rank(inputs[0].shape.len()))
}

pub fn non_uniform<B: FftBackend, L: Layout<B>>(
    op: &str,
    args: &Args,
    inputs: &[Value<B, L>],
) -> Result<Value<B, L>> {
    let modes = if op == "nufft" {
        inputs[0].shape[2..].into()
    } else {
        args.require::<Vec<usize>>("modes")?
    };
    let transform = match modes.len() {
        1 => of_axes::<B, L, 1, 3>,
        2 => of_axes::<B, L, 2, 4>,
        _ => of_axes::<B, L, 3, 5>,
    };
    Ok(transform(op, &modes, inputs))
}

fn of_axes<B: FftBackend, L: Layout<B>, const N: usize, const D: usize>(
    op: &str,
    modes: &[usize],
    inputs: &[Value<B, L>],
) -> Value<B, L> {
    let finest = if inputs[0].flat.dtype() == DType::F64 { 1e-14 } else { 1e-6 };
    let plan = Nufft::<B, N>::new(inputs[1].x(), std::array::from_fn(|axis| modes[axis]), finest);
    match op {
        "nufft" => plan.forward(inputs[0].z::<D>()).into(),
        _ => plan.adjoint::<D, L>(inputs[0].z()).into(),
    }
}
