//! Sums and broadcasts of real tensors. Burn's own drift on long axes, as do their gradients.

use core::array::from_fn;

use burn::prelude::*;
use burn_complex::contract::Values;
use burn_complex::ops::sum::{self, of_reals};
use burn_complex::prelude::*;

use crate::storage::{loaded, stored};

/// The real and the imaginary parts, of one shape.
pub(crate) type Parts<B, const D: usize> = [Tensor<B, D>; 2];

fn without<const D: usize>(dims: [usize; D], axes: &[usize]) -> [usize; D] {
    from_fn(|axis| if axes.contains(&axis) { 1 } else { dims[axis] })
}

pub(crate) fn sum_over<B: Backend, const D: usize>(
    values: Tensor<B, D>,
    axes: &[usize],
) -> Tensor<B, D> {
    let dims = without(values.dims(), axes);
    of_reals(sum::sum::<B>, values, dims)
}

pub(crate) fn mean_over<B: Backend, const D: usize>(
    values: Tensor<B, D>,
    axes: &[usize],
) -> Tensor<B, D> {
    let dims = without(values.dims(), axes);
    of_reals(sum::mean::<B>, values, dims)
}

/// The sum of everything.
pub(crate) fn total<B: Backend, const D: usize>(values: Tensor<B, D>) -> Tensor<B, 1> {
    of_reals(sum::sum::<B>, values, [1; D]).reshape([1])
}

/// `combine` of two tensors that broadcast.
pub(crate) fn broadcasting<B: Backend, const D: usize>(
    combine: fn(Tensor<B, D>, Tensor<B, D>) -> Tensor<B, D>,
    lhs: Tensor<B, D>,
    rhs: Tensor<B, D>,
) -> Tensor<B, D> {
    if !B::ad_enabled(&lhs.device()) {
        return combine(lhs, rhs);
    }
    let dims = from_fn(|axis| lhs.dims()[axis].max(rhs.dims()[axis]));
    combine(of_reals(sum::spread::<B>, lhs, dims), of_reals(sum::spread::<B>, rhs, dims))
}

/// [`mean_over`] of both parts in one launch.
pub(crate) fn means_over<B: Backend, const D: usize>(
    parts: Parts<B, D>,
    axes: &[usize],
) -> Parts<B, D> {
    let dims = without(parts[0].dims(), axes);
    loaded::<B, D, Split>(sum::mean::<B>(joined(parts), dims.into())).into_parts().into()
}

/// Broadcasts both parts to `dims`, so that one launch sums their gradients.
pub(crate) fn spread<B: Backend, const D: usize>(
    parts: Parts<B, D>,
    dims: [usize; D],
) -> Parts<B, D> {
    loaded::<B, D, Split>(sum::spread::<B>(joined(parts), dims.into())).into_parts().into()
}

fn joined<B: Backend, const D: usize>([re, im]: Parts<B, D>) -> Values<B> {
    stored(Tensor::<B, D, Complex>::from_parts(re, im))
}

/// Combines the real parts, and the imaginary ones.
pub(crate) fn each<T, U, V>(
    [re, im]: [T; 2],
    [other_re, other_im]: [U; 2],
    combine: impl Fn(T, U) -> V,
) -> [V; 2] {
    [combine(re, other_re), combine(im, other_im)]
}
