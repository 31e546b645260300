//! Accurate sums. Burn's own accumulate rounding error on long axes.

use burn::prelude::*;
use burn_complex::ops::sum::{of_reals, sum};

/// The sum of everything.
pub(crate) fn total<B: Backend, const D: usize>(values: Tensor<B, D>) -> Tensor<B, 1> {
    let total = of_reals(sum::<B>, values, [1; D]);
    Tensor::from_primitive(match D {
        1 => total.into_primitive(),
        _ => total.reshape([1]).into_primitive(),
    })
}
