//! Burn's real batch norm and the PReLU after it, for inference.

use alloc::{vec, vec::Vec};

use burn::nn::{BatchNorm, PRelu};
use burn::prelude::*;
use burn_complex::contract::only;
use burn_complex::ops::fused::{Arithmetic, Output, evaluate};

use super::statistics::running_operand;
use crate::formula::{along, real_operand, table_operand};
use crate::shape::expect_channels;
use crate::storage::loaded_real;

/// Applies Burn's real `BatchNorm` by its running statistics, as PyTorch's `eval()` does, and then a `PRelu` if
/// there is one. It is one op, where Burn's layers take several times as long.
///
/// The statistics stay as they are on any backend, so it also serves to fine-tune with frozen norms.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn::nn::{BatchNormConfig, PReluConfig};
/// # use burn_complex_nn::frozen_batch_norm;
/// let device = Default::default();
/// let norm = BatchNormConfig::new(2).with_epsilon(0.0).init::<Flex>(&device);
/// let output = frozen_batch_norm(Tensor::<Flex, 2>::from([[-4.0, 3.0]]), &norm, Some(&PReluConfig::new().init(&device)));
/// assert_eq!(output.into_data(), TensorData::from([[-1.0_f32, 3.0]]));
/// ```
///
/// # Panics
/// Unless the input is `[batch, channels, ..]`, with one slope for each channel or one for all.
pub fn frozen_batch_norm<B: Backend, const D: usize>(
    input: Tensor<B, D>,
    norm: &BatchNorm<B>,
    activation: Option<&PRelu<B>>,
) -> Tensor<B, D> {
    const NAME: &str = "frozen_batch_norm";
    let (dims, dtype, channels) = (input.dims(), input.dtype(), norm.gamma.lazy_shape()[0]);
    expect_channels(NAME, &dims, "num_features", channels);
    if dims.contains(&0) {
        return input;
    }
    let (device, each) = (input.device(), along(D, 1, channels));
    let mut operands = vec![real_operand(input, &dims)];
    operands.extend(
        [&norm.running_mean, &norm.running_var].map(|state| running_operand(state, &each, &device)),
    );
    operands
        .extend([&norm.gamma, &norm.beta].map(|table| table_operand(NAME, table.val(), &each, 1)));
    operands.extend(activation.map(|PRelu { alpha, .. }| {
        let slopes = if alpha.lazy_shape()[0] == 1 { 1 } else { channels };
        table_operand(NAME, alpha.val(), &along(D, 1, slopes), 1)
    }));
    let port = operands[0].port();
    let output = evaluate(NAME, operands, None, |tape, floats| {
        let floats: Vec<_> = floats.iter().map(|floats| floats[0]).collect();
        let [x, mean, variance, scale, shift] = core::array::from_fn(|at| floats[at]);
        let y = (x - mean) * (scale / (variance + tape.scalar(norm.epsilon)).sqrt()) + shift;
        let y = floats.get(5).map_or(y, |slope| y * slope.fill(&y.above(0.0), 1.0));
        vec![Output { port, floats: vec![y] }]
    });
    loaded_real::<B, D>(only(output)).cast(dtype)
}
