//! The two ways in which a complex tensor lies in memory.

use core::fmt::Debug;

use burn_backend::Backend;

use crate::backend::{ComplexTensorBackend, InterleavedBackend, InterleavedOps, SplitBackend};

/// The default layout: one float tensor of real parts, and one of imaginary parts.
///
/// It works on every backend, its parts cost nothing to take, and under Burn's Fusion a chain of
/// complex arithmetic becomes one kernel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Split;

/// One float tensor in which each real part is followed by its imaginary part.
///
/// This is how NumPy and PyTorch store complex numbers. Each element-wise op is a single pass, so
/// it is the faster layout on backends without Fusion. The pairs take one more axis, which limits
/// these tensors to rank 5 on NdArray.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interleaved;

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

/// Unnameable outside this crate, which keeps the set of layouts closed.
pub trait Sealed {}
impl Sealed for Split {}
impl Sealed for Interleaved {}
impl<B> Sealed for SplitBackend<B> {}
impl<B> Sealed for InterleavedBackend<B> {}
