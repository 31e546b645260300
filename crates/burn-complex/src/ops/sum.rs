//! The sum over any axes at once, and its adjoint.

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, Shape, TensorMetadata};

use super::contraction::Contracted;
use crate::contract::floats::{expand, reshape, sum_to};
use crate::contract::{self, Form, Kept, Op, Run, Saved, Values, only};
use crate::plan::contraction::{Contraction, Strided};

/// Sums its input over each axis that the output has of length 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sum {
    output: Form,
}

/// Sums `values`, which are not empty, down to the shape of `output`, and stores them in its format.
pub fn sum<B: Backend>(values: Values<B>, output: Form) -> Values<B> {
    only(contract::run::<B, _>(&Sum { output }, vec![values]))
}

/// Repeats its input along each axis of length 1.
#[derive(Clone, Debug)]
pub struct Spread {
    shape: Shape,
}

/// A view of `values` in a `shape` that is not empty. It does what broadcasting would, but its
/// gradient is a [`Sum`], where Burn's takes one unit for each result unless it may tune itself.
pub fn spread<B: Backend>(values: Values<B>, shape: Shape) -> Values<B> {
    only(contract::run::<B, _>(&Spread { shape }, vec![values]))
}

/// The gradient of a bias of the given form that was added along axis `dim` of a result.
pub(super) fn bias_gradient<B: Backend>(grad: Values<B>, dim: usize, bias: &Form) -> Values<B> {
    let shape: Shape =
        (0..grad.rank()).map(|axis| if axis == dim { bias.shape[0] } else { 1 }).collect();
    sum::<B>(grad, Form { format: bias.format, shape })
        .map(|part| reshape::<B>(part, bias.storage_shape()))
}

impl Op for Sum {
    fn name(&self) -> &'static str {
        "sum"
    }

    fn outputs(&self, _: &[Form]) -> Vec<Form> {
        vec![self.output.clone()]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>, _: Run<B, Self>) -> Vec<Values<B>> {
        let input = only(inputs);
        let shape = input.format().storage_shape(self.output.shape.clone());
        vec![input.map(|part| sum_to::<B>(part, &shape)).into_format::<B>(self.output.format)]
    }

    fn keeps(&self, _: Kept, _: &[bool]) -> bool {
        false
    }

    fn backward<B: Backend>(
        &self,
        saved: &Saved<B>,
        grads: Vec<Values<B>>,
        _: Run<B, Self>,
    ) -> Vec<Option<Values<B>>> {
        let input = &saved.forms[0];
        let grad = only(grads).into_format::<B>(input.format);
        vec![Some(grad.map(|part| expand::<B>(part, &input.storage_shape())))]
    }

    #[cfg(feature = "cubecl")]
    fn cube<R: burn_cubecl::CubeRuntime>(
        &self,
        inputs: &[crate::contract::cube::CubeValues<R>],
    ) -> Option<Vec<crate::contract::cube::CubeValues<R>>> {
        super::contraction::cube::run(self, inputs)
    }
}

impl Contracted for Sum {
    fn contractions(&self, inputs: &[Strided], output: &Strided) -> Vec<Contraction> {
        vec![crate::plan::product::sum(&inputs[0], output)]
    }

    fn allows_tf32(&self) -> bool {
        false
    }
}

impl Op for Spread {
    fn name(&self) -> &'static str {
        "spread"
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        vec![Form { format: inputs[0].format, shape: self.shape.clone() }]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>, _: Run<B, Self>) -> Vec<Values<B>> {
        let input = only(inputs);
        let shape = input.format().storage_shape(self.shape.clone());
        vec![input.map(|part| expand::<B>(part, &shape))]
    }

    fn has_kernels(&self) -> bool {
        false
    }

    fn keeps(&self, _: Kept, _: &[bool]) -> bool {
        false
    }

    fn backward<B: Backend>(
        &self,
        saved: &Saved<B>,
        grads: Vec<Values<B>>,
        _: Run<B, Self>,
    ) -> Vec<Option<Values<B>>> {
        vec![Some(sum::<B>(only(grads), saved.forms[0].clone()))]
    }
}
