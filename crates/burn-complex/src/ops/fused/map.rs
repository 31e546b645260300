//! Formulas of a few tensors with one result.

use alloc::vec;

use burn_backend::{Backend, Shape, TensorMetadata};

use super::{Operand, Output, Parts, Port, Value, evaluate};
use crate::contract::{Form, Values, only};
use crate::ops::elementwise::broadcast_shape;
use crate::plan::storage::Format;

/// A complex value inside a formula.
pub type Z<'t> = Parts<Value<'t>>;

impl<'t> Z<'t> {
    /// The value of a real or complex operand with these floats.
    pub fn of(floats: &[Value<'t>]) -> Self {
        match *floats {
            [re, im] => Self::new(re, im),
            _ => Self::from_real(floats[0]),
        }
    }
}

/// Applies `formula` at each position of operands that broadcast, none of which is empty. A real
/// operand has an imaginary part of zero, and a real result keeps the real part.
pub fn map<B: Backend, const N: usize>(
    name: &'static str,
    operands: [Values<B>; N],
    format: Format,
    formula: impl for<'t> FnOnce([Z<'t>; N]) -> Z<'t>,
) -> Values<B> {
    let shape = broadcast_shape(operands.iter().map(TensorMetadata::shape));
    apply::<B, N>(name, operands, Form { format, shape }, None, formula)
}

/// As [`map`], for a formula that sums over the axes along which `output` has length 1.
pub fn reduce<B: Backend, const N: usize>(
    name: &'static str,
    operands: [Values<B>; N],
    output: Form,
    formula: impl for<'t> FnOnce([Z<'t>; N]) -> Z<'t>,
) -> Values<B> {
    let reduced = Some(output.shape.clone());
    apply::<B, N>(name, operands, output, reduced, formula)
}

fn apply<B: Backend, const N: usize>(
    name: &'static str,
    operands: [Values<B>; N],
    output: Form,
    reduced: Option<Shape>,
    formula: impl for<'t> FnOnce([Z<'t>; N]) -> Z<'t>,
) -> Values<B> {
    only(evaluate(name, operands.map(Operand::<B>::of).into(), reduced, |_, floats| {
        let Parts { re, im } = formula(core::array::from_fn(|at| Z::of(&floats[at])));
        let floats = if output.format == Format::Real { vec![re] } else { vec![re, im] };
        vec![Output { port: Port::of(output), floats }]
    }))
}
