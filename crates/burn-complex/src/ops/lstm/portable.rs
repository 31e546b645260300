//! The recurrence in float ops and a product for each step.
//!
//! Tensors here are *slots*: `[lstm, slot, rows, cells, part]`, where the row is `step·batch + sequence`.

use alloc::{vec, vec::Vec};
use core::ops::Range;

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, TensorMetadata};

use super::Recurrence;
use crate::contract::Form;
use crate::contract::floats::{self, Real, reshape, window};
use crate::contract::route::runs_shaders;
use crate::formula::real_tanh;
use crate::ops::fused::{Z, map};
use crate::ops::sum::view;
use crate::plan::lstm::{GATES, Sizes, TRACED};
use crate::plan::storage::{Format, Storage};

const SLOTS: usize = 1;
const ROWS: usize = 2;

impl Recurrence {
    pub(super) fn forward_by_steps<B: Backend>(
        &self,
        [inputs, weights, biases, state]: [FloatTensor<B>; 4],
    ) -> [FloatTensor<B>; 3] {
        let Sizes { batch, cells, .. } = self.sizes;
        let bias = reshape::<B>(B::float_sum_dim(biases, 2), [2, GATES, 1, cells, 1].into());
        let bias = view::<B>(Storage::Real(bias), inputs.shape()).into_first();
        let inputs = self.step_major::<B>(B::float_add(inputs, bias));

        let [mut cell, mut hidden] = self.state_slots::<B>(state);
        let (mut outputs, mut trace) = (Vec::new(), Vec::new());
        for own in each_step(inputs, batch) {
            let sums = own + self.times(hidden, &weights, GATES);
            let (gates, candidate) = (sigmoid(sums.clone()), tanh(span(&sums, SLOTS, 2..3)));
            let [input, forget, output] = [0, 1, 3].map(|at| span(&gates, SLOTS, at..at + 1));
            cell = forget.clone() * cell + input.clone() * candidate.clone();
            hidden = output.clone() * tanh(cell.clone());
            outputs.push(hidden.clone());
            trace.push([input, forget, candidate, output, cell.clone()]);
        }
        let trace = (0..TRACED).map(|at| cat(trace.iter().map(|step| step[at].clone()), ROWS));
        [
            self.hidden_from(cat(outputs, ROWS)),
            self.batch_major(cat(trace, SLOTS)),
            self.state_from([cell, hidden]),
        ]
    }

    pub(super) fn backward_by_steps<B: Backend>(
        &self,
        [trace, transposed, state, hidden_grad, trace_grad, state_grad]: [FloatTensor<B>; 6],
    ) -> [FloatTensor<B>; 3] {
        let Sizes { batch, steps, .. } = self.sizes;
        let [trace, trace_grad] = [trace, trace_grad].map(|pairs| self.step_major::<B>(pairs));
        let [input, forget, candidate, output, cell] = slots(&trace);
        let earlier = |first, all| span(&cat([first, all], ROWS), ROWS, 0..steps * batch);
        let [first_cell, first_hidden] = self.state_slots::<B>(state);
        let squashed = tanh(cell.clone());

        // All that does not depend on a later step is done for all steps at once.
        let of_sigmoid = |value: &Real<B>| value.clone() - value.clone() * value.clone();
        let of_tanh = |value: &Real<B>| plus(-(value.clone() * value.clone()), 1.0);
        let slopes = [of_sigmoid(&input), of_sigmoid(&forget), of_tanh(&candidate)];
        let slopes = cat(slopes.into_iter().chain([of_sigmoid(&output)]), SLOTS);
        let partners = [candidate, earlier(first_cell, cell), input, squashed.clone()];
        let terms = [
            self.hidden_slots::<B>(hidden_grad),
            output.clone() * of_tanh(&squashed),
            span(&trace_grad, SLOTS, GATES..TRACED),
            cat(partners, SLOTS) * slopes.clone(),
            span(&trace_grad, SLOTS, 0..GATES) * slopes,
            forget,
        ];
        let mut terms = terms.map(|all| each_step(all, batch));

        let [mut cell_grad, mut hidden_grad] = self.state_slots::<B>(state_grad);
        let mut grads = Vec::new();
        for _ in 0..steps {
            let [own_hidden, to_cell, own_cell, to_gates, own_gates, forget] =
                terms.each_mut().map(|term| term.pop().expect("a term for each step"));
            hidden_grad = hidden_grad + own_hidden;
            cell_grad = cell_grad + own_cell + hidden_grad.clone() * to_cell;
            let sources = [&cell_grad, &cell_grad, &cell_grad, &hidden_grad].map(Real::clone);
            let gates = cat(sources, SLOTS) * to_gates + own_gates;
            cell_grad = cell_grad * forget;
            hidden_grad = self.times(gates.clone(), &transposed, 1);
            grads.push(gates);
        }
        [
            self.batch_major(cat(grads.into_iter().rev(), ROWS)),
            self.batch_major(earlier(first_hidden, output * squashed)),
            self.state_from([cell_grad, hidden_grad]),
        ]
    }

