//! From PyTorch's functional layers to our modules, with the case's tensors as their parameters.

use crate::check::Z;
use anyhow::{Result, bail};
use burn::module::{Param, ParamId};
use burn::nn::{PaddingConfig1d, PaddingConfig2d, PaddingConfig3d};
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_fft::FftBackend;
use burn_complex_nn::*;
use serde_json::Value as Json;

use super::case::Args;
use super::value::{Value, at_rank};

/// Keeps the tensor in the graph, so that the gradient reaches the case's input.
fn param<B: Backend, const D: usize>(tensor: Tensor<B, D>) -> Param<Tensor<B, D>> {
    Param::initialized(ParamId::new(), tensor)
}

fn complex_param<B: Backend, const D: usize, L: Layout<B>>(z: Z<B, D, L>) -> ComplexParam<B, D> {
    let (re, im) = z.into_parts();
    ComplexParam { re: param(re), im: param(im) }
}

pub fn evaluate<B: FftBackend, L: Layout<B>>(
    op: &str,
    args: &Args,
    inputs: &[Value<B, L>],
) -> Result<Value<B, L>> {
    match op {
        "lstm" | "gru" => stack(op, args, inputs),
        _ if op.starts_with("conv") => convolution(op, args, inputs),
        _ => at_rank!(inputs[0].shape.len(), of_any_rank::<B, L>(op, args, inputs)),
    }
}

fn bias<B: Backend, L: Layout<B>>(inputs: &[Value<B, L>]) -> Option<ComplexParam<B, 1>> {
    inputs.get(2).map(|bias| complex_param(bias.z()))
}

