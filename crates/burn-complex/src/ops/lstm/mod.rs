//! The recurrence of two real LSTMs, each of which takes both parts of a complex sequence.
//!
//! The forward pass maps the first four tensors below to the last three. Gates are in the order input,
//! forget, candidate, output.
//!
//! | Tensor | Format | Shape |
//! |---|---|---|
//! | the input's share of each gate | interleaved | `[lstm, gate, batch·steps, cells]` |
//! | the recurrent weights | real | `[lstm, gate, cells, cells]` |
//! | the two biases of each gate | real | `[lstm, gate, 2, cells]` |
//! | the state: cells, then hidden values | real | `[lstm, 2, part·batch, cells]` |
//! | the hidden values | real | `[lstm, part, batch, steps, cells]` |
//! | the trace: each step's gates, then its cells | interleaved | `[lstm, 5, batch·steps, cells]` |
//! | the last state | as the state | |
//!
//! The backward pass takes the trace, the transposed weights, the state and the gradients of the three
//! outputs. It gives the gradient of the gates' inputs, the hidden values that each step started from
//! (interleaved, `[lstm, 1, batch·steps, cells]`), and the gradient of the state.

#[cfg(any(feature = "flex", feature = "ndarray"))]
mod cpu;
#[cfg(feature = "cubecl")]
mod cube;
mod portable;

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::product::Product;
use super::sum::sum;
use super::tf32::is_tf32_allowed;
use crate::contract::dtype::in_at_least_f32;
use crate::contract::floats::reshape;
use crate::contract::{self, prelude::*};
use crate::plan::lstm::{Direction, GATES, Sizes, TRACED};
use crate::plan::storage::{Format, Storage};

/// The forward or the backward pass of the recurrence over all steps, as one op.
#[derive(Clone, Debug)]
pub struct Recurrence {
    direction: Direction,
    sizes: Sizes,
    allows_tf32: bool,
}

/// The hidden values, the trace and the last state, from the four inputs that the module describes.
pub fn recur<B: Backend>(
    [batch, steps, cells]: [usize; 3],
    inputs: [Values<B>; 4],
) -> [Values<B>; 3] {
    let (sizes, allows_tf32) = (Sizes { batch, steps, cells }, is_tf32_allowed());
    exactly(contract::run::<B, _>(
        &Recurrence { direction: Direction::Forward, sizes, allows_tf32 },
        inputs.into(),
    ))
}

fn real<const D: usize>(shape: [usize; D]) -> Form {
    Form { format: Format::Real, shape: shape.into() }
}

impl Recurrence {
    /// The form of an interleaved tensor with `slots` values per step and cell.
    fn pairs(&self, slots: usize) -> Form {
        let Sizes { batch, steps, cells } = self.sizes;
        let shape = [2, slots, batch.saturating_mul(steps), cells].into();
        Form { format: Format::Interleaved, shape }
    }

    fn weights(&self) -> Form {
        real([2, GATES, self.sizes.cells, self.sizes.cells])
    }

    fn biases(&self) -> Form {
        real([2, GATES, 2, self.sizes.cells])
    }

    fn state(&self) -> Form {
        real([2, 2, self.sizes.batch.saturating_mul(2), self.sizes.cells])
    }

    fn hidden(&self) -> Form {
        real([2, 2, self.sizes.batch, self.sizes.steps, self.sizes.cells])
    }

    fn product<B: Backend>(
        &self,
        operands: [Values<B>; 2],
        adjoint: [bool; 2],
        output: Form,
    ) -> Values<B> {
        let product = Product { adjoint, allows_tf32: self.allows_tf32, ..Product::new(output) };
        only(contract::run::<B, _>(&product, operands.into()))
    }

    /// Both biases of a gate are added to both parts at every step.
    fn biases_gradient<B: Backend>(&self, gates: Values<B>) -> Values<B> {
        let line = [2, GATES, 1, self.sizes.cells];
        let sums = B::float_sum_dim(sum::<B>(gates, line.into()).into_first(), 4);
        Storage::Real(B::float_expand(reshape::<B>(sums, line.into()), self.biases().shape))
    }
}

impl Op for Recurrence {
    fn name(&self) -> &'static str {
        "lstm"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        let (weights, state) = (self.weights(), self.state());
        match self.direction {
            Direction::Forward => inputs == [self.pairs(GATES), weights, self.biases(), state],
            Direction::Backward => {
                let trace = self.pairs(TRACED);
                inputs == [trace.clone(), weights, state.clone(), self.hidden(), trace, state]
            }
        }
    }

    fn outputs(&self, _: &[Form]) -> Vec<Form> {
        match self.direction {
            Direction::Forward => vec![self.hidden(), self.pairs(TRACED), self.state()],
            Direction::Backward => vec![self.pairs(GATES), self.pairs(1), self.state()],
        }
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        in_at_least_f32::<B>(inputs, |inputs| {
            let inputs = inputs.into_iter().map(Storage::into_first).collect();
            let outputs = match self.direction {
                Direction::Forward => self.forward_by_steps::<B>(exactly(inputs)),
                Direction::Backward => self.backward_by_steps::<B>(exactly(inputs)),
            };
            let forms = self.outputs(&[]).into_iter();
            forms
                .zip(outputs)
                .map(|(form, one)| Storage::from_tensors(form.format, [one]))
                .collect()
        })
    }

    fn has_backward(&self) -> bool {
        self.direction == Direction::Forward
    }

    fn keeps(&self, tensor: Kept, _: &[bool]) -> bool {
        matches!(tensor, Kept::Input(1 | 3) | Kept::Output(1))
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let transposed = saved.get(Kept::Input(1)).map(|weights| B::float_swap_dims(weights, 2, 3));
        let kept = [saved.get(Kept::Output(1)), transposed, saved.get(Kept::Input(3))];
        let walk = Self { direction: Direction::Backward, ..*self };
        let [gates, earlier, state] =
            exactly(contract::run::<B, _>(&walk, kept.into_iter().chain(grads).collect()));
        saved.each_wanted(|input| match input {
            0 => gates.clone(),
            // The real part of this product is the sum over both parts.
            1 => self.product::<B>([earlier.clone(), gates.clone()], [true, false], self.weights()),
            2 => self.biases_gradient::<B>(gates.clone()),
            _ => state.clone(),
        })
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        // SAFETY: the caller has checked that the inputs are accepted.
        unsafe { cube::launch(self, inputs) }
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        Some(cpu::run::<B, F>(self, inputs))
    }
}
