//! Seeded calls of formulas, and of the layers that are made of them.

use burn::module::{Param, ParamId};
use burn::prelude::*;
use burn::tensor::TensorPrimitive;
use burn_complex::backend::Format;
use burn_complex::contract::Values;
use burn_complex::ops::fused::{self, Arithmetic, Output, Parts, evaluate};
use burn_complex::prelude::*;
use burn_complex_nn::{ComplexGroupNormConfig, ComplexInstanceNormConfig, ComplexRmsNormConfig};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::agreement::{Bodies, Case, Operand, View};

const VIEWS: [View; 4] = [View::Packed, View::Sliced, View::Permuted, View::Broadcast];

/// A formula with two stages of sums. It reads a complex tensor, a table with a row for each sum and a
/// tensor of a third shape, and writes at each position and for each sum.
#[derive(Debug)]
pub struct FormulaCase {
    operands: Vec<Operand>,
    reduced: Vec<usize>,
}

impl FormulaCase {
    /// Sizes on both sides of each kernel's vectors, runs and widths, in every view.
    pub fn seeded(seed: u64, format: Format) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut shape: Vec<_> = [&[1, 2, 3][..], &[1, 4, 33], &[2, 18, 131, 600]]
            .map(|lens| *lens.choose(&mut rng).expect("there are choices"))
            .into();
        shape.rotate_left(rng.random_range(0..3));
        Self::of(
            shape,
            [rng.random_range(1..8), rng.random_range(0..8)],
            format,
            VIEWS[seed as usize % 4],
        )
    }

    /// The bits of `dropped` name the axes that the sums lack, and those that the third operand does.
    pub fn of(shape: Vec<usize>, dropped: [u8; 2], format: Format, view: View) -> Self {
        let [reduced, third] = dropped.map(|bits| -> Vec<_> {
            (0..3).map(|axis| if bits >> axis & 1 == 1 { 1 } else { shape[axis] }).collect()
        });
        let table = Operand { format: Format::Real, shape: [&reduced[..], &[3]].concat(), view };
        let third = Operand { format: Format::Split, shape: third, view: View::Packed };
        Self { operands: vec![Operand { format, shape, view }, table, third], reduced }
    }
}

impl Case for FormulaCase {
    fn operands(&self) -> Vec<Operand> {
        self.operands.clone()
    }

    fn apply<B: Backend>(&self, inputs: Vec<Values<B>>, _: Bodies) -> Vec<Values<B>> {
        let mut operands: Vec<_> = inputs.into_iter().map(fused::Operand::<B>::of).collect();
        operands[1].dims = self.reduced.clone().into();
        let ports = [operands[0].port(), operands[1].port()];
        let reduced = Some(operands[1].dims.clone());
        evaluate::<B>("formula", operands, reduced, |tape, given| {
            let ([z, third], table) =
                ([0, 2].map(|at| Parts::new(given[at][0], given[at][1])), &given[1]);
            let centred = z - z.map(|part| (part * table[0]).mean());
            let size = (centred.dot(centred).mean() + tape.scalar(0.5)).sqrt();
            let Parts { re, im } = centred.scale(table[1].exp() / size) * third;
            let each = vec![re.abs().plus(1.0).log(), im.at_least(table[2]).sin()];
            let once = vec![size * table[2], table[1].cos(), z.re.mean()];
            ports
                .into_iter()
                .zip([each, once])
                .map(|(port, floats)| Output { port, floats })
                .collect()
        })
    }
}

/// A norm of `[2, 6, 5]`, whose oracle is written in Burn's float ops.
#[derive(Clone, Copy, Debug)]
pub enum Norm {
    /// With so many groups.
    Group(usize),
    /// Of each channel.
    Instance,
    /// Along the last axis.
    Rms,
}

/// A [`Norm`] of an input in some view, to which this much is added.
#[derive(Debug)]
pub struct NormCase(pub Norm, pub View, pub f64);

fn real<B: Backend, const D: usize>(values: &Values<B>, part: usize) -> Tensor<B, D> {
    Tensor::from_primitive(TensorPrimitive::Float(values.clone().into_vec().swap_remove(part)))
}

fn param<B: Backend, const D: usize>(values: &Values<B>, part: usize) -> Param<Tensor<B, D>> {
    Param::initialized(ParamId::new(), real(values, part))
}

