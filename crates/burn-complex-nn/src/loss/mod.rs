//! Losses. As in Burn, each has `forward`, which reduces to one value, and `forward_no_reduction`.
//! [`Reduction::Auto`] is the mean.

mod elementwise;
mod relative_l2;
mod si_snr;
#[cfg(feature = "fft")]
mod stft;

use alloc::{vec, vec::Vec};

use burn::nn::loss::Reduction;
use burn::prelude::*;
use burn::tensor::BasicOps;
use burn_complex::backend::Format;
use burn_complex::contract::floats::divide_tensor;
use burn_complex::contract::{Form, expect_same_device, only};
use burn_complex::ops::fused::{Operand, Output, Port, Value, evaluate};

pub use elementwise::{ComplexL1Loss, ComplexMseLoss};
pub use relative_l2::RelativeL2Loss;
pub use si_snr::SiSnrLoss;
#[cfg(feature = "fft")]
pub use stft::{MultiResolutionStftLoss, MultiResolutionStftLossConfig};

use crate::formula::along;
use crate::precision::widened;
use crate::storage::{loaded_real, stored_real};
use crate::sums::total;

/// Applies `reduction` to `losses`, which must be f32 or f64.
fn reduce<B: Backend, const D: usize>(losses: Tensor<B, D>, reduction: Reduction) -> Tensor<B, 1> {
    match divisor(&losses.shape(), reduction) {
        1.0 => total(losses),
        count => divide_tensor(total(losses), count),
    }
}

/// What the sum of losses of this shape is divided by.
fn divisor(shape: &Shape, reduction: Reduction) -> f64 {
    match reduction {
        Reduction::Mean | Reduction::Auto => shape.num_elements() as f64,
        Reduction::Sum => 1.0,
        Reduction::BatchMean => shape[0] as f64,
    }
}

/// Broadcasting would hide a mistake, so the shapes must be equal.
fn expect_comparable<B: Backend, const D: usize, K: BasicOps<B>>(
    loss: &str,
    prediction: &Tensor<B, D, K>,
    target: &Tensor<B, D, K>,
) {
    expect_same_device(loss, [prediction.device(), target.device()]);
    let (prediction, target) = (prediction.dims(), target.dims());
    assert!(
        prediction == target,
        "{loss}: the prediction is {prediction:?} and the target is {target:?}; reshape or crop one"
    );
    assert!(!target.contains(&0), "{loss}: the tensors are {target:?}; skip empty batches");
}

/// One loss for each sample of `[batch, ..]`. The sums in `formula` run over all axes but the batch.
fn of_each_sample<B: Backend, const D: usize>(
    loss: &'static str,
    tensors: [Tensor<B, D>; 2],
    formula: impl for<'t> FnOnce([Value<'t>; 2]) -> Value<'t>,
) -> Tensor<B, 1> {
    let operands = widened(tensors).map(|tensor| Operand::of(stored_real(tensor)));
    of_operands(loss, operands.into(), |floats| formula([floats[0][0], floats[1][0]]))
}

/// As [`of_each_sample`], for operands of any kind.
fn of_operands<B: Backend>(
    loss: &'static str,
    operands: Vec<Operand<B>>,
    formula: impl for<'t> FnOnce(&[Vec<Value<'t>>]) -> Value<'t>,
) -> Tensor<B, 1> {
    let (rank, batch) = (operands[0].dims.rank(), operands[0].dims[0]);
    let form = Form { format: Format::Real, shape: [batch].into() };
    let port = Port { form, dims: along(rank, 0, batch).into() };
    loaded_real(only(evaluate(loss, operands, Some(port.dims.clone()), |_, floats| {
        vec![Output { port, floats: vec![formula(floats)] }]
    })))
}
