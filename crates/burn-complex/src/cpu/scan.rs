//! Scans, one step after another. The state is kept in f64, so that a long one does not drift.

use alloc::{vec, vec::Vec};
use core::ops::Range;

use num_complex::{Complex, Complex64};

use super::CpuFloat;
use super::fill::TASK_LEN;
use super::scaled::Scaled;
use super::strided::{Origin, Source, Target, write, write_items};
use crate::plan::scan::{Kind, Operands};
use crate::plan::storage::{Format, Storage};

/// Scans along the middle axis, and returns packed `[blocks, steps, width]` results.
pub(crate) fn scan<F: CpuFloat>(
    (kind, reverse): (Kind, bool),
    inputs: &[Source<F>],
    format: Format,
    [blocks, steps, width]: [usize; 3],
) -> Vec<Storage<Vec<F>>> {
    let outputs = vec![(format, steps * width); 1 + usize::from(kind == Kind::Adjoint)];
    let at_once = TASK_LEN.div_ceil(steps * width);
    write_items(
        &outputs,
        [blocks, at_once],
        || (),
        |(), blocks, targets| {
            let lines = blocks.start * width..blocks.end * width;
            if (kind, width) == (Kind::Sum, 1) {
                return add_up(&inputs[0], lines, (steps, reverse), &mut targets[0]);
            }
            let rows = kind.operands(inputs.iter().map(|source| Rows {
                source,
                origins: lines.clone().map(|line| source.origin(line)).collect(),
            }));
            // A task's lines advance together, which hides the latency of each step's arithmetic.
            let places: Vec<_> =
                (0..lines.len()).map(|line| line / width * steps * width + line % width).collect();
            let position = |step: usize| if reverse { steps - 1 - step } else { step };
            let store = |target: &mut Target<F>, step: usize, row: &[Complex64]| {
                let start = position(step) * width;
                for (place, value) in places.iter().zip(row) {
                    write(
                        target,
                        start + place,
                        Complex::new(F::from_elem(value.re), F::from_elem(value.im)),
                    );
                }
            };

            let Operands { gate, input, states, initial } = &rows;
            if kind == Kind::Product {
                let mut products = vec![Scaled::ONE; lines.len()];
                for step in 0..steps {
                    Rows::update(gate, position(step), &mut products, Scaled::times);
                    for (place, product) in places.iter().zip(&products) {
                        write(&mut targets[0], position(step) * width + place, product.value());
                    }
                }
                return;
            }
            let mut state = vec![Complex64::ZERO; lines.len()];
            let mut gate_grad = Vec::new();
            if kind == Kind::Recurrence {
                Rows::update(initial, 0, &mut state, |_, initial| initial);
            }
            for step in 0..steps {
                match (kind, step) {
                    (Kind::Adjoint, 0) => {}
                    (Kind::Adjoint, _) => {
                        Rows::update(gate, position(step - 1), &mut state, |h, a| a.conj() * h)
                    }
                    _ => Rows::update(gate, position(step), &mut state, |h, a| a * h),
                }
                Rows::update(input, position(step), &mut state, |h, x| h + x);
                store(&mut targets[0], step, &state);
                if kind == Kind::Adjoint {
                    gate_grad.clone_from(&state);
                    match (step + 1 < steps, initial) {
                        (true, _) => {
                            Rows::update(states, position(step + 1), &mut gate_grad, |g, h| {
                                g * h.conj()
                            })
                        }
                        (false, Some(_)) => {
                            Rows::update(initial, 0, &mut gate_grad, |g, h| g * h.conj())
                        }
                        (false, None) => {
                            gate_grad.iter_mut().for_each(|grad| *grad *= Complex64::ZERO)
                        }
                    }
                    store(&mut targets[1], step, &gate_grad);
                }
            }
        },
    )
}

/// Running sums of lines whose steps are adjacent. An addition is quick, so each line goes alone, and streams.
#[inline(never)]
fn add_up<F: CpuFloat>(
    source: &Source<F>,
    lines: Range<usize>,
    (steps, reverse): (usize, bool),
    target: &mut Target<F>,
) {
    let read = source.reader();
    for (start, line) in (0..).step_by(steps).zip(lines) {
        let (origin, mut sum) = (source.origin(line), Complex64::ZERO);
        for step in 0..steps {
            let position = if reverse { steps - 1 - step } else { step };
            let Complex { re, im } = read(origin, [position, 0]);
            sum += Complex64::new(re.elem(), im.elem());
            write(
                target,
                start + position,
                Complex::new(F::from_elem(sum.re), F::from_elem(sum.im)),
            );
        }
    }
}

/// The lines of an operand that one task scans.
struct Rows<'a, F: CpuFloat> {
    source: &'a Source<'a, F>,
    origins: Vec<Origin>,
}

impl<F: CpuFloat> Rows<'_, F> {
    /// Combines each line's state with its value at `position`, if the scan has this operand.
    fn update<S: Copy>(
        rows: &Option<Self>,
        position: usize,
        state: &mut [S],
        combine: impl Fn(S, Complex64) -> S,
    ) {
        let Some(Self { source, origins }) = rows else { return };
        let read = source.reader();
        for (state, &origin) in state.iter_mut().zip(origins) {
            let Complex { re, im } = read(origin, [position, 0]);
            *state = combine(*state, Complex64::new(re.elem(), im.elem()));
        }
    }
}
