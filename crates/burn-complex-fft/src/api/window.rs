//! The window of a short-time transform.

use std::sync::{Arc, OnceLock};

use burn::tensor::Tensor;
use burn_backend::Backend;

/// The window of an [`stft`](crate::stft) or [`istft`](crate::istft).
///
/// Any `Tensor<B, 1>` converts into one, and gets a gradient if it is tracked. The inverse must
/// read the values to check that they cover every sample, which waits for the device; a `Window`
/// that is made once and passed by reference is read only once.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let device = Default::default();
/// let window = Window::<Flex>::new(hann_window(64, true, &device));
/// for _ in 0..3 {
///     let signal = Tensor::<Flex, 1>::ones([256], &device);
///     let spectrum: Tensor<_, 2, _> = stft(signal, &window, StftOptions::new(64));
///     let _: Tensor<_, 1> = istft(spectrum, &window, StftOptions::new(64));
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Window<B: Backend> {
    tensor: Tensor<B, 1>,
    values: Arc<OnceLock<Vec<f64>>>,
}

impl<B: Backend> Window<B> {
    /// A window with these weights.
    pub fn new(tensor: Tensor<B, 1>) -> Self {
        Self { tensor, values: Arc::default() }
    }

    /// The weights.
    pub fn tensor(&self) -> Tensor<B, 1> {
        self.tensor.clone()
    }

    pub(crate) fn len(&self) -> usize {
        self.tensor.dims()[0]
    }

    pub(crate) fn values(&self) -> &[f64] {
        self.values.get_or_init(|| self.tensor.to_data().iter().collect())
    }
}

impl<B: Backend> From<Tensor<B, 1>> for Window<B> {
    fn from(tensor: Tensor<B, 1>) -> Self {
        Self::new(tensor)
    }
}

impl<B: Backend> From<&Window<B>> for Window<B> {
    fn from(window: &Window<B>) -> Self {
        window.clone()
    }
}
