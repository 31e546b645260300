//! Stacking real tensors, and its adjoint. Burn's `cat` takes a launch for each piece, and the gradient
//! of each of its slices is as large as the whole.

#[cfg(feature = "cubecl")]
mod cube;

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, Shape, TensorMetadata};

use crate::contract::floats::{cat, reshape, window};
use crate::contract::{self, Form, Kept, Op, Run, Saved, Values, only};
use crate::plan::storage::{Format, Storage};

/// Joins real tensors of one shape along new leading axes, or takes them apart again.
#[derive(Clone, Debug)]
pub struct Stack {
    leading: Shape,
    joins: bool,
}

/// `pieces`, none of which is empty, in row-major order along the new axes `leading`.
pub fn stack<B: Backend>(pieces: Vec<Values<B>>, leading: &[usize]) -> Values<B> {
    only(contract::run::<B, _>(&Stack { leading: leading.into(), joins: true }, pieces))
}

/// The inverse of [`stack`], for the first `axes` axes.
pub fn unstack<B: Backend>(stack: Values<B>, axes: usize) -> Vec<Values<B>> {
    let leading = stack.shape()[..axes].into();
    contract::run::<B, _>(&Stack { leading, joins: false }, vec![stack])
}

impl Op for Stack {
    fn name(&self) -> &'static str {
        if self.joins { "stack" } else { "unstack" }
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        let Some(first @ Form { format: Format::Real, shape }) = inputs.first() else {
            return false;
        };
        match self.joins {
            true => {
                inputs.len() == self.leading.num_elements() && inputs.iter().all(|f| f == first)
            }
            false => {
                inputs.len() == 1
                    && shape.rank() > self.leading.rank()
                    && shape.starts_with(&self.leading)
            }
        }
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let (own, real) = (&inputs[0].shape, |shape| Form { format: Format::Real, shape });
        match self.joins {
            true => vec![real(self.leading.iter().chain(own.iter()).copied().collect())],
            false => vec![real(own[self.leading.rank()..].into()); self.leading.num_elements()],
        }
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>, _: Run<B, Self>) -> Vec<Values<B>> {
        let outputs = self.outputs(&[Form::of(&inputs[0])]);
        let flat = inputs.into_iter().map(|input| {
            let shape = input.shape().flatten();
            reshape::<B>(input.into_first(), shape)
        });
        let all = if self.joins { cat::<B>(flat.collect(), 0) } else { only(flat.collect()) };
        let output = |(at, form): (isize, Form)| {
            let len = form.shape.num_elements() as isize;
            let floats = window::<B>(all.clone(), 0, at * len..(at + 1) * len);
            Storage::Real(reshape::<B>(floats, form.shape))
        };
        (0..).zip(outputs).map(output).collect()
    }

    fn keeps(&self, _: Kept, _: &[bool]) -> bool {
        false
    }

    fn backward<B: Backend>(
        &self,
        saved: &Saved<B>,
        grads: Vec<Values<B>>,
        run: Run<B, Self>,
    ) -> Vec<Option<Values<B>>> {
        let grads = run(&Self { leading: self.leading.clone(), joins: !self.joins }, grads);
        saved.each_wanted(|input| grads[input].clone())
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: burn_cubecl::CubeRuntime>(
        &self,
        inputs: &[contract::cube::CubeValues<R>],
    ) -> Option<Vec<contract::cube::CubeValues<R>>> {
        // SAFETY: the caller has checked that the inputs are accepted.
        Some(unsafe { cube::launch(self, inputs) })
    }
}
