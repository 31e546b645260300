//! Joins tensors along a new axis. It is an op so that the pieces' reshapes cost Autodiff and Fusion nothing.

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, Shape, TensorMetadata};

use super::{Movement, cat, reshape};
use crate::contract::prelude::*;
use crate::ops::sum::fit_for_burn;

/// Its inputs have one form, and the output has their number along this axis.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stack(pub usize);

impl Stack {
    /// `shape`, with the new axis of this length.
    pub fn with_axis(self, shape: &Shape, len: usize) -> Shape {
        let (before, after) = shape.split_at(self.0);
        before.iter().chain([&len]).chain(after).copied().collect()
    }
}

impl Op for Stack {
    fn name(&self) -> &'static str {
        "stack"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        self.0 <= inputs[0].shape.rank() && inputs.iter().all(|input| *input == inputs[0])
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        vec![Form {
            format: inputs[0].format,
            shape: self.with_axis(&inputs[0].shape, inputs.len()),
        }]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let shape = self.with_axis(&inputs[0].shape(), 1);
        let pieces = inputs.into_iter().map(|input| reshape::<B>(input, shape.clone()));
        vec![cat::<B>(pieces.collect(), self.0)]
    }

    fn takes_any_start(&self) -> bool {
        true
    }

    fn halves(&self) -> Halves {
        Halves::Moved
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let pieces = Movement::Split(self.0, vec![1; saved.forms.len()]).apply::<B>(grads);
        saved.each_wanted(|input| {
            fit_for_burn::<B>(reshape::<B>(pieces[input].clone(), saved.forms[input].shape.clone()))
        })
    }
}
