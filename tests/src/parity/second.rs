//! Second derivatives of the parity cases' ops, against finite differences of the first in f64.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow};
use burn::backend::Autodiff;
use burn::tensor::{DType, Tensor};
use burn_complex::prelude::*;
use burn_complex_fft::FftBackend;

use super::case::{Args, Array, Case, Compare, Family};
use super::ops::evaluate;
use super::value::Value;
use crate::check::{TestLayout, Values, dot, panic_message};

const STEP: f64 = 1e-7;
const CASES_OF_EACH_OP: usize = 2;

type Twice<B> = Autodiff<Autodiff<B>>;

/// The name and the relative error of the first few cases of each op that have several values.
pub fn second_derivative_errors<B: FftBackend, L: TestLayout<B> + Layout<Twice<B>>>(
    family: &Family,
) -> Vec<(String, Result<f64>)> {
    let mut counts = HashMap::<_, usize>::new();
    let is_chosen = |case: &&Case| {
        let is_smooth = case.cotangent.is_some() && matches!(case.compare, Compare::L2);
        is_smooth && family.array(&case.inputs[0]).is_ok_and(|first| first.values.len() > 8) && {
            let count = counts.entry(case.op.clone()).or_default();
            *count += 1;
            *count <= CASES_OF_EACH_OP
        }
    };
    let outcome = |(case, is_on_axes): (&Case, bool)| {
        let error = panic_message(|| error::<B, L>(case, family, is_on_axes));
        (
            case.name.clone() + if is_on_axes { " on the axes" } else { "" },
            error.unwrap_or_else(|message| Err(anyhow!(message))),
        )
    };
    family
        .cases
        .iter()
        .filter(is_chosen)
        .flat_map(|case| [(case, false), (case, true)])
        .map(outcome)
        .collect()
}

/// Moves some values onto an axis or a diagonal, away from any branch cut. A careless formula has kinks there.
fn on_an_axis(z: Complex64, op: &str) -> Complex64 {
    match (z.norm() * 1e3) as u64 % 3 {
        _ if z.norm() > 0.95 || z.im == 0.0 => z,
        0 if z.re > 0.0 && op != "acosh" => z.re.into(),
        1 => c64(0.0, z.im),
        _ => c64(z.im.abs().copysign(z.re), z.im),
    }
}

/// A change of `z` that keeps zeros, real values and Hermitian matrices as they are.
fn direction(z: Complex64) -> Complex64 {
    z * (7.0 * z.norm()).cos() + z * z / (1.0 + z.norm())
}

fn error<B: FftBackend, L: TestLayout<B> + Layout<Twice<B>>>(
    case: &Case,
    family: &Family,
    is_on_axes: bool,
) -> Result<f64> {
    let constant =
        |array: &Array| Value::<Twice<B>, L>::leaf(array, DType::F64).flat.set_require_grad(false);
    let offset = constant(&family.array(case.cotangent.as_ref().context("it has no gradient")?)?);

    // The energy of the gradients after a step along the direction, and its slope there by autodiff.
    let at = |step: f64| -> Result<[f64; 2]> {
        let (mut leaves, mut inputs, mut directions) = (Vec::new(), Vec::new(), Vec::new());
        for reference in &case.inputs {
            let mut array = family.array(reference)?;
            directions.push(array.values.iter().copied().map(direction).collect::<Vec<_>>());
            let start = |z| if is_on_axes && array.complex { on_an_axis(z, &case.op) } else { z };
            array.values.iter_mut().for_each(|z| *z = start(*z) + step * direction(*z));
            let Value { flat, shape, complex } = Value::<Autodiff<B>, L>::leaf(&array, DType::F64);
            inputs.push(Value {
                flat: Tensor::<Twice<B>, 1, Complex<L>>::from_inner(flat.clone()).require_grad(),
                shape,
                complex,
            });
            leaves.push(flat);
        }
        let output = evaluate::<Twice<B>, L>(&case.op, &Args::new(case), &inputs)?;
        let grads = (output.flat + offset.clone()).magnitude_squared().sum().backward();
        let energies = inputs
            .iter()
            .filter_map(|input| input.flat.grad(&grads))
            // Without a shift, a wrong phase would not show.
            .map(|grad| (grad + ComplexScalar::new(0.3, 0.7)).magnitude_squared().sum());
        let energy = energies.reduce(|all, one| all + one).context("no input has a gradient")?;
        let grads = (step == 0.0).then(|| energy.backward());
        let slopes = leaves
            .iter()
            .zip(&directions)
            .filter_map(|(leaf, direction)| Some(dot(&leaf.grad(grads.as_ref()?)?, direction)));
        Ok([energy.values()[0].re, slopes.sum()])
    };
    let ([energy, slope], difference) = (at(0.0)?, (at(STEP)?[0] - at(-STEP)?[0]) / (2.0 * STEP));
    Ok((slope - difference).abs() / (difference.abs() + 1e-3 * energy))
}
