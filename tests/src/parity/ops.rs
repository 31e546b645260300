//! From PyTorch's names to the tensor ops.

use crate::check::Z;
use anyhow::{Result, bail};
use burn::tensor::{AsIndex, Tensor};
use burn_complex::prelude::*;
use burn_complex::{ScanOptions, linear_recurrence};
use burn_complex_fft::FftBackend;

use super::case::Args;
use super::value::{Value, at_rank};
use super::{filters, layers, linalg, signal, transforms};

pub fn evaluate<B: FftBackend, L: Layout<B>>(
    op: &str,
    args: &Args,
    inputs: &[Value<B, L>],
) -> Result<Value<B, L>> {
    let rank = inputs.iter().map(|input| input.shape.len()).max().unwrap_or(1);
    match op {
        "stft" | "istft" => transforms::short_time(op, args, inputs),
        "spectrogram" | "mel_spectrogram" | "resample" | "dct" | "idct" | "dst" | "idst" => {
            signal::evaluate(op, args, inputs)
        }
        "lfilter" | "sosfilt" | "sosfiltfilt" | "czt" => filters::evaluate(op, args, inputs),
        "nufft" | "nufft_adjoint" => filters::non_uniform(op, args, inputs),
        _ if linalg::OPS.contains(&op) => linalg::evaluate(op, args, inputs),
        _ if op.contains("fft") => transforms::fourier(op, args, &inputs[0]),
        "linear" | "conv1d" | "conv2d" | "conv3d" | "conv_transpose1d" | "conv_transpose2d"
        | "conv_transpose3d" | "mod_relu" | "spectral_conv" => layers::evaluate(op, args, inputs),
        "batch_norm" | "layer_norm" | "group_norm" | "rms_norm" | "lstm" | "gru" => {
            layers::evaluate(op, args, inputs)
        }
        "matmul" if inputs.iter().any(|input| input.shape.len() == 1) => with_vectors(args, inputs),
        _ => at_rank!(rank, tensor_op::<B, L>(op, args, inputs)),
    }
}

/// PyTorch multiplies a vector as a row on the left or a column on the right, and drops that axis.
fn with_vectors<B: FftBackend, L: Layout<B>>(
    args: &Args,
    inputs: &[Value<B, L>],
) -> Result<Value<B, L>> {
    let (mut matrices, is_vector) =
        (inputs.to_vec(), [0, 1].map(|side| inputs[side].shape.len() == 1));
    for side in [0, 1].into_iter().filter(|&side| is_vector[side]) {
        matrices[side].shape.insert(side, 1);
    }
    let mut product = evaluate("matmul", args, &matrices)?;
    let matrix = product.shape.split_off(product.shape.len() - 2);
    product
        .shape
        .extend([0, 1].into_iter().filter(|&side| !is_vector[side]).map(|side| matrix[side]));
    product.shape.resize(product.shape.len().max(1), 1);
    Ok(product)
}

fn tensor_op<B: FftBackend, L: Layout<B>, const D: usize>(
    op: &str,
    args: &Args,
    inputs: &[Value<B, L>],
) -> Result<Value<B, L>> {
    let (z, other) = (inputs[0].z::<D>(), || inputs[1].z::<D>());
    let dim = || anyhow::Ok(args.require::<isize>("dim")?.expect_dim_index(D));
    macro_rules! by_name {
        ([$($same:ident)*] $($name:pat $(if $guard:expr)? => $result:expr,)*) => {
            match op {
                $(stringify!($same) => z.$same().into(),)*
                $($name $(if $guard)? => $result.into(),)*
                _ => bail!("unknown op {op}"),
            }
        };
    }
    Ok(by_name! {
        [neg conj real imag angle square exp log log1p sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh adjoint]
        "abs" => z.magnitude(),
        "sgn" => z.sign(),
        "reciprocal" => z.recip(),
        "add" => z + other(),
        "sub" => z - other(),
        "mul" if !inputs[1].complex => z.mul_real(other().real()),
        "mul" => z * other(),
        "div" => z / other(),
        "pow" => z.powc(other()),
        "pow_scalar" => z.powc_scalar(args.require::<f64>("exponent")?),
        "complex" => Z::<B, D, L>::from_parts(z.real(), other().real()),
        "polar" => Z::<B, D, L>::from_polar(z.real(), other().real()),
        "matmul" => z.matmul(other()),
        "linear_recurrence" => {
            let options = ScanOptions::dim(dim()?).reverse(args.take("reverse")?.unwrap_or(false));
            linear_recurrence(z, other(), inputs.get(2).map(Value::z), options)
        },
        "cumsum" => z.cumsum(dim()?),
        "cumprod" => z.cumprod(dim()?),
        "sum" => reduce(z, args, Tensor::sum, Tensor::sum_dims)?,
        "mean" => reduce(z, args, Tensor::mean, Tensor::mean_dims)?,
        "prod" => reduce(z, args, Tensor::prod, Tensor::prod_dims)?,
    })
}

fn reduce<B: FftBackend, L: Layout<B>, const D: usize>(
    z: Z<B, D, L>,
    args: &Args,
    all: impl Fn(Z<B, D, L>) -> Z<B, 1, L>,
    along: impl Fn(Z<B, D, L>, &[isize]) -> Z<B, D, L>,
) -> Result<Value<B, L>> {
    Ok(match args.list("dim")? {
        None => all(z).into(),
        Some(dims) => along(z, &dims).into(),
    })
}
