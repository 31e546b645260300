//! Element-wise ops.

mod native;
mod portable;

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, Shape, TensorMetadata};

use super::sum::{broadcasts_to, sum};
use crate::contract::dtype::in_at_least_f32;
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

/// Applies an op to real or split operands. A linear one is at most one float op on each part, which
/// Burn can run and differentiate by itself.
pub(crate) fn on_planes<B: Backend>(op: ElementwiseOp, operands: Vec<Values<B>>) -> Values<B> {
    let broadcasts = operands.iter().any(|operand| operand.shape() != operands[0].shape());
    match op.function.is_linear() && !broadcasts {
        true => portable::<B>(op, operands, Format::Split),
        false => only(contract::run::<B, _>(&ElementwiseOp { is_split: true, ..op }, operands)),
    }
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
        _ => on_planes::<B>(function.into(), operands),
    };
    let rhs = if conjugate { apply(Function::Conj, vec![rhs]) } else { rhs };
    apply(Function::Mul, vec![lhs, rhs])
}

fn format_of(op: ElementwiseOp, is_real: bool) -> Format {
    match (is_real, op.is_split) {
        (true, _) => Format::Real,
        (_, true) => Format::Split,
        _ => Format::Interleaved,
    }
}

fn result_format(op: ElementwiseOp) -> Format {
    format_of(op, op.result_is_real())
}

impl Op for ElementwiseOp {
    fn name(&self) -> &'static str {
        self.function.name()
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        let formats = self.takes_reals().map(|is_real| format_of(*self, is_real));
        inputs.iter().map(|input| input.format).eq(formats) && {
            let shape = broadcast_shape(inputs.iter().map(|input| input.shape.clone()));
            inputs.iter().all(|input| broadcasts_to(&input.shape, &shape))
        }
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let shape = broadcast_shape(inputs.iter().map(|input| input.shape.clone()));
        vec![Form { format: result_format(*self), shape }]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>, _: Run<B, Self>) -> Vec<Values<B>> {
        vec![portable::<B>(*self, inputs, format_of(*self, false))]
    }

    fn has_kernels(&self) -> bool {
        !(self.is_split && self.function == Function::Join)
    }

    /// Burn's chain would call a shader's own sine.
    fn is_worth_joining(&self, is_shader: bool) -> bool {
        let function = self.function;
        self.is_split
            && (function.is_linear() || function.is_short())
            && !(is_shader && matches!(function, Function::Polar | Function::Analytic(_)))
    }

    fn has_backward(&self) -> bool {
        self.gradient_of.is_none()
    }

    fn keeps(&self, tensor: Kept, wanted: &[bool]) -> bool {
        match (tensor, self.function) {
            (Kept::Input(at), Function::Mul | Function::MulReal) if self.is_split => wanted[1 - at],
            (Kept::Input(_), function) => !function.is_linear(),
            (Kept::Output(_), _) => false,
        }
    }

    fn backward<B: Backend>(
        &self,
        saved: &Saved<B>,
        grads: Vec<Values<B>>,
        run: Run<B, Self>,
    ) -> Vec<Option<Values<B>>> {
        let grad = only(grads);
        // An interleaved op goes through `run`, where a backend's author may have put kernels.
        if self.is_split && !self.function.is_linear() {
            return native::gradients::<B>(*self, saved, grad);
        }
        saved.each_wanted(|index| {
            let shape = saved.forms[index].shape.clone();
            if let (Function::Add, _) | (Function::Sub, 0) = (self.function, index) {
                return sum::<B>(grad.clone(), shape);
            }
            let kept = if self.function.is_linear() { 0 } else { saved.forms.len() };
            let arguments = (0..kept).map(|input| saved.get(Kept::Input(input)));
            let op = Self { gradient_of: Some(index), ..*self };
            only(in_at_least_f32::<B>(arguments.chain([grad.clone()]).collect(), |operands| {
                vec![sum::<B>(only(run(&op, operands)), shape)]
            }))
        })
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: burn_cubecl::CubeRuntime>(
        &self,
        inputs: &[contract::cube::CubeValues<R>],
    ) -> Option<Vec<contract::cube::CubeValues<R>>> {
        let (pass, read) = native::pass(*self, inputs);
        // SAFETY: the pass was recorded for these inputs.
        unsafe { pass.cube(&read) }
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: contract::cpu::CpuBackend, F: contract::cpu::CpuFloat>(
        &self,
        inputs: &[Values<B>],
    ) -> Option<Vec<Values<B>>> {
        if let (Function::Mul, None, [lhs, rhs]) = (self.function, self.gradient_of, inputs)
            && lhs.shape() == rhs.shape()
        {
            let (shape, views) =
                (lhs.first().shape(), [lhs, rhs].map(|z| z.as_ref().map(B::view::<F>)));
            if views.iter().flat_map(|z| z.as_ref().into_vec()).all(|view| view.is_packed(&shape)) {
                let [left, right] = views.each_ref().map(|z| z.as_ref().map(|view| &*view.data));
                let planes =
                    crate::cpu::multiply::multiply(left, right, lhs.shape().num_elements());
                let device = B::float_device(lhs.first());
                return Some(vec![planes.map(|plane| B::from_vec(plane, shape.clone(), &device))]);
            }
        }
        let (pass, read) = native::pass(*self, inputs);
        pass.cpu::<B, F>(&read)
    }
}
