//! Convolutions, their transposes and their weights' gradients, as one op.

mod portable;

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, TensorMetadata};

use super::contraction::Contracted;
use super::sum::{bias_gradient, plus_bias};
use super::tf32::is_tf32_allowed_in_convolutions;
use crate::contract::dtype::{in_at_least_f32, promote};
use crate::contract::{self, expect_one_device, prelude::*, zero_storage};
use crate::plan::contraction::{Contraction, Member, Strided};
use crate::plan::storage::{Format, Storage};

pub use crate::plan::convolution::{Geometry, Side, Slide};

/// Computes one side of a convolution (signal, weight or response) from the other two, which are complex, and
/// adds an optional per-channel bias.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Convolution {
    pub(super) geometry: Geometry,
    pub(super) result: Side,
    pub(super) conjugate: [bool; 2],
    pub(super) format: Format,
    pub(super) allows_tf32: bool,
}

/// Computes `result` from [`Side::operands`], in their widest dtype and in the first one's format.
/// Only the batch may be empty. Messages call the op `name`.
pub fn convolve<B: Backend>(
    name: &str,
    geometry: Geometry,
    result: Side,
    operands: [Values<B>; 2],
    bias: Option<Values<B>>,
) -> Values<B> {
    for (side, operand) in result.operands().into_iter().zip(&operands) {
        let (shape, expected) = (operand.shape(), geometry.shape(side));
        assert!(shape[..] == expected, "{name}: the {side:?} is {shape}, but must be {expected:?}");
    }
    let (shape, format) = (geometry.shape(result), operands[0].format());
    if let Some(bias) = bias.as_ref().map(Storage::shape) {
        assert!(bias[..] == [shape[1]], "{name}: the bias is {bias}, but must be [{}]", shape[1]);
    }
    let inputs: Vec<_> = operands.into_iter().chain(bias).collect();
    expect_one_device::<B>(name, &inputs);
    let inputs = promote::<B>(inputs);
    if geometry.batch == 0 {
        return zero_storage::<B>(format, shape.into(), inputs[0].dtype(), inputs[0].first());
    }
    let allows_tf32 = is_tf32_allowed_in_convolutions();
    only(contract::run::<B, _>(
        &Convolution { geometry, result, conjugate: [false; 2], format, allows_tf32 },
        inputs,
    ))
}

impl Op for Convolution {
    fn name(&self) -> &'static str {
        "convolution"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        let [lhs, rhs] = self.result.operands().map(|side| self.geometry.shape(side));
        let expected = [lhs, rhs, vec![self.geometry.shape(self.result)[1]]];
        (2..=3).contains(&inputs.len())
            && (inputs.iter().zip(expected))
                .all(|(input, shape)| input.shape[..] == shape && input.format != Format::Real)
    }

    fn outputs(&self, _: &[Form]) -> Vec<Form> {
        vec![Form { format: self.format, shape: self.geometry.shape(self.result).into() }]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        in_at_least_f32::<B>(inputs, |mut inputs| {
            let bias = inputs.split_off(2).pop();
            let operands = [0, 1].map(|at| inputs.remove(0).into_unpaired::<B>(self.conjugate[at]));
            let output = portable::convolve::<B>(&self.geometry, self.result, operands);
            vec![plus_bias::<B>(output, bias, 1).into_format::<B>(self.format)]
        })
    }

    fn keeps(&self, tensor: Kept, wanted: &[bool]) -> bool {
        matches!(tensor, Kept::Input(operand @ 0..2) if wanted[1 - operand])
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let grad = only(grads);
        saved.each_wanted(|input| {
            let form = &saved.forms[input];
            if input == 2 {
                return bias_gradient::<B>(grad.clone(), 1, form);
            }
            // Convolves the gradient with the other operand's conjugate. If this operand is itself
            // conjugated, both are conjugated once more.
            let (result, own) = (self.result.operands()[input], self.conjugate[input]);
            let mut operands = vec![grad.clone(), saved.get(Kept::Input(1 - input))];
            let mut conjugate = [own, own == self.conjugate[1 - input]];
            if result.operands()[0] != self.result {
                operands.reverse();
                conjugate.reverse();
            }
            only(contract::run::<B, _>(
                &Self { result, conjugate, format: form.format, ..self.clone() },
                operands,
            ))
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

impl Contracted for Convolution {
    fn contractions(&self, inputs: &[Strided], output: &Strided) -> Vec<Contraction> {
        let operands = [0, 1].map(|at| Member::new(&inputs[at], self.conjugate[at]));
        self.geometry.contractions(self.result, operands, inputs.get(2), output)
    }

    fn allows_tf32(&self) -> bool {
        self.allows_tf32
    }

    #[cfg(feature = "cubecl")]
    fn plans() -> &'static super::contraction::plans::Plans<Self> {
        static PLANS: super::contraction::plans::Plans<Convolution> = contract::Cache::new();
        &PLANS
    }
}
