//! From PyTorch's functional layers to our modules, with the case's tensors as their parameters.

use anyhow::{Result, bail};
use burn::module::{Param, ParamId};
use burn::nn::PaddingConfig1d;
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_nn::*;
use burn_complex_tests::check::Z;
use serde_json::Value as Json;

use crate::case::Args;
use crate::value::{Value, at_rank};

/// Keeps the tensor in the graph, so that the gradient reaches the case's input.
fn param<B: Backend, const D: usize>(tensor: Tensor<B, D>) -> Param<Tensor<B, D>> {
    Param::initialized(ParamId::new(), tensor)
}

fn complex_param<B: Backend, const D: usize, L: Layout<B>>(z: Z<B, D, L>) -> ComplexParam<B, D> {
    let (re, im) = z.into_parts();
    ComplexParam { re: param(re), im: param(im) }
}

pub fn evaluate<B: Backend, L: Layout<B>>(
    op: &str,
    args: &Args,
    inputs: &[Value<B, L>],
) -> Result<Value<B, L>> {
    match op {
        "conv1d" => conv1d(args, inputs),
        _ => at_rank!(inputs[0].shape.len(), of_any_rank::<B, L>(op, args, inputs)),
    }
}

fn bias<B: Backend, L: Layout<B>>(inputs: &[Value<B, L>]) -> Option<ComplexParam<B, 1>> {
    inputs.get(2).map(|bias| complex_param(bias.z()))
}

fn of_any_rank<B: Backend, L: Layout<B>, const D: usize>(
    op: &str,
    args: &Args,
    inputs: &[Value<B, L>],
) -> Result<Value<B, L>> {
    let (z, features) = (inputs[0].z::<D>(), inputs[1].shape[0]);
    let output = match op {
        "linear" => {
            ComplexLinear { weight: complex_param(inputs[1].z().transpose()), bias: bias(inputs) }
                .forward(z)
        }
        "batch_norm" => {
            let epsilon = args.take("eps")?.unwrap_or(1e-5);
            let mut layer =
                ComplexBatchNormConfig::new(features).with_epsilon(epsilon).init(&z.device());
            (layer.gamma, layer.beta) = (param(inputs[1].x()), complex_param(inputs[2].z()));
            layer.forward(z)
        }
        _ => {
            let mut layer = ModReLUConfig::new(features).init(&z.device());
            layer.bias = param(inputs[1].x());
            layer.forward(z)
        }
    };
    Ok(output.into())
}

fn conv1d<B: Backend, L: Layout<B>>(args: &Args, inputs: &[Value<B, L>]) -> Result<Value<B, L>> {
    let size = |name: &str| anyhow::Ok(args.list::<usize>(name)?.map_or(1, |sizes| sizes[0]));
    let padding = match args.list::<Json>("padding")?.as_deref() {
        None => PaddingConfig1d::Valid,
        Some([name]) if name == "valid" => PaddingConfig1d::Valid,
        Some([name]) if name == "same" => PaddingConfig1d::Same,
        Some([size]) => serde_json::from_value(size.clone())
            .map(|size| PaddingConfig1d::Explicit(size, size))?,
        Some(other) => bail!("unknown padding {other:?}"),
    };
    let (z, weight, groups) = (inputs[0].z::<3>(), inputs[1].z::<3>(), size("groups")?);
    let [channels_out, group_channels, kernel_size] = weight.dims();
    let mut layer = ComplexConv1dConfig::new(group_channels * groups, channels_out, kernel_size)
        .with_stride(size("stride")?)
        .with_dilation(size("dilation")?)
        .with_groups(groups)
        .with_padding(padding)
        .init(&z.device());
    (layer.weight, layer.bias) = (complex_param(weight), bias(inputs));
    Ok(layer.forward(z).into())
}
