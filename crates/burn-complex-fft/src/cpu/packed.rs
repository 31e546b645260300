//! The commonest case: whole complex lines that lie end to end, which `rustfft` takes many at a time.

use std::sync::Arc;

use burn_complex::backend::Format;
use bytemuck::{cast_slice, cast_slice_mut};
use num_complex::Complex;
use rustfft::Fft;

use super::Sample;
use super::line::Transformed;
use super::lines::{Line, Output, TASK_LEN, chunks, in_parallel, len_of};

/// Values that are gathered at once, and stay in the nearest cache until they are stored.
const BLOCK_LEN: usize = 1 << 10;

/// Transforms the lines of which `all` is made.
pub(super) fn transform<F: Sample>(
    plan: &Arc<dyn Fft<F>>,
    scale: F,
    all: &Line<'_, F>,
    output: &mut Output<F>,
) {
    let block_len = BLOCK_LEN.next_multiple_of(plan.len());
    let task_len = TASK_LEN.next_multiple_of(block_len);
    let zeros = |len: usize| vec![Complex::new(F::zero(), F::zero()); len];
    let needs_no_copy = all.is_packed_pairs && output.target().format() == Format::Interleaved;
    let tasks = chunks(output.target(), task_len).collect();

    if needs_no_copy {
        let scratch = || zeros(plan.get_immutable_scratch_len());
        return in_parallel(tasks, scratch, |scratch, task, target| {
            let target: &mut [F] = target.into_first();
            let source = &all.re.data[2 * task * task_len..][..target.len()];
            plan.process_immutable_with_scratch(
                cast_slice(source),
                cast_slice_mut(target),
                scratch,
            );
            if scale != F::one() {
                target.iter_mut().for_each(|value| *value = *value * scale);
            }
        });
    }
    let buffers = || (zeros(block_len), zeros(plan.get_inplace_scratch_len()));
    in_parallel(tasks, buffers, |(block, scratch), task, target| {
        for (index, target) in chunks(target, block_len).enumerate() {
            let values = &mut block[..len_of(&target)];
            all.from(task * task_len + index * block_len).read_complex(values);
            plan.process_with_scratch(values, scratch);
            Transformed::Complex { values, scale }.store(target);
        }
    });
}
