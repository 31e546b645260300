//! A backward pass from a given gradient. Burn starts only from ones, and a loss that made the
//! gradient would add passes over memory that PyTorch's side does not have.

use burn::backend::Autodiff;
use burn::backend::autodiff::checkpoint::{base::Checkpointer, strategy::NoCheckpointing};
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops};
use burn::prelude::*;
use burn::tensor::backend::AutodiffBackend;
use burn::tensor::ops::FloatTensor;
use burn_complex::backend::ComplexTensorBackend;
use burn_complex::prelude::*;

/// Hands each float tensor of an output its share of the gradient.
#[derive(Debug)]
struct Cotangent<B: Backend>(Vec<FloatTensor<B>>);

impl<B: Backend> Backward<B, 2> for Cotangent<B> {
    type State = ();

    fn backward(self, ops: Ops<(), 2>, grads: &mut Gradients, _: &mut Checkpointer) {
        for (parent, grad) in ops.parents.into_iter().flatten().zip(self.0) {
            grads.register::<B>(parent.id, grad);
        }
    }
}

fn floats<B: Backend, const D: usize, L: Layout<B>>(
    z: Tensor<B, D, Complex<L>>,
) -> Vec<FloatTensor<B>> {
    L::Backend::into_storage(z.into_primitive()).into_vec()
}

pub fn backward_from<B: Backend, const D: usize, L: Layout<B> + Layout<Autodiff<B>>>(
    output: Tensor<Autodiff<B>, D, Complex<L>>,
    grad: Tensor<B, D, Complex<L>>,
) -> Gradients {
    let device = grad.device();
    backward_from_floats::<B>(floats(output), floats(grad), &device)
}

pub fn backward_from_real<B: Backend, const D: usize>(
    output: Tensor<Autodiff<B>, D>,
    grad: Tensor<B, D>,
) -> Gradients {
    let device = grad.device();
    let (output, grad) = (output.into_primitive().tensor(), grad.into_primitive().tensor());
    backward_from_floats::<B>(vec![output], vec![grad], &device)
}

pub fn backward_from_floats<B: Backend>(
    parts: Vec<FloatTensor<Autodiff<B>>>,
    grads: Vec<FloatTensor<B>>,
    device: &B::Device,
) -> Gradients {
    let loss = Tensor::<B, 1>::empty([1], device).into_primitive().tensor();
    let nodes = [0, parts.len() - 1].map(|part| parts[part].node.clone());
    let loss =
        Cotangent::<B>(grads).prepare::<NoCheckpointing>(nodes).compute_bound().stateless(loss);
    Autodiff::<B>::backward(loss)
}
