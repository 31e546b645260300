//! Runs one case in one layout, and compares the results with PyTorch's.

use crate::check::{TestLayout, Values, l2_error, panic_message};
use anyhow::{Context, Result, anyhow, bail, ensure};
use burn::backend::Autodiff;
use burn::tensor::DType;
use burn_complex::prelude::*;
use burn_complex_fft::FftBackend;

use super::case::{Args, Array, Case, Compare, Family};
use super::ops::evaluate;
use super::value::Value;

/// What a backend is held to.
#[derive(Clone, Copy)]
pub struct Rules {
    /// The precision to compute in.
    pub dtype: DType,
    /// Whether convolutions may round their factors.
    pub allows_tf32: bool,
    /// Whether the sign of a zero must pick the side of a branch cut. Shaders do not promise that.
    pub has_signed_zeros: bool,
}

/// Marks a failure in which the op ran, and gave other values.
#[derive(Debug)]
pub struct WrongOutput;

impl std::fmt::Display for WrongOutput {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("output")
    }
}

impl Rules {
    fn tolerance(self, case: &Case) -> f64 {
        match self.dtype {
            DType::F64 => case.tolerance * f64::EPSILON,
            _ if self.allows_tf32 && case.op.starts_with("conv") => 1e-3,
            _ => case.tolerance * f64::from(f32::EPSILON),
        }
    }
}

pub fn judge<B: FftBackend, L: TestLayout<B>>(
    case: &Case,
    family: &Family,
    rules: Rules,
) -> Result<()> {
    let args = Args::new(case);
    match panic_message(|| run::<B, L>(case, &args, family, rules)) {
        Ok(verdict) => verdict,
        Err(message) if case.refused => {
            // Our messages begin with the op's name, or its layer's, and quote a number.
            let subject = message.split(':').next().unwrap_or_default().to_lowercase();
            let names_op =
                subject.replace('_', "").trim_start_matches("complex") == case.op.replace('_', "");
            ensure!(
                names_op && message.contains(|c: char| c.is_ascii_digit()),
                "refused in other words: {message}"
            );
            args.expect_all_taken()
        }
        Err(message) => Err(anyhow!("panicked: {message}")),
    }
}

fn run<B: FftBackend, L: TestLayout<B>>(
    case: &Case,
    args: &Args,
    family: &Family,
    rules: Rules,
) -> Result<()> {
    let leaf =
        |reference| Ok(Value::<Autodiff<B>, L>::leaf(&family.array(reference)?, rules.dtype));
    let inputs = case.inputs.iter().map(leaf).collect::<Result<Vec<_>>>()?;
    let output = evaluate(&case.op, args, &inputs)?;
    args.expect_all_taken()?;
    ensure!(!case.refused, "the call was not refused");

    let expected = family.array(case.output.as_ref().context("the case has no output")?)?;
    ensure!(
        output.shape == expected.shape,
        "the shape is {:?}, not {:?}",
        output.shape,
        expected.shape
    );
    ensure!(output.complex == expected.complex, "the output is of the wrong kind");
    ensure!(output.flat.dtype() == rules.dtype, "the output is {:?}", output.flat.dtype());
    compare(&output.flat.values(), &expected, case, rules).context(WrongOutput)?;

    let Some(cotangent) = &case.cotangent else { return Ok(()) };
    let ((c_re, c_im), (re, im)) =
        (leaf(cotangent)?.flat.set_require_grad(false).into_parts(), output.flat.into_parts());
    let grads = (re * c_re + im * c_im).sum().backward();
    for (index, (input, expected)) in inputs.iter().zip(&case.grads).enumerate() {
        let Some(expected) = expected else { continue };
        let mut grad = input
            .flat
            .grad(&grads)
            .with_context(|| format!("input {index} has no gradient"))?
            .values();
        if !input.complex {
            grad.iter_mut().for_each(|value| value.im = 0.0);
        }
        compare(&grad, &family.array(expected)?, case, rules)
            .with_context(|| format!("gradient {index}"))?;
    }
    Ok(())
}

fn compare(actual: &[Complex64], expected: &Array, case: &Case, rules: Rules) -> Result<()> {
    let (tolerance, expected) = (rules.tolerance(case), &expected.values);
    ensure!(actual.len() == expected.len(), "{} values, not {}", actual.len(), expected.len());
    if let Compare::L2 = case.compare {
        let error = l2_error(actual, expected);
        ensure!(error <= tolerance, "error {error:.2e} is over {tolerance:.2e}");
        return Ok(());
    }
    for (index, (&actual, &expected)) in actual.iter().zip(expected).enumerate() {
        let agrees =
            l2_error(&[actual], &[expected]) <= tolerance || (actual.is_nan() && expected.is_nan());
        if !agrees {
            bail!("element {index} is {actual:e}, not {expected:e}");
        }
    }
    Ok(())
}