    /// Multiplies one step by each gate's weights. If `slots` is 1, the products are summed over the gates.
    fn times<B: Backend>(&self, step: Real<B>, weights: &FloatTensor<B>, slots: usize) -> Real<B> {
        let shape = [2, slots, self.sizes.batch, self.sizes.cells].into();
        let operands = [Storage::Interleaved(step.0), Storage::Real(weights.clone())];
        let output = Form { format: Format::Interleaved, shape };
        Real(self.product::<B>(operands, [false; 2], output).into_first())
    }

    fn step_major<B: Backend>(&self, pairs: FloatTensor<B>) -> Real<B> {
        Real(swap_rows::<B>(pairs, [self.sizes.batch, self.sizes.steps]))
    }

    fn batch_major<B: Backend>(&self, slots: Real<B>) -> FloatTensor<B> {
        swap_rows::<B>(slots.0, [self.sizes.steps, self.sizes.batch])
    }

    fn state_slots<B: Backend>(&self, state: FloatTensor<B>) -> [Real<B>; 2] {
        let state = reshape::<B>(state, [2, 2, 2, self.sizes.batch, self.sizes.cells].into());
        slots(&Real(B::float_permute(state, &[0, 1, 3, 4, 2])))
    }

    fn state_from<B: Backend>(&self, slots: [Real<B>; 2]) -> FloatTensor<B> {
        reshape::<B>(B::float_permute(cat(slots, SLOTS).0, &[0, 1, 4, 2, 3]), self.state().shape)
    }

    fn hidden_slots<B: Backend>(&self, hidden: FloatTensor<B>) -> Real<B> {
        let hidden = B::float_permute(hidden, &[0, 3, 2, 4, 1]);
        Real(reshape::<B>(hidden, self.pairs(1).storage_shape()))
    }

    fn hidden_from<B: Backend>(&self, slot: Real<B>) -> FloatTensor<B> {
        let Sizes { batch, steps, cells } = self.sizes;
        let hidden = reshape::<B>(slot.0, [2, steps, batch, cells, 2].into());
        B::float_permute(hidden, &[0, 4, 2, 1, 3])
    }
}

/// Reorders the rows from `[outer, inner]` to `[inner, outer]`.
fn swap_rows<B: Backend>(slots: FloatTensor<B>, [outer, inner]: [usize; 2]) -> FloatTensor<B> {
    let shape = slots.shape();
    let grid = reshape::<B>(slots, [2 * shape[SLOTS], outer, inner, 2 * shape[3]].into());
    reshape::<B>(B::float_swap_dims(grid, 1, 2), shape)
}

/// Splits `all` into the rows of each step. Under autodiff it halves recursively: a slice's gradient is as
/// large as the tensor it was cut from, so one slice per step would take quadratic time.
fn each_step<B: Backend>(all: Real<B>, batch: usize) -> Vec<Real<B>> {
    let steps = all.0.shape()[ROWS] / batch;
    let rows = |steps: Range<usize>| span(&all, ROWS, steps.start * batch..steps.end * batch);
    if steps == 1 {
        vec![all]
    } else if B::ad_enabled(&B::float_device(&all.0)) {
        let halves = [0..steps / 2, steps / 2..steps].into_iter();
        halves.flat_map(|half| each_step(rows(half), batch)).collect()
    } else {
        (0..steps).map(|step| rows(step..step + 1)).collect()
    }
}

fn span<B: Backend>(all: &Real<B>, dim: usize, range: Range<usize>) -> Real<B> {
    Real(window::<B>(all.0.clone(), dim, range.start as isize..range.end as isize))
}

fn slots<B: Backend, const N: usize>(all: &Real<B>) -> [Real<B>; N] {
    core::array::from_fn(|at| span(all, SLOTS, at..at + 1))
}

fn cat<B: Backend>(pieces: impl IntoIterator<Item = Real<B>>, dim: usize) -> Real<B> {
    Real(floats::cat::<B>(pieces.into_iter().map(|piece| piece.0).collect(), dim))
}

fn plus<B: Backend>(x: Real<B>, value: f64) -> Real<B> {
    Real(B::float_add_scalar(x.0, value.into()))
}

/// Avoids the shader's built-in `tanh`, which gives NaN past 44 on Metal.
fn tanh<B: Backend>(x: Real<B>) -> Real<B> {
    if !runs_shaders::<B>(&B::float_device(&x.0)) {
        return Real(B::float_tanh(x.0));
    }
    let operands = [Storage::Real(x.0)];
    Real(
        map::<B, 1>("lstm", operands, Format::Real, |[x]| Z::from_real(real_tanh(x.re)))
            .into_first(),
    )
}

/// Goes through `tanh`, since Burn's sigmoid rounds f64 to f32 on some backends.
fn sigmoid<B: Backend>(x: Real<B>) -> Real<B> {
    let half = |x: Real<B>| Real(B::float_mul_scalar(x.0, 0.5.into()));
    plus(half(tanh(half(x))), 0.5)
}
