//! A fused op as a chain of float ops.

use alloc::vec::Vec;

use burn_backend::tensor::{BoolTensor, FloatTensor};
use burn_backend::{Backend, Shape, TensorMetadata};

use super::{Arithmetic, Fused, Parts, Port, Recorded, map};
use crate::contract::Values;
use crate::contract::floats::{Real, cat, divide, full, reshape, untracked, window};
use crate::contract::route::limits;
use crate::formula::RealFunction;
use crate::formula::program::{Binary, Node, Step};
use crate::ops::sum::{spread, sum};
use crate::plan::storage::{Format, Storage};

/// The result of a step. A tensor has the full shape if the step varies, and the reduced shape if uniform.
enum Found<B: Backend> {
    Number(f64),
    Floats(FloatTensor<B>),
    Mask(BoolTensor<B>),
}

pub(super) fn run<B: Backend>(fused: &Recorded, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
    let Recorded { program, shape, reduced, .. } = fused;
    let (device, dtype) = (B::float_device(inputs[0].first()), inputs[0].dtype());
    let floats = |found: &[Option<Found<B>>], node: Node, shape: &Shape| match &found[node] {
        Some(Found::Number(value)) => full::<B>(shape.clone(), *value, &device, dtype),
        Some(Found::Floats(floats)) => {
            spread::<B>(Storage::Real(floats.clone()), shape.clone()).into_first()
        }
        _ => unreachable!("a step computes with the floats of earlier ones"),
    };

    let mut last_use: Vec<_> = (0..program.steps.len()).collect();
    for (node, step) in program.steps.iter().enumerate() {
        step.arguments().iter().for_each(|&argument| last_use[argument] = node);
    }
    program
        .floats_of(0..program.outputs.len())
        .into_iter()
        .for_each(|node| last_use[node] = Node::MAX);

    let mut found = Vec::with_capacity(program.steps.len());
    for (node, (&step, role)) in program.steps.iter().zip(&program.roles).enumerate() {
        let own = if role.varies { shape } else { reduced };
        let real = |node: Node| Real::<B>(floats(&found, node, own));
        let result = match step {
            Step::Input { operand, float } => {
                Found::Floats(float_of::<B>(&inputs[operand], &fused.operands[operand], float))
            }
            Step::Scalar(at) => Found::Number(fused.scalars[at]),
            Step::Constant(bits) => Found::Number(f64::from_bits(bits)),
            Step::Neg(x) => Found::Floats((-real(x)).0),
            Step::Apply(function, x) => Found::Floats(apply(function, real(x))),
            Step::Binary(op, [x, y]) => Found::Floats(match op {
                Binary::Add => (real(x) + real(y)).0,
                Binary::Sub => (real(x) - real(y)).0,
                Binary::Mul => (real(x) * real(y)).0,
                // Burn's gradient of a quotient of tensors is coarse on NdArray.
                Binary::Div => match found[y] {
                    Some(Found::Number(divisor)) => divide::<B>(real(x).0, divisor),
                    _ => (real(x) / real(y)).0,
                },
            }),
            Step::Compare(comparison, [x, y]) => Found::Mask(real(x).compare(comparison, &real(y))),
            Step::Select([mask, then, or_else]) => {
                let Some(Found::Mask(mask)) = &found[mask] else { unreachable!("a mask selects") };
                let mask = match mask.shape() == *own {
                    true => mask.clone(),
                    false => B::bool_expand(mask.clone(), own.clone()),
                };
                Found::Floats(real(or_else).replace(&mask, real(then)).0)
            }
            Step::Frozen(x) => Found::Floats(untracked::<B>(real(x).0)),
            Step::Sum(term) => {
                let terms = Storage::Real(floats(&found, term, shape));
                Found::Floats(sum::<B>(terms, reduced.clone()).into_first())
            }
        };
        found.push(Some(result));
        step.arguments().iter().filter(|&&x| last_use[x] == node).for_each(|&x| found[x] = None);
    }

    let output = |(port, written): (&Port, &crate::formula::program::Written)| {
        let parts = written.floats.chunks(written.floats.len() / port.form.format.parts());
        let parts = parts.map(|nodes| {
            joined::<B>(nodes.iter().map(|&node| floats(&found, node, &port.dims)).collect(), port)
        });
        Storage::from_tensors(port.form.format, parts)
    };
    fused.outputs.iter().zip(&program.outputs).map(output).collect()
}

/// A formula comes here on a shader backend if it has more tensors than a kernel can bind, which in a browser may
/// be six. Burn's op would then call the shader's own function, which may be coarse or lose a NaN.
fn apply<B: Backend>(function: RealFunction, Real(x): Real<B>) -> FloatTensor<B> {
    use RealFunction::{Cos, Exp, Log, Sin};
    let is_shader = || {
        limits::<B, Fused>(&B::float_device(&x), x.dtype()).is_some_and(|limits| limits.is_shader)
    };
    if matches!(function, Sin | Cos | Exp | Log) && is_shader() {
        let operands = [Storage::Real(x)];
        return map::<B, 1>("formula", operands, Format::Real, |[z]| {
            Parts::from_real(z.re.apply(function))
        })
        .into_first();
    }
    Real::<B>(x).apply(function).0
}

fn float_of<B: Backend>(values: &Values<B>, port: &Port, float: usize) -> FloatTensor<B> {
    let width = port.width();
    let mut part = values.as_ref().into_vec()[float / width].clone();
    if width > 1 {
        let (rows, column) = ([port.dims.num_elements(), width], (float % width) as isize);
        part = window::<B>(reshape::<B>(part, rows.into()), 1, column..column + 1);
    }
    in_shape::<B>(part, port.dims.clone())
}

fn joined<B: Backend>(mut floats: Vec<FloatTensor<B>>, port: &Port) -> FloatTensor<B> {
    if floats.len() > 1 {
        let column = |floats| reshape::<B>(floats, [port.dims.num_elements(), 1].into());
        floats = [cat::<B>(floats.into_iter().map(column).collect(), 1)].into();
    }
    in_shape::<B>(floats.swap_remove(0), port.form.storage_shape())
}

fn in_shape<B: Backend>(floats: FloatTensor<B>, shape: Shape) -> FloatTensor<B> {
    if floats.shape() == shape { floats } else { reshape::<B>(floats, shape) }
}
