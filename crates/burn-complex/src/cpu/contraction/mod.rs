//! Matrix products and convolutions on the CPU.

mod blocked;
mod panel;
mod small;
mod thin;
mod walk;

use super::CpuFloat;
use super::output::Output;
use crate::plan::contraction::Contraction;
use crate::plan::storage::Storage;

/// The floats of a tensor. Part `p` of the value at offset `at` is `parts[p][at · spacing]`.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a, F> {
    parts: [&'a [F]; 2],
    /// The number of parts: 1 if real, 2 if complex.
    count: usize,
    spacing: usize,
}

impl<'a, F> Operand<'a, F> {
    pub fn new(floats: Storage<&'a [F]>) -> Self {
        match floats {
            Storage::Real(values) => Self { parts: [values, &[]], count: 1, spacing: 1 },
            Storage::Split { re, im } => Self { parts: [re, im], count: 2, spacing: 1 },
            Storage::Interleaved(pairs) => {
                Self { parts: [pairs, &pairs[1..]], count: 2, spacing: 2 }
            }
        }
    }

    fn parts(&self) -> &[&'a [F]] {
        &self.parts[..self.count]
    }
}

/// Runs `contraction` on all cores. The result does not depend on how many there are. With `allows_gauss`, an
/// imaginary part may have the rounding error of the whole value.
pub(crate) fn contract<F: CpuFloat>(
    contraction: &Contraction,
    operands: [Operand<'_, F>; 2],
    bias: Option<Operand<'_, F>>,
    output: Storage<&mut [F]>,
    allows_gauss: bool,
) {
    let output = Output::new(output);
    if let Some(thin) = thin::Thin::new(contraction).filter(|_| bias.is_none()) {
        thin.contract(operands, &output);
    } else if bias.is_none() && small::suits(contraction) {
        small::contract(contraction, operands, &output);
    } else {
        blocked::contract(contraction, operands, bias, &output, allows_gauss);
    }
}
