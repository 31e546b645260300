//! Which layouts a backend supports.

use core::fmt::Debug;

use burn_backend::Backend;

use super::backend::{ComplexTensorBackend, InterleavedBackend, InterleavedOps, SplitBackend};
use super::markers::{Interleaved, Sealed, Split};

/// A layout that backend `B` supports: [`Split`] always, and [`Interleaved`] for
/// `B: InterleavedOps`. Name it to write code that takes either.
///
/// ```
/// # use burn::prelude::*;
/// # use burn_complex::prelude::*;
/// fn energy<B: Backend, L: Layout<B>>(z: Tensor<B, 2, Complex<L>>) -> Tensor<B, 1> {
///     z.magnitude_squared().sum()
/// }
/// ```
pub trait Layout<B: Backend>: Sealed + Clone + Debug + Send + Sync + 'static {
    /// The decorator of `B` that holds tensors in this layout.
    type Backend: ComplexTensorBackend<InnerBackend = B, Layout = Self>;
}

impl<B: Backend> Layout<B> for Split {
    type Backend = SplitBackend<B>;
}

impl<B: InterleavedOps> Layout<B> for Interleaved {
    type Backend = InterleavedBackend<B>;
}
