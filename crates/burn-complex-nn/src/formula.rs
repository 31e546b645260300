//! Runs a layer's formula as one fused op, whose gradient is derived automatically.

use alloc::{vec, vec::Vec};

use burn::prelude::*;
use burn_complex::contract::Values;
pub(crate) use burn_complex::ops::fused::Z;
use burn_complex::ops::fused::{Operand, Output, Parts, Tape, Value, evaluate};
use burn_complex::prelude::*;

use crate::storage::{loaded_taking_views, parts, stored, stored_real};

pub(crate) fn real_operand<B: Backend, const D: usize>(
    tensor: Tensor<B, D>,
    dims: &[usize],
) -> Operand<B> {
    Operand { values: stored_real(tensor), dims: dims.into() }
}

/// A parameter or a state that must have `width` floats for each position of `dims`.
pub(crate) fn table_operand<B: Backend, const D: usize>(
    layer: &str,
    tensor: Tensor<B, D>,
    dims: &[usize],
    width: usize,
) -> Operand<B> {
    let (shape, rows) = (tensor.shape(), dims.iter().product::<usize>());
    assert!(
        shape[0] == rows && shape.num_elements() == rows * width,
        "{layer}: a parameter is {shape}, but the layer needs {width} for each of {rows} features"
    );
    real_operand(tensor, dims)
}

pub(crate) fn complex_operand<B: Backend>(
    parameter: &ComplexParam<B, 1>,
    dims: &[usize],
) -> Operand<B> {
    Operand { values: parts(parameter), dims: dims.into() }
}

/// A shape of rank `rank` with `len` at `axis` and 1 elsewhere.
pub(crate) fn along(rank: usize, axis: usize, len: usize) -> Vec<usize> {
    (0..rank).map(|at| if at == axis { len } else { 1 }).collect()
}

/// A layer that maps each value of its input to one of its output.
pub(crate) struct Layer<B: Backend> {
    pub name: &'static str,
    /// The shape in which it sees its input.
    pub dims: Vec<usize>,
    /// The shape of its statistics, if it has any.
    pub reduced: Option<Vec<usize>>,
    /// Its parameters and states.
    pub operands: Vec<Operand<B>>,
}

impl<B: Backend> Layer<B> {
    pub fn pointwise(name: &'static str, dims: &[usize], operands: Vec<Operand<B>>) -> Self {
        Self { name, dims: dims.to_vec(), reduced: None, operands }
    }

    /// `formula` gets a value of the input, and the floats of each operand.
    pub fn apply<const D: usize, L: Layout<B>>(
        self,
        input: Tensor<B, D, Complex<L>>,
        formula: impl for<'t> FnOnce(&'t Tape, Z<'t>, &[Vec<Value<'t>>]) -> Z<'t>,
    ) -> Tensor<B, D, Complex<L>> {
        self.apply_and_update(input, |tape, z, operands| (formula(tape, z, operands), vec![])).0
    }

    /// As [`Self::apply`], for a formula that also returns new values for its last few operands.
    pub fn apply_and_update<const D: usize, L: Layout<B>>(
        self,
        input: Tensor<B, D, Complex<L>>,
        formula: impl for<'t> FnOnce(&'t Tape, Z<'t>, &[Vec<Value<'t>>]) -> (Z<'t>, Vec<Vec<Value<'t>>>),
    ) -> (Tensor<B, D, Complex<L>>, Vec<Values<B>>) {
        if self.dims.contains(&0) {
            return (input, Vec::new());
        }
        let (dtype, mut operands) = (input.dtype(), self.operands);
        operands.insert(0, Operand { values: stored(input), dims: self.dims.into() });
        let mut ports: Vec<_> = operands.iter().map(Operand::port).collect();
        let mut results =
            evaluate(self.name, operands, self.reduced.map(Into::into), |tape, floats| {
                let (Parts { re, im }, updates) = formula(tape, Z::of(&floats[0]), &floats[1..]);
                ports.drain(1..ports.len() - updates.len());
                let updates =
                    updates.into_iter().map(|new| new.into_iter().map(Value::frozen).collect());
                let floats = [vec![re, im]].into_iter().chain(updates);
                ports
                    .into_iter()
                    .zip(floats)
                    .map(|(port, floats)| Output { port, floats })
                    .collect()
            });
        (loaded_taking_views::<B, D, L>(results.remove(0)).cast(dtype), results)
    }
}
