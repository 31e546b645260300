//! IIR filters, one sample after another. The state is kept in f64, since poles near one amplify its rounding.

use alloc::{vec, vec::Vec};
use core::array::from_fn;

use num_complex::{Complex, Complex64};
use num_traits::Num;

use super::fill::TASK_LEN;
use super::strided::{Source, write, write_items};
use super::{CpuFloat, vectorised};
use crate::plan::filter::Cascade;
use crate::plan::storage::{Format, Storage};

/// The samples that pass through all sections together, within a core's first cache.
const BLOCK: usize = 1024;

/// The filtered lines, and then their last states if there is a third input with their first ones.
pub(crate) fn filter<F: CpuFloat>(
    (cascade, reverse): (Cascade, bool),
    inputs: &[Source<F>],
    format: Format,
    extent: [usize; 2],
) -> Vec<Storage<Vec<F>>> {
    match format {
        Format::Real => run((cascade, reverse), inputs, format, extent, |z| z.re),
        _ => run((cascade, reverse), inputs, format, extent, |z| z),
    }
}

fn run<F: CpuFloat, T: Num + Copy + Into<Complex64>>(
    (cascade, reverse): (Cascade, bool),
    inputs: &[Source<F>],
    format: Format,
    [lines, steps]: [usize; 2],
    narrowed: impl Fn(Complex64) -> T + Send + Sync,
) -> Vec<Storage<Vec<F>>> {
    let items = &[(format, steps), (format, cascade.states())][..inputs.len() - 1];
    let widened = |z: Complex<F>| narrowed(Complex64::new(z.re.elem(), z.im.elem()));
    let rounded = |value: T| {
        let Complex64 { re, im } = value.into();
        Complex::new(F::from_elem(re), F::from_elem(im))
    };
    let scratch = || vec![T::zero(); BLOCK.min(steps)];
    write_items(items, [lines, TASK_LEN.div_ceil(steps)], scratch, |block, lines, targets| {
        for (place, line) in lines.enumerate() {
            let row = |input: usize, len: usize| match inputs.get(input) {
                Some(source) => {
                    let (read, origin) = (source.reader(), source.origin(line));
                    (0..len).map(|at| widened(read(origin, [at, 0]))).collect()
                }
                None => vec![T::zero(); len],
            };
            let (taps, mut state): (Vec<_>, Vec<_>) =
                (row(1, cascade.sections * cascade.stride()), row(2, cascade.states()));
            let (read, origin) = (inputs[0].reader(), inputs[0].origin(line));
            let position = |step: usize| if reverse { steps - 1 - step } else { step };
            for first in (0..steps).step_by(BLOCK) {
                let block = &mut block[..BLOCK.min(steps - first)];
                for (step, sample) in (first..).zip(&mut *block) {
                    *sample = widened(read(origin, [position(step), 0]));
                }
                vectorised(
                    #[inline(always)]
                    || apply(cascade, &taps, &mut state, block),
                );
                for (step, &sample) in (first..).zip(&*block) {
                    write(&mut targets[0], place * steps + position(step), rounded(sample));
                }
            }
            if let Some(target) = targets.get_mut(1) {
                (place * state.len()..)
                    .zip(&state)
                    .for_each(|(at, &z)| write(target, at, rounded(z)));
            }
        }
    })
}

#[inline(always)]
fn apply<T: Num + Copy>(cascade: Cascade, taps: &[T], state: &mut [T], block: &mut [T]) {
    if cascade.order != 2 {
        for (taps, state) in taps.chunks(cascade.stride()).zip(state.chunks_mut(cascade.order)) {
            block.iter_mut().for_each(|sample| *sample = step(taps, state, *sample));
        }
        return;
    }
    // A section waits for its own last output, so several go together, in registers.
    for (taps, state) in taps.as_chunks().0.chunks(4).zip(state.as_chunks_mut().0.chunks_mut(4)) {
        match taps.len() {
            1 => biquads::<T, 1>(taps, state, block),
            2 => biquads::<T, 2>(taps, state, block),
            3 => biquads::<T, 3>(taps, state, block),
            _ => biquads::<T, 4>(taps, state, block),
        }
    }
}

#[inline(always)]
fn biquads<T: Num + Copy, const N: usize>(taps: &[[T; 5]], state: &mut [[T; 2]], block: &mut [T]) {
    let (taps, mut own): ([_; N], [_; N]) = (from_fn(|at| taps[at]), from_fn(|at| state[at]));
    for sample in block {
        for section in 0..N {
            *sample = step(&taps[section], &mut own[section], *sample);
        }
    }
    state.copy_from_slice(&own);
}

#[inline(always)]
fn step<T: Num + Copy>(taps: &[T], state: &mut [T], x: T) -> T {
    let (order, y) = (state.len(), taps[0] * x + state[0]);
    for k in 1..order {
        state[k - 1] = taps[k] * x + state[k] - taps[order + k] * y;
    }
    state[order - 1] = taps[order] * x - taps[2 * order] * y;
    y
}
