//! Frequencies and lengths.

use burn::tensor::{Tensor, TensorCreationOptions, TensorData};
use burn_backend::Backend;

use super::runner::check_len;
use crate::formula::smooth::next_smooth;

/// The frequency of each bin of an [`fft`](crate::fft) of `n` samples taken `spacing` apart.
pub fn fftfreq<B: Backend>(
    n: usize,
    spacing: f64,
    options: impl Into<TensorCreationOptions<B>>,
) -> Tensor<B, 1> {
    let signed = |bin: usize| if 2 * bin < n { bin as f64 } else { bin as f64 - n as f64 };
    frequencies("fftfreq", (0..n).map(signed), n, spacing, options.into())
}

/// The frequency of each bin of an [`rfft`](crate::rfft) of `n` samples taken `spacing` apart.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let hertz = rfftfreq::<Flex>(4, 1.0 / 8000.0, &Default::default());
/// assert_eq!(hertz.into_data().to_vec::<f32>().unwrap(), [0.0, 2000.0, 4000.0]);
/// ```
pub fn rfftfreq<B: Backend>(
    n: usize,
    spacing: f64,
    options: impl Into<TensorCreationOptions<B>>,
) -> Tensor<B, 1> {
    frequencies("rfftfreq", (0..=n / 2).map(|bin| bin as f64), n, spacing, options.into())
}

fn frequencies<B: Backend>(
    op: &str,
    bins: impl Iterator<Item = f64>,
    n: usize,
    spacing: f64,
    options: TensorCreationOptions<B>,
) -> Tensor<B, 1> {
    check_len(op, "n", n);
    assert!(spacing.is_normal(), "{op}: spacing must be finite and not zero, got {spacing}");
    let values: Vec<_> = bins.map(|bin| bin / (n as f64 * spacing)).collect();
    Tensor::from_data(TensorData::from(values.as_slice()), options)
}

/// The smallest length from `n` up with no prime factor above 7. Any length works, but padding to
/// one of these is faster than a length with a large prime factor.
///
/// ```
/// assert_eq!(burn_complex_fft::next_fast_len(1009), 1024);
/// ```
pub fn next_fast_len(n: usize) -> usize {
    check_len("next_fast_len", "n", n);
    next_smooth(n)
}
