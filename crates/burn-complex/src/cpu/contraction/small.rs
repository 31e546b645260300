//! Batches of small matrices, one matrix per SIMD lane, so that each multiplication is a vector instruction.

use alloc::{vec, vec::Vec};
use core::array::from_fn;

use super::Operand;
use super::walk::locate;
use crate::cpu::CpuFloat;
use crate::cpu::output::Output;
use crate::cpu::threads::for_each;
use crate::plan::contraction::{Contraction, View};
use crate::plan::storage::Format;

const LANES: usize = 8;
/// The most multiplications per matrix that this path takes, and (`TASK`) the multiplications per task.
const LARGEST: usize = 1 << 10;
const TASK: usize = 1 << 17;

/// One element of each of several matrices: the real parts, and the imaginary ones.
type Lanes<F> = [[F; LANES]; 2];

pub(super) fn suits(contraction: &Contraction) -> bool {
    let Contraction { batch, rows, columns, depth, ref lhs, ref rhs, ref output, .. } =
        *contraction;
    batch >= LANES
        && (1..=LARGEST).contains(&(rows * columns).saturating_mul(depth))
        && [lhs, rhs, output].iter().all(|view| view.windows.is_empty())
        && rhs.format != Format::Real
}

/// The offset of each element within a matrix, line by line.
fn offsets(view: &View, lines: usize, steps: usize) -> Vec<isize> {
    let offset =
        |at: usize| locate(&view.down, at / steps).offset + locate(&view.across, at % steps).offset;
    (0..lines * steps).map(|at| view.origin + offset(at)).collect()
}

pub(super) fn contract<F: CpuFloat>(
    contraction: &Contraction,
    operands: [Operand<'_, F>; 2],
    output: &Output<'_, F>,
) {
    let Contraction { batch, rows, columns, depth, .. } = *contraction;
    let views = [&contraction.lhs, &contraction.rhs];
    let reads = [offsets(views[0], rows, depth), offsets(views[1], columns, depth)];
    let writes = offsets(&contraction.output, rows, columns);
    let share = (TASK / (rows * columns * depth)).next_multiple_of(LANES);
    let memory = || reads.each_ref().map(|reads| vec![[[F::zero(); LANES]; 2]; reads.len()]);

    for_each((0..batch).step_by(share).collect(), memory, |loaded, start| {
        for first in (start..batch.min(start + share)).step_by(LANES) {
            let matrices = |view: &View| -> [isize; LANES] {
                from_fn(|lane| locate(&view.batch, (first + lane).min(batch - 1)).offset)
            };
            for side in 0..2 {
                let (matrices, Operand { parts, spacing, .. }) =
                    (matrices(views[side]), operands[side]);
                let sign = if views[side].conjugate { -F::one() } else { F::one() };
                for (value, offset) in loaded[side].iter_mut().zip(&reads[side]) {
                    let at = |lane: usize| (matrices[lane] + offset) as usize * spacing;
                    *value = [
                        from_fn(|lane| parts[0][at(lane)]),
                        from_fn(|lane| sign * parts[1][at(lane)]),
                    ];
                }
            }
            let (targets, mut writes) = (matrices(&contraction.output), writes.iter());
            for row in loaded[0].chunks_exact(depth) {
                for (column, offset) in loaded[1].chunks_exact(depth).zip(&mut writes) {
                    for (part, sums) in dot(row, column).iter().enumerate().take(output.count) {
                        for (target, &sum) in targets.iter().zip(sums).take(batch - first) {
                            // SAFETY: each matrix belongs to one task.
                            unsafe { output.write(part, (target + offset) as usize, 1, &[sum]) };
                        }
                    }
                }
            }
        }
    });
}

#[inline]
fn dot<F: CpuFloat>(row: &[Lanes<F>], column: &[Lanes<F>]) -> Lanes<F> {
    row.iter().zip(column).fold([[F::zero(); LANES]; 2], |[re, im], ([a, b], [c, d])| {
        [
            from_fn(|lane| re[lane] + (a[lane] * c[lane] - b[lane] * d[lane])),
            from_fn(|lane| im[lane] + (a[lane] * d[lane] + b[lane] * c[lane])),
        ]
    })
}