fn of_any_rank<B: FftBackend, L: Layout<B>, const D: usize>(
    op: &str,
    args: &Args,
    inputs: &[Value<B, L>],
) -> Result<Value<B, L>> {
    if op == "spectral_conv" {
        return Ok(spectral_conv::<B, L, D>(inputs));
    }
    let epsilon = || args.take("eps").map(|given| given.unwrap_or(1e-5));
    let (z, features) = (inputs[0].z::<D>(), inputs[1].shape[0]);
    macro_rules! whiten {
        ($config:expr) => {{
            let mut layer = $config.with_epsilon(epsilon()?).init(&z.device());
            (layer.gamma, layer.beta) = (param(inputs[1].x()), complex_param(inputs[2].z()));
            layer.forward(z)
        }};
    }
    let output = match op {
        "linear" => {
            ComplexLinear { weight: complex_param(inputs[1].z().transpose()), bias: bias(inputs) }
                .forward(z)
        }
        "batch_norm" => whiten!(ComplexBatchNormConfig::new(features)),
        "layer_norm" => whiten!(ComplexLayerNormConfig::new(features)),
        "group_norm" => {
            whiten!(ComplexGroupNormConfig::new(args.take("num_groups")?.unwrap_or(1), features))
        }
        "rms_norm" => {
            let mut layer =
                ComplexRmsNormConfig::new(features).with_epsilon(epsilon()?).init(&z.device());
            layer.gamma = param(inputs[1].x());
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

fn stack<B: Backend, L: Layout<B>>(
    op: &str,
    args: &Args,
    inputs: &[Value<B, L>],
) -> Result<Value<B, L>> {
    let (depth, bidirectional) =
        (args.take("num_layers")?.unwrap_or(1), args.take("bidirectional")?.unwrap_or(false));
    let mut weights = inputs[1..].chunks(4).map(|own| recurrent::RecurrentWeights {
        weight_ih: param(own[0].x()),
        weight_hh: param(own[1].x()),
        bias_ih: Some(param(own[2].x())),
        bias_hh: Some(param(own[3].x())),
    });
    let layers = (0..depth).map_while(|_| {
        let forward = weights.next()?;
        Some(recurrent::RecurrentLayer {
            forward,
            reverse: bidirectional.then(|| weights.next()).flatten(),
        })
    });
    macro_rules! run {
        ($config:ty) => {{
            let mut stack = <$config>::new(1, 1).init(&Default::default());
            stack.layers = layers.collect();
            Ok(stack.forward(inputs[0].x(), None).0.into())
        }};
    }
    if op == "lstm" { run!(recurrent::LstmConfig) } else { run!(recurrent::GruConfig) }
}

fn spectral_conv<B: FftBackend, L: Layout<B>, const D: usize>(
    inputs: &[Value<B, L>],
) -> Value<B, L> {
    let (weight, is_complex) = (&inputs[1].shape, inputs[0].complex);
    let modes =
        (2..D).map(|dim| if dim == D - 1 && !is_complex { weight[dim] } else { weight[dim] / 2 });
    let config = SpectralConvConfig::new([weight[0], weight[1]], modes.collect());
    let mut layer = config.with_complex_fields(is_complex).init::<B, D>(&Default::default());
    layer.weight = complex_param(inputs[1].z());
    match is_complex {
        true => layer.forward_complex(inputs[0].z()).into(),
        false => layer.forward(inputs[0].x()).into(),
    }
}

/// The arguments that all convolutions share, for `N` axes.
struct Sizes<const N: usize> {
    stride: [usize; N],
    dilation: [usize; N],
    groups: usize,
}

/// One number stands for every axis.
fn per_axis<const N: usize>(args: &Args, name: &str, default: usize) -> Result<[usize; N]> {
    spread(args.list(name)?.unwrap_or(vec![default]))
}

fn spread<const N: usize>(sizes: Vec<usize>) -> Result<[usize; N]> {
    match sizes[..] {
        [size] => Ok([size; N]),
        _ => Ok(sizes[..].try_into()?),
    }
}

impl<const N: usize> Sizes<N> {
    fn new(args: &Args) -> Result<Self> {
        let (stride, dilation) = (per_axis(args, "stride", 1)?, per_axis(args, "dilation", 1)?);
        Ok(Self { stride, dilation, groups: args.take("groups")?.unwrap_or(1) })
    }
}

/// The zeros at both ends of each axis, or `None` for "same".
fn padding<const N: usize>(args: &Args) -> Result<Option<[usize; N]>> {
    match args.list::<Json>("padding")?.as_deref() {
        None => Ok(Some([0; N])),
        Some([name]) if name == "valid" => Ok(Some([0; N])),
        Some([name]) if name == "same" => Ok(None),
        Some(sizes) => Ok(Some(spread(serde_json::from_value(sizes.into())?)?)),
    }
}

/// Makes a layer from `config`, gives it the case's parameters, and runs it.
macro_rules! run {
    ($config:expr, $inputs:expr) => {{
        let mut layer = $config.init(&Default::default());
        (layer.weight, layer.bias) = (complex_param($inputs[1].z()), bias($inputs));
        Ok(layer.forward($inputs[0].z()).into())
    }};
}

fn convolution<B: Backend, L: Layout<B>>(
    op: &str,
    args: &Args,
    inputs: &[Value<B, L>],
) -> Result<Value<B, L>> {
    match (op, &inputs[1].shape[..]) {
        ("conv1d", &[outputs, shared, taps]) => {
            let Sizes { stride: [stride], dilation: [dilation], groups } = Sizes::new(args)?;
            let padding =
                padding(args)?.map_or(PaddingConfig1d::Same, |[x]| PaddingConfig1d::Explicit(x, x));
            let config = ComplexConv1dConfig::new(shared * groups, outputs, taps);
            run!(ComplexConv1dConfig { stride, dilation, groups, padding, ..config }, inputs)
        }
        ("conv2d", &[outputs, shared, height, width]) => {
            let Sizes { stride, dilation, groups } = Sizes::new(args)?;
            let padding = padding(args)?
                .map_or(PaddingConfig2d::Same, |[y, x]| PaddingConfig2d::Explicit(y, x, y, x));
            let config = ComplexConv2dConfig::new([shared * groups, outputs], [height, width]);
            run!(ComplexConv2dConfig { stride, dilation, groups, padding, ..config }, inputs)
        }
        ("conv_transpose1d", &[channels, shared, taps]) => {
            let Sizes { stride: [stride], dilation: [dilation], groups } = Sizes::new(args)?;
            let ([padding], [padding_out]) =
                (per_axis(args, "padding", 0)?, per_axis(args, "output_padding", 0)?);
            let config = ComplexConvTranspose1dConfig::new([channels, shared * groups], taps);
            run!(
                ComplexConvTranspose1dConfig {
                    stride,
                    dilation,
                    groups,
                    padding,
                    padding_out,
                    ..config
                },
                inputs
            )
        }
        ("conv_transpose2d", &[channels, shared, height, width]) => {
            let Sizes { stride, dilation, groups } = Sizes::new(args)?;
            let (padding, padding_out) =
                (per_axis(args, "padding", 0)?, per_axis(args, "output_padding", 0)?);
            let config =
                ComplexConvTranspose2dConfig::new([channels, shared * groups], [height, width]);
            run!(
                ComplexConvTranspose2dConfig {
                    stride,
                    dilation,
                    groups,
                    padding,
                    padding_out,
                    ..config
                },
                inputs
            )
        }
        ("conv3d", &[outputs, shared, depth, height, width]) => {
            let Sizes { stride, dilation, groups } = Sizes::new(args)?;
            let padding = padding(args)?
                .map_or(PaddingConfig3d::Same, |[z, y, x]| PaddingConfig3d::Explicit(z, y, x));
            let config =
                ComplexConv3dConfig::new([shared * groups, outputs], [depth, height, width]);
            run!(ComplexConv3dConfig { stride, dilation, groups, padding, ..config }, inputs)
        }
        ("conv_transpose3d", &[channels, shared, depth, height, width]) => {
            let Sizes { stride, dilation, groups } = Sizes::new(args)?;
            let (padding, padding_out) =
                (per_axis(args, "padding", 0)?, per_axis(args, "output_padding", 0)?);
            let config = ComplexConvTranspose3dConfig::new(
                [channels, shared * groups],
                [depth, height, width],
            );
            run!(
                ComplexConvTranspose3dConfig {
                    stride,
                    dilation,
                    groups,
                    padding,
                    padding_out,
                    ..config
                },
                inputs
            )
        }
        (_, shape) => bail!("no {op} has a weight of {shape:?}"),
    }
}
