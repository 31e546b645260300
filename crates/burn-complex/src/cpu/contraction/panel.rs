//! A block of an operand, copied to where the GEMM library can take it as one real matrix.

use alloc::vec::Vec;
use core::ops::Range;

use super::Operand;
use super::walk::{Run, for_each_run};
use crate::cpu::{CpuFloat, vectorised};
use crate::plan::contraction::View;

/// Holds the lines of real parts, then the lines of imaginary parts. It is row-major or column-major to match
/// the operand, so that the copy reads memory in order. For Gauss's method, the lines of `re + im` follow, or of
/// `re − im` for a conjugate.
pub(super) struct Panel<F> {
    pub floats: Vec<F>,
    /// The stride between lines, and the stride along a line.
    pub strides: [usize; 2],
    has_sums: bool,
    /// The batch index and block last loaded. The next task often needs the same, and skips the copy.
    held: Option<(usize, [Range<usize>; 2])>,
}

impl<F: CpuFloat> Panel<F> {
    pub fn new(has_sums: bool) -> Self {
        Self { floats: Vec::new(), strides: [0; 2], has_sums, held: None }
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
        let all = (operand.count + usize::from(self.has_sums)) * lines;
        self.strides = if runs_across { [spaced(steps), 1] } else { [1, spaced(all)] };
        if !view.windows.is_empty() {
            self.floats.clear();
        }
        self.floats.resize((all * self.strides[0]).max(steps * self.strides[1]), F::zero());

        let (pitch, part_distance) =
            (self.strides[usize::from(!runs_across)], lines * self.strides[0]);
        let (floats, sign) =
            (&mut self.floats[..], if view.conjugate { -F::one() } else { F::one() });
        vectorised(
            #[inline(always)]
            || {
                for_each_run(
                    view,
                    batch,
                    block,
                    runs_across,
                    #[inline(always)]
                    |Run { line, within, offset, stride }| {
                        let (start, step) =
                            (offset * operand.spacing, stride * operand.spacing as isize);
                        for (part, source) in operand.parts().iter().enumerate() {
                            let target = &mut floats[part * part_distance + line * pitch..];
                            copy_run(&mut target[within.clone()], source, start, step);
                        }
                        if self.has_sums {
                            let (parts, sums) =
                                floats[line * pitch..].split_at_mut(2 * part_distance);
                            let (re, im) =
                                (&parts[within.clone()], &parts[part_distance..][within.clone()]);
                            for (sum, (&re, &im)) in sums[within].iter_mut().zip(re.iter().zip(im))
                            {
                                *sum = re + sign * im;
                            }
                        }
                    },
                );
            },
        );
    }
}

#[inline(always)]
fn copy_run<F: Copy>(target: &mut [F], source: &[F], start: usize, step: isize) {
    match step {
        // A call to `memcpy` takes longer than a few taps.
        1 if target.len() >= 8 => target.copy_from_slice(&source[start..start + target.len()]),
        2 => copy_alternate(target, &source[start..start + 2 * target.len() - 1]),
        _ => {
            for (at, float) in (0..).zip(target) {
                *float = source[start.wrapping_add_signed(at * step)];
            }
        }
    }
}

/// Copies every second float, in a form that the compiler turns into vector code.
#[inline(always)]
fn copy_alternate<F: Copy>(target: &mut [F], source: &[F]) {
    let (pairs, last) = source.as_chunks::<2>();
    target.iter_mut().zip(pairs).for_each(|(float, pair)| *float = pair[0]);
    target[pairs.len()..].copy_from_slice(last);
}
