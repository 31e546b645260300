//! The past that a causal layer needs when its input arrives in chunks.

use alloc::vec;

use burn::prelude::*;
use burn::tensor::{AsIndex, Numeric};
use burn_complex::contract::floats::cat_tensors;

/// The last frames of a stream, real or complex. It takes the place of a causal convolution's padding, so
/// that chunks of any sizes give what the whole input would.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_nn::History;
/// let mut history = History::<Flex, 1>::default();
/// // A kernel of 3 needs 2 frames before each chunk.
/// assert_eq!(history.prepend([1.0].into(), 0, 2).into_data(), TensorData::from([0.0_f32, 0.0, 1.0]));
/// assert_eq!(history.prepend([2.0].into(), 0, 2).into_data(), TensorData::from([0.0_f32, 1.0, 2.0]));
/// ```
#[derive(Clone, Debug)]
pub struct History<B: Backend, const D: usize, K: Numeric<B> = Float>(Option<Tensor<B, D, K>>);

impl<B: Backend, const D: usize, K: Numeric<B>> Default for History<B, D, K> {
    fn default() -> Self {
        Self(None)
    }
}

impl<B: Backend, const D: usize, K: Numeric<B>> History<B, D, K> {
    /// `chunk`, after the `frames` that came before it along `dim`. Before the first chunk they are zeros.
    ///
    /// # Panics
    /// If `frames`, or the chunk's other axes, differ from those of the last call.
    pub fn prepend(
        &mut self,
        chunk: Tensor<B, D, K>,
        dim: impl AsIndex,
        frames: usize,
    ) -> Tensor<B, D, K> {
        let (dim, mut dims) = (dim.expect_dim_index(D), chunk.dims());
        let new = core::mem::replace(&mut dims[dim], frames);
        if frames == 0 {
            return chunk;
        }
        let past =
            self.0.take().unwrap_or_else(|| Tensor::zeros(dims, (&chunk.device(), chunk.dtype())));
        assert!(
            past.dims() == dims,
            "History: it holds {:?}, but this chunk needs {dims:?}; start a new one for each stream and layer",
            past.dims()
        );
        let joined = cat_tensors(vec![past, chunk], dim);
        self.0 = Some(joined.clone().narrow(dim, new, frames));
        joined
    }
}
