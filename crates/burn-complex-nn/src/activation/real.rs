//! Activations of real tensors, for which Burn's own ops are slow.

use alloc::vec;

use burn::prelude::*;
use burn_complex::backend::Format;
use burn_complex::contract::only;
use burn_complex::ops::fused::{Arithmetic, Output, Z, evaluate, map};

use crate::formula::{along, real_operand};
use crate::shape::axis_of;
use crate::storage::{loaded_real, stored_real};

/// `gelu(input + bias)` of a real tensor, with the bias along `dim`, as between the layers of a neural
/// operator. The forward pass is one fused op, and the backward pass is one for both gradients.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_nn::activation::bias_gelu;
/// let fields = Tensor::<Flex, 2>::from([[1.0, 9.0], [2.0, 12.0]]);
/// let output = bias_gelu(fields, Tensor::from([-1.0, -2.0]), 0);
/// assert_eq!(output.into_data(), TensorData::from([[0.0_f32, 8.0], [0.0, 10.0]]));
/// ```
pub fn bias_gelu<B: Backend, const D: usize>(
    input: Tensor<B, D>,
    bias: Tensor<B, 1>,
    dim: isize,
) -> Tensor<B, D> {
    let (dims, [features], dtype) = (input.dims(), bias.dims(), input.dtype());
    let Some(axis) = axis_of::<D>(dim).filter(|&axis| dims[axis] == features) else {
        panic!(
            "bias_gelu: the input is {dims:?}, but dim {dim} must hold the bias's {features} values"
        )
    };
    if dims.contains(&0) {
        return input;
    }
    let operands = vec![real_operand(input, &dims), real_operand(bias, &along(D, axis, features))];
    let port = operands[0].port();
    let outputs = evaluate("bias_gelu", operands, None, |_, floats| {
        let x = floats[0][0] + floats[1][0];
        vec![Output { port, floats: vec![x * x.normal_cdf()] }]
    });
    loaded_real::<B, D>(only(outputs)).cast(dtype)
}

/// `tanh` of a real tensor, as in a physics-informed network. Each of its derivatives is one fused op, which on a CPU
/// takes all cores and vector code, whereas Burn's takes a chain of ops and one value at a time.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_nn::activation::real_tanh;
/// let x = Tensor::<Flex, 1>::from([-50.0, 0.0, 0.5]);
/// assert!(real_tanh(x.clone()).all_close(x.tanh(), None, None));
/// ```
pub fn real_tanh<B: Backend, const D: usize>(input: Tensor<B, D>) -> Tensor<B, D> {
    if input.dims().contains(&0) {
        return input;
    }
    let (dtype, operands) = (input.dtype(), [stored_real(input)]);
    let output = map::<B, 1>("real_tanh", operands, Format::Real, |[x]| Z::from_real(x.re.tanh()));
    loaded_real::<B, D>(output).cast(dtype)
}
