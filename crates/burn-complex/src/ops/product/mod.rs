//! The matrix product.

mod portable;

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, Shape, TensorMetadata};

use super::contraction::Contracted;
use super::sum::{bias_gradient, broadcasts_to};
use super::tf32::is_tf32_allowed;
use crate::contract::dtype::promote;
use crate::contract::{self, expect_one_device, prelude::*, zero_storage};
use crate::plan::contraction::{Contraction, Strided};
use crate::plan::storage::{Format, Storage};

/// `lhs·rhs + bias`, for operands of one rank. The bias is optional, and is real if both operands are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    /// Whether each operand stands for its conjugate transpose.
    pub(super) adjoint: [bool; 2],
    /// The product is summed over batch axes where this has length 1. A real output keeps the real parts.
    pub(super) output: Form,
    pub(super) allows_tf32: bool,
    /// Whether the matrices lie along the first two axes of each tensor, and not along the last two.
    pub(super) matrices_lead: bool,
    /// Whether the bias has a value for each row, and not for each column.
    pub(super) biases_rows: bool,
}

/// Checks the operands, and multiplies them in their widest dtype. Messages call the op `name`. With a bias,
/// the inner size must not be zero.
pub fn multiply<B: Backend>(
    name: &str,
    operands: [Values<B>; 2],
    bias: Option<Values<B>>,
    format: Format,
) -> Values<B> {
    multiply_adjoints::<B>(name, operands.map(|operand| (operand, false)), bias, format)
}

/// As [`multiply`], where each operand may stand for its conjugate transpose.
pub(crate) fn multiply_adjoints<B: Backend>(
    name: &str,
    operands: [(Values<B>, bool); 2],
    bias: Option<Values<B>>,
    format: Format,
) -> Values<B> {
    let [left, right] = operands.each_ref().map(|(operand, is_adjoint)| match is_adjoint {
        true => transposed_shape(operand.shape()),
        false => operand.shape(),
    });
    let (adjoint, [lhs, rhs]) = ([operands[0].1, operands[1].1], operands.map(|each| each.0));
    let axes = left.rank().saturating_sub(2);
    let fits = |axis: usize| left[axis] == right[axis] || left[axis] == 1 || right[axis] == 1;
    assert!(
        left.rank() >= 2 && left.rank() == right.rank() && (0..axes).all(fits),
        "{name}: needs matrices whose leading axes broadcast, got {left} and {right}"
    );
    assert!(
        left[axes + 1] == right[axes],
        "{name}: the inner sizes of {left} and {right} differ; the first needs a column for each \
         row of the second"
    );
    let columns = right[axes + 1];
    if let Some(bias) = bias.as_ref().map(Storage::shape) {
        assert!(bias[..] == [columns], "{name}: the bias is {bias}, but must be [{columns}]");
    }
    let inputs: Vec<_> = [lhs, rhs].into_iter().chain(bias).collect();
    expect_one_device::<B>(name, &inputs);
    let inputs = promote::<B>(inputs);

    let batch = (0..axes).map(|axis| if left[axis] == 1 { right[axis] } else { left[axis] });
    let shape = batch.chain([left[axes], columns]).collect();
    if left.num_elements() == 0 || right.num_elements() == 0 {
        return zero_storage::<B>(format, shape, inputs[0].dtype(), inputs[0].first());
    }
    only(contract::run::<B, _>(
        &Product { adjoint, ..Product::new(Form { format, shape }) },
        inputs,
    ))
}

/// The shape with its last two axes swapped.
pub(crate) fn transposed_shape(mut shape: Shape) -> Shape {
    let last = shape.rank() - 1;
    shape.swap(last - 1, last);
    shape
}

/// Applies a real `[1, inputs, outputs]` weight and its bias along the middle axis of a real rank-3 tensor.
/// No operand may be empty.
pub fn mix_rows<B: Backend>(
    name: &str,
    [weight, input]: [Values<B>; 2],
    bias: Option<Values<B>>,
) -> Values<B> {
    let mut output = Form::of(&input);
    output.shape[1] = weight.shape()[2];
    let inputs: Vec<_> = [weight, input].into_iter().chain(bias).collect();
    expect_one_device::<B>(name, &inputs);
    let op = Product { adjoint: [true, false], biases_rows: true, ..Product::new(output) };
    only(contract::run::<B, _>(&op, promote::<B>(inputs)))
}

/// `[batch, inputs, ..]` times `[inputs, outputs, ..]`, with a matrix for each position along the other axes.
/// The weight must not be empty.
pub fn mix_channels<B: Backend>(name: &str, operands: [Values<B>; 2]) -> Values<B> {
    expect_one_device::<B>(name, &operands);
    let inputs = promote::<B>(operands.into());
    let mut output = Form::of(&inputs[0]);
    output.shape[1] = inputs[1].shape()[1];
    if output.shape.contains(&0) {
        return zero_storage::<B>(
            output.format,
            output.shape,
            inputs[0].dtype(),
            inputs[0].first(),
        );
    }
    let op = Product { matrices_lead: true, ..Product::new(output) };
    only(contract::run::<B, _>(&op, inputs))
}

