//! The window of a short-time transform.

use std::sync::{Arc, OnceLock};

use burn::tensor::{Tensor, TensorCreationOptions, TensorData};
use burn_backend::{Backend, try_read_sync};
use burn_complex::replay::{Parts, Tensors};

use super::runner::check_len;

/// The window of an [`stft`](crate::stft) or [`istft`](crate::istft).
///
/// Any `Tensor<B, 1>` converts into one, and gets a gradient if it is tracked. The inverse must
/// check that the weights cover every sample. For that it reads a tensor back, once for each
/// `Window`, and so waits for the device, which a browser forbids. A window from [`Self::hann`] and
/// its siblings, or from [`Self::from_values`], carries its weights and is never read.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let device = Default::default();
/// let window = Window::<Flex>::hann(64, true, &device);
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

    /// A window with these weights, which it keeps on the host too.
    ///
    /// ```
    /// # use burn::backend::Flex;
    /// # use burn_complex_fft::prelude::*;
    /// let sine: Vec<_> = (0..8).map(|at| (std::f64::consts::PI * (at as f64 + 0.5) / 8.0).sin()).collect();
    /// assert_eq!(Window::<Flex>::from_values(&sine, &Default::default()).tensor().dims(), [8]);
    /// ```
    pub fn from_values(values: &[f64], options: impl Into<TensorCreationOptions<B>>) -> Self {
        check_len("Window::from_values", "the number of values", values.len());
        let tensor = Tensor::from_data(TensorData::from(values), options);
        let rounded: Vec<_> =
            TensorData::from(values).convert_dtype(tensor.dtype()).iter().collect();
        Self { tensor, values: Arc::new(rounded.into()) }
    }

    /// The weights.
    pub fn tensor(&self) -> Tensor<B, 1> {
        self.tensor.clone()
    }

    pub(crate) fn len(&self) -> usize {
        self.tensor.dims()[0]
    }

    pub(crate) fn values(&self) -> &[f64] {
        self.values.get_or_init(|| {
            let data = try_read_sync(self.tensor().into_data_async()).expect(
                "istft: this platform cannot wait for the window to be read back; make it with \
                 `Window::hann` or `Window::from_values`",
            );
            data.expect("istft: the window could not be read from its device").iter().collect()
        })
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

/// A window's host weights, as a replay setting. Two are equal if they share the `Arc` or hold equal values.
#[derive(Clone)]
struct OnHost(Arc<OnceLock<Vec<f64>>>);

impl PartialEq for OnHost {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.get().is_some() && self.0 == other.0
    }
}

impl<B: Backend> Tensors<B> for Window<B> {
    fn split_into(self, parts: &mut Parts<B>) {
        self.tensor.split_into(parts);
        parts.push_setting(OnHost(self.values));
    }

    fn join(parts: &mut Parts<B>) -> Self {
        Self { tensor: Tensors::join(parts), values: parts.pop_setting::<OnHost>().0 }
    }
}

#[cfg(all(test, feature = "flex"))]
mod tests {
    use burn::backend::Flex;

    use super::*;

    #[test]
    fn a_window_made_on_the_host_needs_no_reading() {
        let window = Window::<Flex>::bartlett(4, true, &Default::default());
        assert_eq!(window.values.get(), Some(&vec![0.0, 0.5, 1.0, 0.5]));
        assert_eq!(Window::new(window.tensor()).values.get(), None);
    }
}