/// `γ·(V + εI)^(−1/2)·(z − mean) + β` over each of `groups` stretches of a sample.
fn whitened<B: Backend>(
    parts: [Tensor<B, 3>; 2],
    groups: usize,
    [gamma, beta]: [&Values<B>; 2],
) -> [Tensor<B, 3>; 2] {
    let dims = parts[0].dims();
    let [re, im] = parts
        .map(|part| part.reshape([2, groups as i32, -1]))
        .map(|part| part.clone() - part.mean_dim(2));
    let moment = |lhs: &Tensor<B, 3>, rhs: &Tensor<B, 3>| (lhs.clone() * rhs.clone()).mean_dim(2);
    let (rr, ri, ii) = (moment(&re, &re) + 1e-5, moment(&re, &im), moment(&im, &im) + 1e-5);
    let root = (rr.clone() * ii.clone() - ri.clone().square()).sqrt();
    let divisor = root.clone() * (rr.clone() + ii.clone() + root.clone() * 2.0).sqrt();
    let white =
        [re.clone() * (ii + root.clone()) - im.clone() * ri.clone(), im * (rr + root) - re * ri];
    let [re, im] = white.map(|part| (part / divisor.clone()).reshape(dims));
    let gain = |column: usize| real::<B, 2>(gamma, 0).narrow(1, column, 1).reshape([1, -1, 1]);
    [0, 1].map(|part| {
        re.clone() * gain(part)
            + im.clone() * gain(part + 1)
            + real::<B, 1>(beta, part).reshape([1, -1, 1])
    })
}

impl Case for NormCase {
    fn operands(&self) -> Vec<Operand> {
        let packed =
            |format, shape: &[usize]| Operand { format, shape: shape.into(), view: View::Packed };
        let input = Operand { view: self.1, ..packed(Format::Split, &[2, 6, 5]) };
        match self.0 {
            Norm::Rms => vec![input, packed(Format::Real, &[5])],
            _ => vec![input, packed(Format::Real, &[6, 3]), packed(Format::Split, &[6])],
        }
    }

    fn apply<B: Backend>(&self, inputs: Vec<Values<B>>, bodies: Bodies) -> Vec<Values<B>> {
        // The input is rounded as f32 would, so that the oracle sees the same numbers.
        let [re, im] = [0, 1].map(|part| {
            let moved = real::<B, 3>(&inputs[0], part) + self.2;
            let dtype = moved.dtype();
            moved.cast(burn::tensor::DType::F32).cast(dtype)
        });
        let (z, device) =
            (Tensor::<B, 3, Complex>::from_parts(re.clone(), im.clone()), re.device());
        macro_rules! run {
            ($config:expr) => {{
                let mut layer = $config.init(&device);
                layer.gamma = param(&inputs[1], 0);
                layer.beta = ComplexParam { re: param(&inputs[2], 0), im: param(&inputs[2], 1) };
                layer.forward(z).into_parts().into()
            }};
        }
        let parts: [Tensor<B, 3>; 2] = match (self.0, bodies) {
            (Norm::Group(groups), Bodies::Best) => run!(ComplexGroupNormConfig::new(groups, 6)),
            (Norm::Instance, Bodies::Best) => run!(ComplexInstanceNormConfig::new(6)),
            (Norm::Rms, Bodies::Best) => {
                let mut layer = ComplexRmsNormConfig::new(5).init(&device);
                layer.gamma = param(&inputs[1], 0);
                layer.forward(z).into_parts().into()
            }
            (Norm::Group(groups), _) => whitened([re, im], groups, [&inputs[1], &inputs[2]]),
            (Norm::Instance, _) => whitened([re, im], 6, [&inputs[1], &inputs[2]]),
            (Norm::Rms, _) => {
                let size = ((re.clone().square() + im.clone().square()).mean_dim(2) + 1e-5).sqrt();
                [re, im].map(|part| {
                    part / size.clone() * real::<B, 1>(&inputs[1], 0).reshape([1, 1, 5])
                })
            }
        };
        let [re, im] = parts.map(|part| part.into_primitive().tensor());
        vec![Values::<B>::Split { re, im }]
    }
}
