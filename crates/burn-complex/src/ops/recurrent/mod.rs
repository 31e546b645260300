//! All steps of LSTMs or GRUs as one op. Each *group* has its own weights and direction.
//!
//! The forward and the backward pass are the same op with another `Update`, on these real tensors:
//!
//! | Tensor | Shape |
//! |---|---|
//! | the matrix | `[values·cells, groups, products·cells]` |
//! | the carried values, first and last | `[groups, batch, values·cells]` |
//! | each tensor that is read or written | `[batch, steps, groups, values·cells]` |

#[cfg(feature = "cubecl")]
mod cube;
mod portable;

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, TensorMetadata};

use super::movement::{Movement, Span, cat, reshape};
use super::product::Product;
use super::tf32::is_tf32_allowed;
use crate::contract::dtype::in_at_least_f32;
use crate::contract::{self, prelude::*};
use crate::formula::cell::{Pass, Update};
use crate::plan::recurrent::{Layer, Walk};
use crate::plan::storage::{Format, Storage};

pub use crate::formula::cell::{Activation, Cell, LstmCell};

/// The forward or the backward pass over all steps.
#[derive(Clone, Debug)]
pub struct Recurrent {
    walk: Walk,
    allows_tf32: bool,
}

/// The last state and the hidden values, from the recurrent weights, the first state and the input's share of
/// each gate. There is a group for each of `reversed`, and no tensor is empty.
pub fn recur<B: Backend>(cell: Cell, reversed: &[bool], inputs: [Values<B>; 3]) -> [Values<B>; 2] {
    let is_tracked = B::ad_enabled(&B::float_device(inputs[0].first()));
    let update = Update { cell, pass: if is_tracked { Pass::Forward } else { Pass::Inference } };
    let (cells, [batch, steps, groups, _]) = (inputs[0].shape()[0], inputs[2].shape().dims());
    let reversed = reversed.iter().rfold(0, |bits, &own| 2 * bits + usize::from(own));
    let walk = Walk { layer: Layer { update, groups, cells }, batch, steps, reversed };
    let op = Recurrent { walk, allows_tf32: is_tf32_allowed() };
    let mut outputs = contract::run::<B, _>(&op, inputs.into());
    outputs.truncate(2);
    exactly(outputs)
}

fn real<const D: usize>(shape: [usize; D]) -> Form {
    Form { format: Format::Real, shape: shape.into() }
}

fn swapped<B: Backend>(values: Values<B>, axes: [usize; 2]) -> Values<B> {
    values.map(|floats| B::float_swap_dims(floats, axes[0], axes[1]))
}

impl Recurrent {
    /// The carried values, and then a tensor for each of `values`.
    fn forms(&self, values: Vec<usize>) -> Vec<Form> {
        let Walk { layer: Layer { update, groups, cells }, batch, steps, .. } = self.walk;
        let each_step =
            values.into_iter().map(|values| real([batch, steps, groups, values * cells]));
        [real([groups, batch, update.carried() * cells])].into_iter().chain(each_step).collect()
    }

    fn product<B: Backend>(&self, operands: [Values<B>; 2]) -> Values<B> {
        let (mut output, last) = (Form::of(&operands[0]), operands[0].rank() - 1);
        output.shape[last] = operands[1].shape()[last];
        let product = Product { allows_tf32: self.allows_tf32, ..Product::new(output) };
        only(contract::run::<B, _>(&product, operands.into()))
    }

    /// The sum over all steps of the hidden values before each, times the gradient of its products.
    fn weights_gradient<B: Backend>(&self, trace: Values<B>, grad: Values<B>) -> Values<B> {
        let Walk { layer: Layer { groups, cells, .. }, batch, steps, .. } = self.walk;
        let [trace, grad] = [trace, grad].map(|values| {
            let rows = [batch * steps, groups, values.shape()[3]];
            reshape::<B>(values, rows.into())
        });
        let hidden = Movement::Slice(Span::whole(&[batch * steps, groups, cells])).of::<B>(trace);
        let hidden = hidden.map(|floats| B::float_permute(floats, &[1, 2, 0]));
        swapped::<B>(self.product::<B>([hidden, swapped::<B>(grad, [0, 1])]), [0, 1])
    }

    /// Takes the one product that is left after the backward pass's last step.
    fn state_gradient<B: Backend>(&self, carried: Values<B>, matrix: Values<B>) -> Values<B> {
        let [cells, columns] = self.walk.layer.matrix();
        let pieces = Movement::Split(2, vec![columns, cells, cells]).apply::<B>(vec![carried]);
        let [of_products, hidden, other] = exactly(pieces);
        let through = self.product::<B>([of_products, swapped::<B>(matrix, [0, 1])]);
        let hidden = Storage::Real(B::float_add(hidden.into_first(), through.into_first()));
        cat::<B>(vec![hidden, other], 2)
    }
}

impl Op for Recurrent {
    fn name(&self) -> &'static str {
        if self.walk.layer.update.cell == Cell::Gru { "gru" } else { "lstm" }
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        let (layer, [depth, columns]) = (self.walk.layer, self.walk.layer.matrix());
        let matrix = real([depth, layer.groups, columns]);
        layer.groups < u32::BITS as usize
            && inputs.split_first() == Some((&matrix, &self.forms(layer.update.reads())))
    }

    fn outputs(&self, _: &[Form]) -> Vec<Form> {
        self.forms(self.walk.layer.update.writes())
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        in_at_least_f32::<B>(inputs, |inputs| self.by_steps::<B>(&inputs))
    }

    fn has_backward(&self) -> bool {
        self.walk.layer.update.pass == Pass::Forward
    }

    fn is_differentiable(&self, output: usize) -> bool {
        output < 2
    }

    fn keeps(&self, tensor: Kept, _: &[bool]) -> bool {
        matches!(tensor, Kept::Input(0) | Kept::Output(2))
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let (mut back, [state_grad, hidden_grad]) = (self.clone(), exactly(grads));
        back.walk.layer.update.pass = Pass::Backward;
        back.walk.reversed ^= (1 << self.walk.layer.groups) - 1;

        let mut spans = Span::whole(&state_grad.shape());
        spans[2].start = self.walk.layer.matrix()[1];
        let carried = Movement::Embed(spans, only(back.forms(vec![])).shape).of::<B>(state_grad);
        let (matrix, trace) =
            (swapped::<B>(saved.get(Kept::Input(0)), [0, 2]), saved.get(Kept::Output(2)));
        let found =
            contract::run::<B, _>(&back, vec![matrix.clone(), carried, trace.clone(), hidden_grad]);
        saved.each_wanted(|input| match input {
            0 => self.weights_gradient::<B>(trace.clone(), found[found.len() - 1].clone()),
            1 => self.state_gradient::<B>(found[0].clone(), matrix.clone()),
            _ => found[1].clone(),
        })
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        // SAFETY: the caller has checked that the inputs are accepted.
        unsafe { cube::launch(self, inputs) }
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        let views: Vec<_> = inputs
            .iter()
            .map(|input| B::view::<F>(input.first()).into_packed(&input.shape()))
            .collect();
        let floats: Vec<_> = views.iter().map(|view| &view.data[..]).collect();
        let device = B::float_device(inputs[0].first());
        let outputs =
            crate::cpu::recurrent::run(&self.walk, &floats).into_iter().zip(self.outputs(&[]));
        Some(
            outputs
                .map(|(floats, form)| Storage::Real(B::from_vec(floats, form.shape, &device)))
                .collect(),
        )
    }
}
