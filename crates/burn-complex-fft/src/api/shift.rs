//! Moves the zero frequency between the start and the middle of an axis.

use burn::tensor::{AsIndex, BasicOps, Bool, Float, Int, Tensor};
use burn_backend::Backend;
use burn_complex::contract::resolve_dims;
use burn_complex::ops::movement::roll;
use burn_complex::{Complex, Layout};

use super::signal::Stored;

/// A kind of tensor that [`fftshift`] takes: `Float`, `Int`, `Bool`, or `Complex` in either layout.
pub trait Shiftable<B: Backend>: BasicOps<B> {
    /// Rotates each axis so that its position in `firsts` comes first.
    #[doc(hidden)]
    fn rolled<const D: usize>(
        tensor: Tensor<B, D, Self>,
        firsts: [usize; D],
    ) -> Tensor<B, D, Self> {
        let turned = firsts.into_iter().enumerate().filter(|(_, first)| *first > 0);
        turned.fold(tensor, |tensor, (dim, first)| {
            Tensor::cat(
                vec![tensor.clone().slice_dim(dim, first..), tensor.slice_dim(dim, ..first)],
                dim,
            )
        })
    }
}

impl<B: Backend> Shiftable<B> for Int {}

impl<B: Backend> Shiftable<B> for Bool {}

impl<B: Backend> Shiftable<B> for Float {
    fn rolled<const D: usize>(tensor: Tensor<B, D>, firsts: [usize; D]) -> Tensor<B, D> {
        in_one_copy(tensor, firsts)
    }
}

impl<B: Backend, L: Layout<B>> Shiftable<B> for Complex<L> {
    fn rolled<const D: usize>(
        tensor: Tensor<B, D, Self>,
        firsts: [usize; D],
    ) -> Tensor<B, D, Self> {
        in_one_copy(tensor, firsts)
    }
}

fn in_one_copy<B: Backend, const D: usize, K: Stored<B>>(
    tensor: Tensor<B, D, K>,
    firsts: [usize; D],
) -> Tensor<B, D, K> {
    K::load(roll::<B>(K::store(tensor), &firsts))
}

/// Moves the zero frequency to the middle of each of `dims`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let sorted = fftshift(fftfreq::<Flex>(4, 0.25, &Default::default()), [0]);
/// assert_eq!(sorted.into_data().to_vec::<f32>().unwrap(), [-2.0, -1.0, 0.0, 1.0]);
/// ```
pub fn fftshift<B: Backend, const D: usize, K: Shiftable<B>>(
    input: Tensor<B, D, K>,
    dims: impl IntoIterator<Item: AsIndex>,
) -> Tensor<B, D, K> {
    rotate("fftshift", input, dims, |len| len.div_ceil(2))
}

/// The inverse of [`fftshift`], which differs from it for odd lengths.
pub fn ifftshift<B: Backend, const D: usize, K: Shiftable<B>>(
    input: Tensor<B, D, K>,
    dims: impl IntoIterator<Item: AsIndex>,
) -> Tensor<B, D, K> {
    rotate("ifftshift", input, dims, |len| len / 2)
}

fn rotate<B: Backend, const D: usize, K: Shiftable<B>>(
    op: &str,
    input: Tensor<B, D, K>,
    dims: impl IntoIterator<Item: AsIndex>,
    new_first: fn(usize) -> usize,
) -> Tensor<B, D, K> {
    let dims: Vec<_> = dims.into_iter().map(AsIndex::as_index).collect();
    let (lens, mut firsts) = (input.dims(), [0; D]);
    for dim in resolve_dims(op, &dims, D).into_iter().filter(|&dim| lens[dim] > 1) {
        firsts[dim] = new_first(lens[dim]);
    }
    if firsts == [0; D] || lens.contains(&0) { input } else { K::rolled(input, firsts) }
}