impl Product {
    pub(super) fn new(output: Form) -> Self {
        let (adjoint, allows_tf32) = ([false; 2], is_tf32_allowed());
        Self { adjoint, output, allows_tf32, matrices_lead: false, biases_rows: false }
    }

    /// The axis of the output along which the bias lies.
    fn bias_axis(&self) -> usize {
        self.output.shape.rank() - 1 - usize::from(self.biases_rows)
    }

    /// Reorders sizes or strides so that the two matrix axes come last.
    fn in_usual_order(&self, axes: &[usize]) -> Vec<usize> {
        let first = if self.matrices_lead { axes.len().min(2) } else { 0 };
        [&axes[first..], &axes[..first]].concat()
    }

    /// The same product of tensors whose axes are [in the usual order](Self::in_usual_order).
    fn usual(&self) -> Self {
        let output = Form { shape: self.in_usual_order(&self.output.shape).into(), ..self.output };
        Self { output, matrices_lead: false, ..*self }
    }
}

impl Op for Product {
    fn name(&self) -> &'static str {
        "matmul"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        if self.matrices_lead {
            let usual =
                |form: &Form| Form { shape: self.in_usual_order(&form.shape).into(), ..*form };
            return inputs.len() == 2
                && self.usual().accepts(&[usual(&inputs[0]), usual(&inputs[1])]);
        }
        let ([lhs, rhs, bias @ ..], output) = (inputs, &self.output.shape) else { return false };
        let axes = output.rank() - 2;
        if [lhs, rhs].iter().any(|operand| operand.shape.rank() != output.rank()) {
            return false;
        }
        let [[rows, depth], [steps, columns]] = [0, 1].map(|at| {
            let (shape, is_adjoint) = (&inputs[at].shape, usize::from(self.adjoint[at]));
            [shape[axes + is_adjoint], shape[axes + 1 - is_adjoint]]
        });
        let is_real = lhs.format == Format::Real && rhs.format == Format::Real;
        let batch: Vec<_> = (0..axes).map(|axis| lhs.shape[axis].max(rhs.shape[axis])).collect();
        [&lhs.shape, &rhs.shape, output].iter().all(|shape| broadcasts_to(&shape[..axes], &batch))
            && (depth == steps && output[axes..] == [rows, columns])
            && (!is_real || self.output.format == Format::Real)
            && bias.len() <= 1
            && bias.iter().all(|bias| {
                bias.shape[..] == [output[self.bias_axis()]]
                    && (bias.format == Format::Real) == is_real
            })
    }

    fn outputs(&self, _: &[Form]) -> Vec<Form> {
        vec![self.output.clone()]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        vec![self.in_float_ops::<B>(inputs)]
    }

    fn keeps(&self, tensor: Kept, wanted: &[bool]) -> bool {
        matches!(tensor, Kept::Input(operand @ 0..2) if wanted[1 - operand])
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let (grad, [left, right]) = (only(grads), self.adjoint);
        saved.each_wanted(|input| {
            let (grad, output) = (grad.clone(), saved.forms[input].clone());
            if input == 2 {
                return bias_gradient::<B>(grad, self.bias_axis(), &output);
            }
            let other = saved.get(Kept::Input(1 - input));
            let (operands, adjoint) = match (input, self.adjoint[input]) {
                (0, false) => ([grad, other], [false, !right]),
                (0, true) => ([other, grad], [right, true]),
                (_, false) => ([other, grad], [!left, false]),
                (_, true) => ([grad, other], [true, left]),
            };
            only(contract::run::<B, _>(&Self { adjoint, output, ..*self }, operands.into()))
        })
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        super::contraction::cube::run(self, inputs)
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        Some(super::contraction::cpu::run::<B, F>(self, inputs))
    }
}

impl Contracted for Product {
    fn contractions(&self, inputs: &[Strided], output: &Strided) -> Vec<Contraction> {
        let [lhs, rhs, output] = [&inputs[0], &inputs[1], output].map(|tensor| Strided {
            shape: self.in_usual_order(&tensor.shape),
            strides: self.in_usual_order(&tensor.strides),
            ..*tensor
        });
        let bias = inputs.get(2).map(|bias| (bias, self.bias_axis()));
        vec![crate::plan::product::matmul([&lhs, &rhs], self.adjoint, bias, &output)]
    }

    fn allows_tf32(&self) -> bool {
        self.allows_tf32
    }

    #[cfg(feature = "cubecl")]
    fn plans() -> &'static super::contraction::plans::Plans<Self> {
        static PLANS: super::contraction::plans::Plans<Product> = contract::Cache::new();
        &PLANS
    }
}
