//! Sums and broadcasts for each channel, of both parts at once.

use burn::prelude::*;
use burn_complex::backend::Format;
use burn_complex::contract::Form;
use burn_complex::ops::sum;
use burn_complex::prelude::*;

use crate::storage::{loaded, stored};

/// The real and the imaginary parts, of one shape.
pub(crate) type Parts<B, const D: usize> = [Tensor<B, D>; 2];

/// The mean of each channel of `[batch, channels, rest]`.
pub(crate) fn channel_means<B: Backend>([re, im]: Parts<B, 3>) -> Parts<B, 3> {
    let [batch, channels, rest] = re.dims();
    let output = Form { format: Format::Split, shape: [1, channels, 1].into() };
    let sums = sum::sum::<B>(stored(Tensor::<B, 3, Complex>::from_parts(re, im)), output);
    Parts::from(loaded::<B, 3, Split>(sums).into_parts()).map(|sum| sum / (batch * rest) as f64)
}

/// Broadcasts to `dims`, with a gradient that is quick to sum.
pub(crate) fn spread<B: Backend, const D: usize>(
    [re, im]: Parts<B, D>,
    dims: [usize; D],
) -> Parts<B, D> {
    let values = sum::spread::<B>(stored(Tensor::<B, D, Complex>::from_parts(re, im)), dims.into());
    loaded::<B, D, Split>(values).into_parts().into()
}

/// Combines the real parts, and the imaginary ones.
pub(crate) fn each<T, U, V>(
    [re, im]: [T; 2],
    [other_re, other_im]: [U; 2],
    combine: impl Fn(T, U) -> V,
) -> [V; 2] {
    [combine(re, other_re), combine(im, other_im)]
}
