//! Layers work on half-precision values in f32, and round once.

use burn::prelude::*;
use burn_complex::contract::dtype::{wider, working_dtype};
use burn_complex::prelude::*;

/// Runs `layer` in at least f32, and returns the input's dtype.
pub(crate) fn in_working_dtype<B: Backend, const D: usize, L: Layout<B>>(
    input: Tensor<B, D, Complex<L>>,
    layer: impl FnOnce(Tensor<B, D, Complex<L>>) -> Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    let dtype = input.dtype();
    layer(input.cast(working_dtype(dtype))).cast(dtype)
}

/// Two real tensors in one dtype, which is at least f32.
pub(crate) fn widened<B: Backend, const D: usize>(pair: [Tensor<B, D>; 2]) -> [Tensor<B, D>; 2] {
    let dtype = working_dtype(wider(pair[0].dtype(), pair[1].dtype()));
    pair.map(|tensor| tensor.cast(dtype))
}
