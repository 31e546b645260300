//! Sums and products of two packed tensors of one shape. They are memory-bound, and only a single loop that
//! reads and writes all buffers at once reaches full bandwidth.

use alloc::vec::Vec;

use num_complex::Complex;

use super::fill::{TASK_LEN, run_lens, write_runs};
use super::{CpuFloat, vectorised};
use crate::plan::storage::Storage;

/// Applies `op` to the first `count` values of two complex operands of the same format.
pub(crate) fn combine<F: CpuFloat>(
    [lhs, rhs]: [Storage<&[F]>; 2],
    count: usize,
    op: impl Fn(Complex<F>, Complex<F>) -> Complex<F> + Copy + Send + Sync,
) -> Storage<Vec<F>> {
    let (format, operands) = (lhs.format(), lhs.zip(rhs));
    let write = |(): &mut (), start: usize, run: Storage<&mut [F]>| {
        let floats = start * format.floats_per_value()..;
        let len = run.first().len();
        let operands =
            operands.clone().map(|(lhs, rhs)| [lhs, rhs].map(|all| &all[floats.clone()][..len]));
        vectorised(
            #[inline(always)]
            // By value, or the loop would load a captured factor again after each store.
            move || match run.zip(operands) {
                Storage::Split { re: (re, [a, c]), im: (im, [b, d]) } => {
                    let (im, b, c, d) = (&mut im[..len], &b[..len], &c[..len], &d[..len]);
                    for (at, (re, &a)) in re.iter_mut().zip(a).enumerate() {
                        let z = op(Complex::new(a, b[at]), Complex::new(c[at], d[at]));
                        (*re, im[at]) = (z.re, z.im);
                    }
                }
                pairs => {
                    let (results, [lhs, rhs]) = pairs.into_first();
                    let operands = lhs.as_chunks().0.iter().zip(rhs.as_chunks().0);
                    for (pair, (&[a, b], &[c, d])) in
                        results.as_chunks_mut().0.iter_mut().zip(operands)
                    {
                        let z = op(Complex::new(a, b), Complex::new(c, d));
                        *pair = [z.re, z.im];
                    }
                }
            },
        );
    };
    write_runs(format, run_lens(count, 4 * TASK_LEN), || (), write)
}
