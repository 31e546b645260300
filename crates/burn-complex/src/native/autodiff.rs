//! One graph node for each interleaved op, whose backward pass is another interleaved op.

use alloc::{vec, vec::Vec};

use burn_autodiff::Autodiff;
use burn_autodiff::checkpoint::{base::Checkpointer, strategy::CheckpointStrategy};
use burn_autodiff::grads::Gradients;
use burn_autodiff::ops::{Backward, Ops, OpsKind, broadcast_shape};
use burn_backend::tensor::FloatTensor;
use burn_backend::{Shape, TensorMetadata};

use crate::backend::{ElementwiseOp, Format, InterleavedOps, Storage};
use crate::formula::Function;
use crate::ops::on_parts;

#[derive(Clone, Copy, Debug)]
enum Node {
    Elementwise(Function),
    Matmul,
}

#[derive(Clone, Debug)]
struct Saved<B: InterleavedOps> {
    /// Empty for a linear function.
    arguments: Vec<Storage<FloatTensor<B>>>,
    /// The stored shape of each argument, to undo broadcasting.
    shapes: Vec<Shape>,
}

impl Node {
    fn forward<B: InterleavedOps>(
        self,
        mut arguments: Vec<Storage<FloatTensor<B>>>,
    ) -> FloatTensor<B> {
        match self {
            Self::Elementwise(function) => {
                B::interleaved_elementwise(function.into(), arguments).into_first()
            }
            Self::Matmul => {
                let lhs = arguments.remove(0).into_first();
                B::interleaved_matmul(lhs, arguments.remove(0).into_first())
            }
        }
    }

    fn gradient<B: InterleavedOps>(
        self,
        index: usize,
        arguments: &[Storage<FloatTensor<B>>],
        grad: FloatTensor<B>,
    ) -> FloatTensor<B> {
        match (self, index) {
            (Self::Elementwise(Function::Add), _) | (Self::Elementwise(Function::Sub), 0) => grad,
            (Self::Elementwise(function), _) => {
                let op = ElementwiseOp { function, gradient_of: Some(index) };
                let mut operands = arguments.to_vec();
                operands.push(Storage::from_tensors(
                    ElementwiseOp::from(function).result_format(),
                    [grad],
                ));
                B::interleaved_elementwise(op, operands).into_first()
            }
            (Self::Matmul, 0) => B::interleaved_matmul(grad, adjoint::<B>(&arguments[1])),
            (Self::Matmul, _) => B::interleaved_matmul(adjoint::<B>(&arguments[0]), grad),
        }
    }

    fn track<B: InterleavedOps, C: CheckpointStrategy, const N: usize>(
        self,
        arguments: Vec<Storage<FloatTensor<Autodiff<B, C>>>>,
    ) -> FloatTensor<Autodiff<B, C>> {
        let nodes: [_; N] = core::array::from_fn(|index| arguments[index].first().node.clone());
        let arguments: Vec<_> = (arguments.into_iter())
            .map(|argument| argument.map(|tensor| tensor.primitive))
            .collect();
        match Backward::<B, N>::prepare::<C>(self, nodes).compute_bound().stateful() {
            OpsKind::UnTracked(node) => node.finish(self.forward::<B>(arguments)),
            OpsKind::Tracked(node) => {
                let is_linear = matches!(self, Self::Elementwise(function) if function.is_linear());
                let saved = Saved {
                    arguments: if is_linear { Vec::new() } else { arguments.clone() },
                    shapes: arguments.iter().map(|argument| argument.first().shape()).collect(),
                };
                node.finish(saved, self.forward::<B>(arguments))
            }
        }
    }
}

fn adjoint<B: InterleavedOps>(matrix: &Storage<FloatTensor<B>>) -> FloatTensor<B> {
    let rank = matrix.rank();
    let conjugate = B::interleaved_elementwise(Function::Conj.into(), vec![matrix.clone()]);
    B::float_swap_dims(conjugate.into_first(), rank - 2, rank - 1)
}

impl<B: InterleavedOps, const N: usize> Backward<B, N> for Node {
    type State = Saved<B>;

    fn backward(self, ops: Ops<Saved<B>, N>, grads: &mut Gradients, _: &mut Checkpointer) {
        let grad = grads.consume::<B>(&ops.node);
        for (index, parent) in ops.parents.into_iter().enumerate() {
            if let Some(parent) = parent {
                let grad = self.gradient::<B>(index, &ops.state.arguments, grad.clone());
                grads
                    .register::<B>(parent.id, broadcast_shape::<B>(grad, &ops.state.shapes[index]));
            }
        }
    }
}

impl<B: InterleavedOps, C: CheckpointStrategy> InterleavedOps for Autodiff<B, C> {
    fn interleaved_elementwise(
        op: ElementwiseOp,
        operands: Vec<Storage<FloatTensor<Self>>>,
    ) -> Storage<FloatTensor<Self>> {
        let node = Node::Elementwise(op.function);
        let result = match (op.gradient_of, operands.len()) {
            // A backward pass that is itself differentiated.
            (Some(_), _) => {
                return on_parts::elementwise::<Self>(op, operands, Format::Interleaved);
            }
            (None, 1) => node.track::<B, C, 1>(operands),
            (None, _) => node.track::<B, C, 2>(operands),
        };
        Storage::from_tensors(op.result_format(), [result])
    }

    fn interleaved_matmul(lhs: FloatTensor<Self>, rhs: FloatTensor<Self>) -> FloatTensor<Self> {
        Node::Matmul.track::<B, C, 2>(vec![Storage::Interleaved(lhs), Storage::Interleaved(rhs)])
    }
}
