//! A block of an operand, copied to where the GEMM library can take it as one real matrix.

use alloc::vec::Vec;
use core::ops::Range;

use super::Operand;
use super::walk::{Run, for_each_run};
use crate::cpu::CpuFloat;
use crate::plan::contraction::View;

/// Holds the lines of real parts, then the lines of imaginary parts. It is row-major or column-major to match
/// the operand, so that the copy reads memory in order.
pub(super) struct Panel<F> {
    pub floats: Vec<F>,
    /// The stride between lines, and the stride along a line.
    pub strides: [usize; 2],
    /// The batch index and block last loaded. The next task often needs the same, and skips the copy.
    held: Option<(usize, [Range<usize>; 2])>,
}

impl<F: CpuFloat> Panel<F> {
    pub fn new() -> Self {
        Self { floats: Vec::new(), strides: [0; 2], held: None }
    }

    pub fn load(
        &mut self,
        view: &View,
        operand: Operand<'_, F>,
        batch: usize,
        block: [Range<usize>; 2],
    ) {
        let wanted = Some((if view.batch.is_empty() { 0 } else { batch }, block.clone()));
        if self.held == wanted {
            return;
        }
        self.held = wanted;
        let ([lines, steps], runs_across) = (block.each_ref().map(Range::len), view.runs_across());
        // An odd number of cache lines between rows keeps them from evicting one another.
        let spaced = |len: usize| if len.is_multiple_of(64) { len + 16 } else { len };
        let all = operand.count * lines;
        self.strides = if runs_across { [spaced(steps), 1] } else { [1, spaced(all)] };
        if !view.windows.is_empty() {
            self.floats.clear();
        }
        self.floats.resize((all * self.strides[0]).max(steps * self.strides[1]), F::zero());

        let (pitch, part_distance) =
            (self.strides[usize::from(!runs_across)], lines * self.strides[0]);
        for_each_run(view, batch, block, runs_across, |Run { line, within, offset, stride }| {
            let (start, step) = (offset * operand.spacing, stride * operand.spacing as isize);
            for (part, source) in operand.parts().iter().enumerate() {
                let target =
                    &mut self.floats[part * part_distance + line * pitch..][within.clone()];
                match step {
                    1 => target.copy_from_slice(&source[start..start + target.len()]),
                    2 => copy_alternate(target, &source[start..start + 2 * target.len() - 1]),
                    _ => (0..).zip(target).for_each(|(at, float)| {
                        *float = source[start.wrapping_add_signed(at * step)];
                    }),
                }
            }
        });
    }
}

/// Copies every second float, in a form that the compiler turns into vector code.
fn copy_alternate<F: Copy>(target: &mut [F], source: &[F]) {
    let (pairs, last) = source.as_chunks::<2>();
    target.iter_mut().zip(pairs).for_each(|(float, pair)| *float = pair[0]);
    target[pairs.len()..].copy_from_slice(last);
}
