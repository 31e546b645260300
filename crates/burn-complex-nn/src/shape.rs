//! Sizes and shapes, as every layer checks and changes them.

use burn::prelude::*;
use burn::tensor::TensorPrimitive;
use burn_complex::contract::floats::reshape;

/// A setting for each of `N` axes, which for one axis is a plain number.
pub(crate) trait PerAxis<const N: usize> {
    fn per_axis(self) -> [usize; N];
    fn of_last_axes(sizes: &[usize]) -> Self;
}

impl PerAxis<1> for usize {
    fn per_axis(self) -> [usize; 1] {
        [self]
    }

    fn of_last_axes(sizes: &[usize]) -> Self {
        sizes[sizes.len() - 1]
    }
}

impl<const N: usize> PerAxis<N> for [usize; N] {
    fn per_axis(self) -> Self {
        self
    }

    fn of_last_axes(sizes: &[usize]) -> Self {
        *sizes.last_chunk().expect("there is a size for each axis")
    }
}

/// Panics unless each named size is at least one.
pub(crate) fn expect_positive(layer: &str, sizes: &[(&str, usize)]) {
    for (name, size) in sizes {
        assert!(*size > 0, "{layer}: {name} must be at least 1, got 0");
    }
}

/// The limit on a layer's sizes, since kernels add them to 32-bit positions.
const MAX_REACH: usize = 1 << 30;

/// Panics unless each named size is at most [`MAX_REACH`] along each axis.
pub(crate) fn expect_within_reach(layer: &str, sizes: &[(&str, &[usize])]) {
    for (name, sizes) in sizes {
        assert!(
            sizes.iter().all(|size| *size <= MAX_REACH),
            "{layer}: {name} = {sizes:?} is past the limit of {MAX_REACH} samples; use a smaller one"
        );
    }
}

/// The least of the sizes of several axes, for [`expect_positive`].
pub(crate) fn least(sizes: &[usize]) -> usize {
    sizes.iter().copied().min().unwrap_or(0)
}

/// Panics unless axis 1 of the input has the `channels` that the config calls `name`.
pub(crate) fn expect_channels(layer: &str, dims: &[usize], name: &str, channels: usize) {
    assert!(
        dims.get(1) == Some(&channels),
        "{layer}: the input is {dims:?}, but axis 1 must be {name} = {channels}"
    );
}

/// Reshapes, avoiding the wrong strides that Burn's `reshape` gives some views on CubeCL backends.
pub(crate) fn reshaped<B: Backend, const D: usize, const D2: usize>(
    tensor: Tensor<B, D>,
    dims: [usize; D2],
) -> Tensor<B, D2> {
    let primitive = reshape::<B>(tensor.into_primitive().tensor(), dims.into());
    Tensor::from_primitive(TensorPrimitive::Float(primitive))
}

/// The axis that `dim` names in a tensor of rank `D`, from the end if negative.
pub(crate) fn axis_of<const D: usize>(dim: isize) -> Option<usize> {
    let rank = D as isize;
    (-rank..rank).contains(&dim).then(|| dim.rem_euclid(rank) as usize)
}
