//! The element-wise product of two packed tensors of one shape. It is memory-bound, and only a single loop
//! that reads and writes all buffers at once reaches full bandwidth.

use alloc::vec::Vec;

use super::fill::{TASK_LEN, run_lens, write_runs};
use super::{CpuFloat, vectorised};
use crate::plan::storage::Storage;

/// Multiplies the first `count` values of two complex operands of the same format.
pub(crate) fn multiply<F: CpuFloat>(
    lhs: Storage<&[F]>,
    rhs: Storage<&[F]>,
    count: usize,
) -> Storage<Vec<F>> {
    let (format, operands) = (lhs.format(), lhs.zip(rhs));
    let write = |(): &mut (), start: usize, run: Storage<&mut [F]>| {
        let floats = start * format.floats_per_value()..;
        let len = run.first().len();
        let operands =
            operands.clone().map(|(lhs, rhs)| [lhs, rhs].map(|all| &all[floats.clone()][..len]));
        vectorised(
            #[inline(always)]
            || match run.zip(operands) {
                Storage::Split { re: (re, [a, c]), im: (im, [b, d]) } => {
                    of_parts(re, im, [a, b, c, d])
                }
                pairs => {
                    let (products, [lhs, rhs]) = pairs.into_first();
                    of_pairs(products.as_chunks_mut().0, lhs.as_chunks().0, rhs.as_chunks().0);
                }
            },
        );
    };
    write_runs(format, run_lens(count, 4 * TASK_LEN), || (), write)
}

#[inline(always)]
fn of_parts<F: CpuFloat>(re: &mut [F], im: &mut [F], parts: [&[F]; 4]) {
    let len = re.len();
    let (im, a, b, c, d) =
        (&mut im[..len], &parts[0][..len], &parts[1][..len], &parts[2][..len], &parts[3][..len]);
    for at in 0..len {
        re[at] = a[at] * c[at] - b[at] * d[at];
        im[at] = a[at] * d[at] + b[at] * c[at];
    }
}

#[inline(always)]
fn of_pairs<F: CpuFloat>(products: &mut [[F; 2]], lhs: &[[F; 2]], rhs: &[[F; 2]]) {
    for (product, (&[a, b], &[c, d])) in products.iter_mut().zip(lhs.iter().zip(rhs)) {
        *product = [a * c - b * d, a * d + b * c];
    }
}
