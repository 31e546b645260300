//! The means of long windows, summed pairwise.

use burn::prelude::*;
use burn::tensor::TensorPrimitive;
use burn_complex::contract::floats::{divide_tensor, window};

/// The mean of each window of `size` along `dim`, with zeros as padding.
///
/// Round `k` has, at each position, the sum of the next `2^k` values. A window adds up one such sum for each
/// set bit of its size.
pub(super) fn moving_means<B: Backend>(
    values: Tensor<B, 4>,
    dim: usize,
    size: usize,
    stride: usize,
    padding: usize,
) -> Tensor<B, 4> {
    let len = values.dims()[dim] + 2 * padding;
    let padded = window::<B>(
        values.into_primitive().tensor(),
        dim,
        -(padding as isize)..(len - padding) as isize,
    );
    let mut sums = Tensor::<B, 4>::from_primitive(TensorPrimitive::Float(padded));
    let starts = Tensor::arange_step(0..(len - size + 1) as i64, stride, &sums.device());

    let mut pieces = alloc::vec::Vec::new();
    for span in (0..=size.ilog2()).map(|round| 1 << round) {
        if size & span != 0 {
            pieces.push(sums.clone().select(dim, starts.clone() + (size % span) as i64));
        }
        if 2 * span <= size {
            let count = sums.dims()[dim] - span;
            sums = sums.clone().narrow(dim, 0, count) + sums.narrow(dim, span, count);
        }
    }
    let sums = pieces.into_iter().reduce(Tensor::add).expect("a window is not empty");
    divide_tensor(sums, size as f64)
}
