//! Tensors whose rank is known only at run time.

use crate::check::Z;
use burn::prelude::*;
use burn::tensor::DType;
use burn_complex::prelude::*;

use super::case::Array;

/// A flat tensor and its shape. A real one has zero imaginary parts.
#[derive(Clone)]
pub struct Value<B: Backend, L: Layout<B>> {
    pub flat: Z<B, 1, L>,
    pub shape: Vec<usize>,
    pub complex: bool,
}

impl<B: Backend, L: Layout<B>> Value<B, L> {
    pub fn leaf(array: &Array, dtype: DType) -> Self {
        let flat =
            Tensor::from_complex(&array.values, [array.values.len()], (&Default::default(), dtype));
        Self { flat: Z::require_grad(flat), shape: array.shape.clone(), complex: array.complex }
    }

    /// The tensor, with leading axes of length one added to reach rank `D`.
    pub fn z<const D: usize>(&self) -> Z<B, D, L> {
        let dims: Shape = std::iter::repeat_n(1, D - self.shape.len())
            .chain(self.shape.iter().copied())
            .collect();
        match dims.num_elements() {
            0 => Tensor::zeros(dims, (&self.flat.device(), self.flat.dtype())),
            _ => self.flat.clone().reshape(dims),
        }
    }

    /// Drops leading axes of length one, down to `rank`.
    pub fn with_rank(mut self, rank: usize) -> Self {
        self.shape.drain(..self.shape.len() - rank);
        self
    }

    pub fn x<const D: usize>(&self) -> Tensor<B, D> {
        self.z().real()
    }
}

impl<B: Backend, const D: usize, L: Layout<B>> From<Z<B, D, L>> for Value<B, L> {
    fn from(z: Z<B, D, L>) -> Self {
        let shape = z.shape().to_vec();
        let flat = if shape.contains(&0) {
            Tensor::zeros([0], (&z.device(), z.dtype()))
        } else {
            z.flatten(0, D - 1)
        };
        Self { flat, shape, complex: true }
    }
}

impl<B: Backend, const D: usize, L: Layout<B>> From<Tensor<B, D>> for Value<B, L> {
    fn from(x: Tensor<B, D>) -> Self {
        Self { complex: false, ..Z::<B, D, L>::from_real(x).into() }
    }
}

/// Calls a function whose last generic argument is the rank.
macro_rules! at_rank {
    ($rank:expr, $function:ident::<$($generic:ty),*>($($argument:expr),*)) => {
        match $rank {
            0 | 1 => $function::<$($generic,)* 1>($($argument),*),
            2 => $function::<$($generic,)* 2>($($argument),*),
            3 => $function::<$($generic,)* 3>($($argument),*),
            4 => $function::<$($generic,)* 4>($($argument),*),
            5 => $function::<$($generic,)* 5>($($argument),*),
            6 => $function::<$($generic,)* 6>($($argument),*),
            rank => anyhow::bail!("the runner stops at rank 6, and this case has {rank}"),
        }
    };
}
pub(crate) use at_rank;
