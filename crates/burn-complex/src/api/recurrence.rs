//! The linear recurrence.

use burn::tensor::{AsIndex, Tensor};
use burn_backend::Backend;

use super::storage::{loaded, stored};
use crate::backend::ComplexTensorBackend;
use crate::contract::resolve_dims;
use crate::ops::scan::recurrence;
use crate::{Complex, Layout};

/// The axis and the direction of a [`linear_recurrence`]. A bare axis converts into this.
///
/// ```
/// let backwards_in_time = burn_complex::ScanOptions::dim(1).reverse(true);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScanOptions {
    dim: isize,
    reverse: bool,
}

impl ScanOptions {
    /// A scan along `dim`, which counts from the end if it is negative.
    pub fn dim(dim: impl AsIndex) -> Self {
        Self { dim: dim.as_index(), reverse: false }
    }

    /// Whether it starts from the far end, so that `h[t] = gate[t]·h[t + 1] + input[t]`.
    pub fn reverse(self, reverse: bool) -> Self {
        Self { reverse, ..self }
    }
}

impl<I: AsIndex> From<I> for ScanOptions {
    fn from(dim: I) -> Self {
        Self::dim(dim)
    }
}

/// Every state of `h[t] = gate[t]·h[t − 1] + input[t]`, in one pass.
///
/// The operands broadcast, so one gate may serve every step or every sequence. `initial` is the state
/// before the first step, with length 1 along the axis, and is zero by default.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{linear_recurrence, prelude::*};
/// let device = Default::default();
/// let turn = Tensor::<Flex, 1, Complex>::full_complex([1], I, &device);
/// let states = linear_recurrence(turn, Tensor::ones([3], &device), None, 0);
/// assert_eq!(states.to_complex_vec::<f32>(), [c32(1.0, 0.0), c32(1.0, 1.0), c32(0.0, 1.0)]);
/// ```
///
/// # Panics
/// If the axis is out of range, the shapes do not broadcast, or `initial` has several steps.
pub fn linear_recurrence<B: Backend, const D: usize, L: Layout<B>>(
    gate: Tensor<B, D, Complex<L>>,
    input: Tensor<B, D, Complex<L>>,
    initial: Option<Tensor<B, D, Complex<L>>>,
    options: impl Into<ScanOptions>,
) -> Tensor<B, D, Complex<L>> {
    const NAME: &str = "linear_recurrence";
    let ScanOptions { dim, reverse } = options.into();
    let along = (resolve_dims(NAME, &[dim], D)[0], reverse);
    loaded(recurrence::<B>(
        NAME,
        [gate, input].map(stored),
        initial.map(stored),
        along,
        L::Backend::FORMAT,
    ))
}
