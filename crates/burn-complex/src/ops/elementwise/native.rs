//! An element-wise op as a [`Fused`].
#![allow(dead_code, reason = "the features may list no backend")]

use alloc::boxed::Box;
use alloc::{vec, vec::Vec};

use burn_backend::{Backend, TensorMetadata};

use super::Elementwise;
use crate::contract::dtype::{cast, working_dtype};
use crate::contract::prelude::*;
use crate::formula::{Operand, Parts};
use crate::ops::fused::{Fused, Output, Port, Value, by_reduced_shape, run_formula};
use crate::plan::storage::{Format, Storage};

fn operand<'t>(floats: &[Value<'t>]) -> Operand<Value<'t>> {
    match *floats {
        [re, im] => Operand::Complex(Parts::new(re, im)),
        _ => Operand::Real(floats[0]),
    }
}

/// The function's arguments, from the floats of the inputs.
fn arguments<'t>(op: Elementwise, inputs: &[Vec<Value<'t>>]) -> Vec<Operand<Value<'t>>> {
    let scalar = op.scalar.map(|parts| operand(&parts.map(|part| inputs[0][0].scalar(part))));
    inputs.iter().map(|floats| operand(floats)).chain(scalar).collect()
}

fn floats(operand: Operand<Value<'_>>) -> Vec<Value<'_>> {
    match operand {
        Operand::Real(x) => vec![x],
        Operand::Complex(Parts { re, im }) => vec![re, im],
    }
}

/// Returns the fused op, and the inputs that it reads.
pub(super) fn fused<T: TensorMetadata>(
    op: Elementwise,
    inputs: &[Storage<T>],
) -> (Fused, Vec<Storage<T>>) {
    let forms: Vec<_> = inputs.iter().map(Form::of).collect();
    let port = Port::of(only(op.outputs(&forms)));
    let (ports, dtype) = (forms.into_iter().map(Port::of).collect(), inputs[0].dtype());
    let (fused, read) = Fused::record(
        op.name(),
        ports,
        None,
        dtype,
        false,
        Box::new(|_, operands| {
            let value = op.function.value(arguments(op, operands));
            let is_real = port.form.format == Format::Real;
            vec![Output { port, floats: if is_real { vec![value.real()] } else { floats(value) } }]
        }),
    );
    (fused, read.into_iter().map(|at| inputs[at].clone()).collect())
}

/// All wanted gradients at once, each summed to its argument's shape.
pub(super) fn gradients<B: Backend>(
    op: Elementwise,
    saved: &Saved<B>,
    grad: Values<B>,
) -> Gradients<B> {
    let (shape, dtype) = (grad.shape(), grad.dtype());
    let ports = saved.forms.iter().cloned().chain([Form::of(&grad)]).map(Port::of);
    let values = (0..saved.forms.len()).map(|at| saved.find(Kept::Input(at))).chain([Some(grad)]);
    let given: (Vec<_>, Vec<_>) = (ports.collect(), values.collect());
    let dims: Vec<_> = saved.forms.iter().map(|form| &form.shape).collect();
    by_reduced_shape::<B>(&dims, &saved.wanted, &shape, None, |reduced, group| {
        // A second derivative would save the sums, which must not be rounded.
        let own = if reduced.is_some() { working_dtype(dtype) } else { dtype };
        let grads = run_formula::<B>(
            op.name(),
            given.clone(),
            reduced,
            own,
            Box::new(|_, operands| {
                let (inputs, grad) = operands.split_at(dims.len());
                let (operands, grad) = (arguments(op, inputs), operand(&grad[0]));
                let output = |&at: &usize| {
                    let each = op.function.gradient(at, &operands, grad);
                    let total = if *dims[at] == shape { each } else { each.map(Value::sum) };
                    Output { port: Port::of(saved.forms[at].clone()), floats: floats(total) }
                };
                group.iter().map(output).collect()
            }),
        );
        grads.into_iter().map(|grad| grad.map(|part| cast::<B>(part, dtype))).collect()
    })
}
