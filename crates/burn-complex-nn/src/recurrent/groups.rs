//! Cells of one kind that take the same input: one product for all their gates, and one op for all steps.

use alloc::{vec, vec::Vec};

use burn::prelude::*;
use burn::tensor::{DType, TensorMetadata};
use burn_complex::backend::{Format, Storage};
use burn_complex::contract::dtype::{cast, wider, working_dtype};
use burn_complex::contract::floats::zeros;
use burn_complex::contract::{Values, exactly, expect_one_device};
use burn_complex::ops::movement::{Movement, Span, cat, reshape};
use burn_complex::ops::product::multiply;
use burn_complex::ops::recurrent::{Cell, recur};
use burn_complex::ops::sum::spread;

/// Each list of parameters is in pieces that follow one another along their last axis, group by group and gate
/// by gate. The first of a pair of lists is for the input, and the second for the hidden values.
pub(super) struct Groups<B: Backend> {
    pub name: &'static str,
    pub cell: Cell,
    /// Whether each group goes from the last step to the first.
    pub reversed: Vec<bool>,
    /// `[d_input, _]`, and `[d_hidden, _]`.
    pub weights: [Vec<Values<B>>; 2],
    /// Each piece's bias, if it has one.
    pub biases: [Vec<Option<Values<B>>>; 2],
}

/// Joins `pieces` along `dim`, in `dtype`.
pub(super) fn joined<B: Backend>(
    pieces: impl IntoIterator<Item = Values<B>>,
    dim: usize,
    dtype: DType,
) -> Values<B> {
    let pieces: Vec<_> =
        pieces.into_iter().map(|piece| piece.map(|part| cast::<B>(part, dtype))).collect();
    cat::<B>(pieces, dim)
}

/// Cuts `values` into `count` equal pieces along `dim`.
pub(super) fn pieces<B: Backend>(values: Values<B>, dim: usize, count: usize) -> Vec<Values<B>> {
    match vec![values.shape()[dim] / count; count] {
        _ if count == 1 => vec![values],
        lens => Movement::Split(dim, lens).apply::<B>(vec![values]),
    }
}

impl<B: Backend> Groups<B> {
    /// Maps `[batch, steps, d_input]` to `[batch, steps, groups·d_hidden]`, in at least f32. A state is the
    /// hidden values, and then an LSTM's memory, each `[groups, batch, d_hidden]`. An empty one stands for zeros.
    pub fn forward(self, input: Values<B>, state: Vec<Values<B>>) -> (Values<B>, Vec<Values<B>>) {
        let Self { name, cell, reversed, weights, biases } = self;
        let given = weights.iter().flatten().chain(biases.iter().flatten().flatten());
        expect_one_device::<B>(
            name,
            &given.chain(&state).chain([&input]).cloned().collect::<Vec<_>>(),
        );
        let ([batch, steps, d_input], cells) = (input.shape().dims(), weights[1][0].shape()[0]);
        let (groups, columns) = (reversed.len(), cell.gates() * cells);
        let (device, dtype) = (
            B::float_device(input.first()),
            working_dtype(wider(input.dtype(), weights[0][0].dtype())),
        );
        let zeros = |shape: &[usize]| Storage::Real(zeros::<B>(shape.into(), &device, dtype));

        let has_bias = biases.iter().flatten().any(Option::is_some);
        let (bias, of_candidate) = has_bias
            .then(|| {
                let [of_input, of_hidden] = biases.map(|list| {
                    let len = groups * columns / list.len();
                    joined::<B>(
                        list.into_iter().map(|bias| bias.unwrap_or_else(|| zeros(&[len]))),
                        0,
                        dtype,
                    )
                });
                let (of_hidden, of_candidate) = match cell {
                    Cell::Gru => apart::<B>(of_hidden, [groups, batch, cells]),
                    Cell::Lstm(_) => (of_hidden, None),
                };
                (of_input.zip(of_hidden).map(|(a, b)| B::float_add(a, b)), of_candidate)
            })
            .unzip();
        let carried = match (&state[..], of_candidate.flatten()) {
            ([], None) => zeros(&[groups, batch, 2 * cells]),
            (_, of_candidate) => {
                let given = [state.first().cloned(), state.get(1).cloned().or(of_candidate)];
                joined::<B>(
                    given.map(|own| own.unwrap_or_else(|| zeros(&[groups, batch, cells]))),
                    2,
                    dtype,
                )
            }
        };

        let [of_input, of_hidden] = weights.map(|list| joined::<B>(list, 1, dtype));
        let rows = reshape::<B>(input, [batch * steps, d_input].into());
        let shares = multiply::<B>(name, [rows, of_input], bias, Format::Real);
        let operands = [
            reshape::<B>(of_hidden, [cells, groups, columns].into()),
            carried,
            reshape::<B>(shares, [batch, steps, groups, columns].into()),
        ];
        let [last, hidden] = recur::<B>(cell, &reversed, operands);
        let mut last = pieces::<B>(last, 2, 2);
        last.truncate(if cell == Cell::Gru { 1 } else { 2 });
        (reshape::<B>(hidden, [batch, steps, groups * cells].into()), last)
    }
}

/// Takes the candidate's share out of a GRU's hidden bias. The reset gate scales it, so it travels in the state.
fn apart<B: Backend>(bias: Values<B>, state: [usize; 3]) -> (Values<B>, Option<Values<B>>) {
    let ([groups, _, cells], flat) = (state, bias.shape());
    let shape = Shape::from([groups, 1, 3 * cells]);
    let split = Movement::Split(2, vec![2 * cells, cells]);
    let [gates, candidate] = exactly(split.apply::<B>(vec![reshape::<B>(bias, shape.clone())]));
    let gates = Movement::Embed(Span::whole(&gates.shape()), shape).of::<B>(gates);
    (reshape::<B>(gates, flat), Some(spread::<B>(candidate, state.into())))
}
