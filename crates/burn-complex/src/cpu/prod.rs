//! The product of each line, with a separate exponent.

use alloc::{vec, vec::Vec};

use num_complex::Complex;
use num_traits::Zero;

use super::CpuFloat;
use super::fill::TASK_LEN;
use super::scaled::Scaled;
use super::strided::{Source, write, write_items};
use crate::plan::storage::{Format, Storage};

/// Lines whose steps lie apart advance together, to share cache lines: at least this many, by this many steps.
const ABREAST: usize = 16;
const STRETCH: usize = 8;

/// Returns the first `outputs` of the op's results, with a value for each line.
pub(crate) fn prod<F: CpuFloat>(
    factors: &Source<F>,
    (format, outputs): (Format, usize),
    [lines, steps]: [usize; 2],
) -> Vec<Storage<Vec<F>>> {
    // Any other line goes alone, since a processor prefetches one long stream far better than many short ones.
    let (abreast, stretch) =
        if factors.has_adjacent_steps() { (1, steps) } else { (ABREAST, STRETCH) };
    let at_once = TASK_LEN.div_ceil(steps).next_multiple_of(abreast).min(lines);
    write_items(
        &vec![(format, 1); outputs],
        [lines, at_once],
        || (),
        |(), own, targets| {
            let read = factors.reader();
            let mut states: Vec<_> =
                own.map(|line| (factors.origin(line), (Scaled::ONE, 0_u32))).collect();
            for first in (0..steps).step_by(stretch) {
                for (origin, state) in &mut states {
                    let values =
                        (first..steps.min(first + stretch)).map(|step| read(*origin, [step, 0]));
                    *state = values.fold(*state, |(product, zeros), z| match z.is_zero() {
                        true => (product, zeros.saturating_add(1)),
                        false => (product.times(z), zeros),
                    });
                }
            }
            for (at, (_, (product, zeros))) in states.into_iter().enumerate() {
                let (mantissa, exponent) = product.parts::<F>();
                let value = if zeros > 0 { mantissa * F::zero() } else { product.value() };
                let counts = Complex::new(F::from_elem(exponent), F::from_elem(zeros));
                for (target, z) in targets.iter_mut().zip([value, mantissa, counts]) {
                    write(target, at, z);
                }
            }
        },
    )
}
