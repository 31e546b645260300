//! Element-wise ops. Those on real and interleaved tensors have native bodies, while those on split
//! tensors stay chains of float ops, which Fusion can join with their neighbours.

#[cfg(feature = "cubecl")]
mod cube;
mod portable;

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, Shape};

use crate::contract::floats::sum_to;
use crate::contract::{self, Form, Kept, Op, Run, Saved, Values, only};
use crate::formula::{ElementwiseOp, Function};
use crate::plan::storage::Format;

pub(crate) use portable::portable;

/// The shape that operands of the given shapes broadcast to.
pub(crate) fn broadcast_shape(shapes: impl Iterator<Item = Shape>) -> Shape {
    let shapes: Vec<_> = shapes.collect();
    let mut shape = shapes[0].clone();
    for other in &shapes[1..] {
        for (size, &other) in shape.iter_mut().zip(other.iter()) {
            assert!(
                *size == other || *size == 1 || other == 1,
                "element-wise op: shapes {shapes:?} do not broadcast; along each axis the sizes \
                 must be equal, or 1"
            );
            *size = if other == 1 { *size } else { other };
        }
    }
    shape
}

/// Applies an op to real or interleaved operands.
pub type OnPairs<B> = fn(ElementwiseOp, Vec<Values<B>>) -> Values<B>;

/// The [`OnPairs`] of code that knows only `B: Backend`.
pub fn on_pairs<B: Backend>(op: ElementwiseOp, operands: Vec<Values<B>>) -> Values<B> {
    only(contract::run::<B, _>(&op, operands))
}

/// `lhs·rhs`, or `lhs·conj(rhs)` if `conjugate`, for complex operands of one format and dtype.
pub fn multiply<B: Backend>(
    [lhs, rhs]: [Values<B>; 2],
    conjugate: bool,
    on_pairs: OnPairs<B>,
) -> Values<B> {
    let format = lhs.format();
    let apply = |function: Function, operands| match format {
        Format::Interleaved => on_pairs(function.into(), operands),
        _ => portable::<B>(function.into(), operands, format),
    };
    let rhs = if conjugate { apply(Function::Conj, vec![rhs]) } else { rhs };
    apply(Function::Mul, vec![lhs, rhs])
}

fn result_format(op: ElementwiseOp) -> Format {
    if op.result_is_real() { Format::Real } else { Format::Interleaved }
}

impl Op for ElementwiseOp {
    fn name(&self) -> &'static str {
        "element-wise op"
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let shape = broadcast_shape(inputs.iter().map(|input| input.shape.clone()));
        vec![Form { format: result_format(*self), shape }]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>, _: Run<B, Self>) -> Vec<Values<B>> {
        vec![portable::<B>(*self, inputs, Format::Interleaved)]
    }

    fn has_backward(&self) -> bool {
        self.gradient_of.is_none()
    }

    fn keeps(&self, tensor: Kept, _: &[bool]) -> bool {
        matches!(tensor, Kept::Input(_)) && !self.function.is_linear()
    }

    fn backward<B: Backend>(
        &self,
        saved: &Saved<B>,
        grads: Vec<Values<B>>,
        run: Run<B, Self>,
    ) -> Vec<Option<Values<B>>> {
        let grad = only(grads);
        saved.each_wanted(|index| {
            let grad = match (self.function, index) {
                (Function::Add, _) | (Function::Sub, 0) => grad.clone(),
                (function, _) => {
                    let kept = if function.is_linear() { 0 } else { saved.forms.len() };
                    let arguments = (0..kept).map(|input| saved.get(Kept::Input(input)));
                    let op = Self { function, gradient_of: Some(index) };
                    only(run(&op, arguments.chain([grad.clone()]).collect()))
                }
            };
            let shape = saved.forms[index].storage_shape();
            grad.map(|part| sum_to::<B>(part, &shape))
        })
    }

    #[cfg(feature = "cubecl")]
    fn cube<R: burn_cubecl::CubeRuntime>(
        &self,
        inputs: &[contract::cube::CubeValues<R>],
    ) -> Option<Vec<contract::cube::CubeValues<R>>> {
        Some(vec![cube::launch(*self, inputs)])
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: contract::cpu::CpuBackend, F: contract::cpu::CpuFloat>(
        &self,
        inputs: &[Values<B>],
    ) -> Option<Vec<Values<B>>> {
        let forms: Vec<_> = inputs.iter().map(Form::of).collect();
        let output = only(self.outputs(&forms));
        let views: Vec<_> = inputs.iter().map(|input| B::view::<F>(input.first())).collect();
        let layouts =
            forms.iter().zip(&views).map(|(form, view)| (&form.shape[..], &view.strides[..]));
        let (axes, rank) =
            (contract::cpu::merged_axes(&output.shape, layouts), output.shape.rank());
        let planes = crate::cpu::elementwise::evaluate(*self, &views, rank, &axes, output.format);
        let device = B::float_device(inputs[0].first());
        Some(vec![planes.map(|plane| B::from_vec(plane, output.storage_shape(), &device))])
    }
}
