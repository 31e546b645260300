//! The usual windows, computed in f64 and rounded once.

use std::f64::consts::TAU;

use burn::tensor::{Tensor, TensorCreationOptions};
use burn_backend::Backend;

use super::Window;
use super::runner::check_len;
use burn_complex::storage::{real_table, stored_real};

/// The Hann window. As with the others, a `periodic` one is for spectral analysis and a symmetric
/// one for filter design.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let window = hann_window::<Flex>(4, true, &Default::default());
/// assert_eq!(window.into_data().to_vec::<f32>().unwrap(), [0.0, 0.5, 1.0, 0.5]);
/// ```
pub fn hann_window<B: Backend>(
    size: usize,
    periodic: bool,
    options: impl Into<TensorCreationOptions<B>>,
) -> Tensor<B, 1> {
    Window::hann(size, periodic, options).tensor()
}

/// The Hamming window.
pub fn hamming_window<B: Backend>(
    size: usize,
    periodic: bool,
    options: impl Into<TensorCreationOptions<B>>,
) -> Tensor<B, 1> {
    Window::hamming(size, periodic, options).tensor()
}

/// The Blackman window.
pub fn blackman_window<B: Backend>(
    size: usize,
    periodic: bool,
    options: impl Into<TensorCreationOptions<B>>,
) -> Tensor<B, 1> {
    Window::blackman(size, periodic, options).tensor()
}

/// The Bartlett window: a triangle that starts at zero.
pub fn bartlett_window<B: Backend>(
    size: usize,
    periodic: bool,
    options: impl Into<TensorCreationOptions<B>>,
) -> Tensor<B, 1> {
    Window::bartlett(size, periodic, options).tensor()
}

/// The Kaiser window. A larger `beta` trades a wider main lobe for lower side lobes; PyTorch's
/// default is 12.
///
/// # Panics
/// Unless `beta` is between 0 and 700, past which the Bessel function overflows.
pub fn kaiser_window<B: Backend>(
    size: usize,
    periodic: bool,
    beta: f64,
    options: impl Into<TensorCreationOptions<B>>,
) -> Tensor<B, 1> {
    Window::kaiser(size, periodic, beta, options).tensor()
}

/// All ones: what PyTorch uses when it is given no window.
pub fn rectangular_window<B: Backend>(
    size: usize,
    options: impl Into<TensorCreationOptions<B>>,
) -> Tensor<B, 1> {
    Window::rectangular(size, options).tensor()
}

impl<B: Backend> Window<B> {
    /// [`hann_window`], with its weights on the host too.
    pub fn hann(size: usize, periodic: bool, options: impl Into<TensorCreationOptions<B>>) -> Self {
        Self::sample("hann_window", size, periodic, options.into(), hann)
    }

    /// A periodic Hann window for `signal`, zero-padded to `frame` on the host, which saves several launches.
    #[doc(hidden)]
    pub fn hann_in_frame<const D: usize>(size: usize, frame: usize, signal: &Tensor<B, D>) -> Self {
        let mut values = vec![0.0; frame];
        values[(frame - size) / 2..][..size].copy_from_slice(&samples(size, true, hann));
        Self::new(real_table(values, [frame], stored_real(signal.clone()).first()))
    }

    /// [`hamming_window`], with its weights on the host too.
    pub fn hamming(
        size: usize,
        periodic: bool,
        options: impl Into<TensorCreationOptions<B>>,
    ) -> Self {
        Self::sample("hamming_window", size, periodic, options.into(), |x| {
            0.54 - 0.46 * (TAU * x).cos()
        })
    }

    /// [`blackman_window`], with its weights on the host too.
    pub fn blackman(
        size: usize,
        periodic: bool,
        options: impl Into<TensorCreationOptions<B>>,
    ) -> Self {
        Self::sample("blackman_window", size, periodic, options.into(), |x| {
            0.42 - 0.5 * (TAU * x).cos() + 0.08 * (2.0 * TAU * x).cos()
        })
    }

    /// [`bartlett_window`], with its weights on the host too.
    pub fn bartlett(
        size: usize,
        periodic: bool,
        options: impl Into<TensorCreationOptions<B>>,
    ) -> Self {
        Self::sample("bartlett_window", size, periodic, options.into(), |x| {
            1.0 - (2.0 * x - 1.0).abs()
        })
    }

    /// [`kaiser_window`], with its weights on the host too.
    pub fn kaiser(
        size: usize,
        periodic: bool,
        beta: f64,
        options: impl Into<TensorCreationOptions<B>>,
    ) -> Self {
        assert!(
            (0.0..=700.0).contains(&beta),
            "kaiser_window: beta must be from 0 to 700, got {beta}"
        );
        let peak = bessel_i0(beta);
        Self::sample("kaiser_window", size, periodic, options.into(), |x| {
            bessel_i0(2.0 * beta * (x * (1.0 - x)).sqrt()) / peak
        })
    }

    /// [`rectangular_window`], with its weights on the host too.
    pub fn rectangular(size: usize, options: impl Into<TensorCreationOptions<B>>) -> Self {
        Self::sample("rectangular_window", size, true, options.into(), |_| 1.0)
    }

    fn sample(
        op: &str,
        size: usize,
        periodic: bool,
        options: TensorCreationOptions<B>,
        shape: impl Fn(f64) -> f64,
    ) -> Self {
        check_len(op, "size", size);
        Self::from_values(&samples(size, periodic, shape), options)
    }
}

/// Samples `shape`, which is defined on `[0, 1]`.
fn samples(size: usize, periodic: bool, shape: impl Fn(f64) -> f64) -> Vec<f64> {
    let intervals = if periodic { size } else { size - 1 };
    (0..size).map(|at| if size == 1 { 1.0 } else { shape(at as f64 / intervals as f64) }).collect()
}

fn hann(x: f64) -> f64 {
    0.5 - 0.5 * (TAU * x).cos()
}

/// `Σ ((x/2)ᵏ / k!)²`, whose terms are all positive.
fn bessel_i0(x: f64) -> f64 {
    let (mut sum, mut term, mut k) = (1.0, 1.0, 1.0);
    while term > sum * f64::EPSILON {
        term *= (x / (2.0 * k)).powi(2);
        sum += term;
        k += 1.0;
    }
    sum
}
