//! The product of each line, with a separate exponent.

use alloc::{vec, vec::Vec};

use num_complex::Complex;
use num_traits::Zero;

use super::CpuFloat;
use super::fill::TASK_LEN;
use super::scaled::Scaled;
use super::strided::{Source, write, write_items};
use crate::plan::storage::{Format, Storage};

/// The lines that advance together, which hides the latency of each product.
const ABREAST: usize = 8;

/// Returns the first `outputs` of the op's results, with a value for each line.
pub(crate) fn prod<F: CpuFloat>(
    factors: &Source<F>,
    (format, outputs): (Format, usize),
    [lines, steps]: [usize; 2],
) -> Vec<Storage<Vec<F>>> {
    let at_once = TASK_LEN.div_ceil(steps).next_multiple_of(ABREAST).min(lines);
    write_items(
        &vec![(format, 1); outputs],
        [lines, at_once],
        || (),
        |(), own, targets| {
            let read = factors.reader();
            for first in own.clone().step_by(ABREAST) {
                let mut states: Vec<_> = (first..own.end.min(first + ABREAST))
                    .map(|line| (factors.origin(line), Scaled::ONE, 0_u32))
                    .collect();
                for step in 0..steps {
                    for (origin, product, zeros) in &mut states {
                        match read(*origin, [step, 0]) {
                            z if z.is_zero() => *zeros = zeros.saturating_add(1),
                            z => *product = product.times(z),
                        }
                    }
                }
                for (at, (_, product, zeros)) in (first - own.start..).zip(states) {
                    let (mantissa, exponent) = product.parts::<F>();
                    let value = if zeros > 0 { mantissa * F::zero() } else { product.value() };
                    let counts = Complex::new(F::from_elem(exponent), F::from_elem(zeros));
                    for (target, z) in targets.iter_mut().zip([value, mantissa, counts]) {
                        write(target, at, z);
                    }
                }
            }
        },
    )
}
