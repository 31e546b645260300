//! The z-transform on an arc.

use core::f64::consts::TAU;

use burn::tensor::Tensor;
use burn_complex::backend::ComplexTensorBackend;
use burn_complex::num_complex::Complex64;
use burn_complex::storage::loaded;
use burn_complex::{Complex, Layout};

use super::Signal;
use super::runner::{check_len, through_backend};
use crate::FftBackend;
use crate::ops::Fourier;
use crate::spec::Chirp;

/// The chirp z-transform of the last axis: `Σ x[n]·a⁻ⁿ·wⁿᵏ` for `k` from 0 to `count − 1`, with `w = exp(i·w_angle)`.
///
/// It is SciPy's `czt` for a `w` on the unit circle. Off it, the method would lose all its digits.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let z = Tensor::<Flex, 1, Complex>::random_normal([10], 1.0, &Default::default());
/// assert_close(&czt(z.clone(), 10, -std::f64::consts::TAU / 10.0, c64(1.0, 0.0)), &fft(z, 0), 1e-5);
/// ```
///
/// # Panics
/// If there are no samples or no outputs, or `a` is zero.
pub fn czt<B: FftBackend, const D: usize, K: Signal<B>>(
    signal: Tensor<B, D, K>,
    count: usize,
    w_angle: f64,
    a: Complex64,
) -> Tensor<B, D, Complex<K::Layout>> {
    on_arc("czt", signal, count, w_angle, a)
}

/// `count` bins of the spectrum of the last axis, evenly spaced from `band[0]` up to but not including `band[1]`.
/// Frequencies are in the unit of `sample_rate`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let z = Tensor::<Flex, 1, Complex>::random_normal([100], 1.0, &Default::default());
/// assert_close(&zoom_fft(z.clone(), [20.0, 30.0], 10, 100.0), &fft(z, 0).narrow(0, 20, 10), 1e-5);
/// ```
pub fn zoom_fft<B: FftBackend, const D: usize, K: Signal<B>>(
    signal: Tensor<B, D, K>,
    band: [f64; 2],
    count: usize,
    sample_rate: f64,
) -> Tensor<B, D, Complex<K::Layout>> {
    assert!(sample_rate > 0.0, "zoom_fft: sample_rate must be positive, got {sample_rate}");
    let [low, high] = band.map(|frequency| TAU * frequency / sample_rate);
    on_arc("zoom_fft", signal, count, (low - high) / count.max(1) as f64, Complex64::cis(low))
}

fn on_arc<B: FftBackend, const D: usize, K: Signal<B>>(
    name: &str,
    signal: Tensor<B, D, K>,
    count: usize,
    w_angle: f64,
    a: Complex64,
) -> Tensor<B, D, Complex<K::Layout>> {
    let (len, log_a) = (signal.dims()[D - 1], a.ln());
    check_len(name, "the number of samples", len);
    check_len(name, "count", count);
    check_len(name, "twice the samples, and the outputs", 2 * len + count);
    assert!(
        w_angle.is_finite() && log_a.is_finite(),
        "{name}: the arc starts at {a} and turns by {w_angle}; both must be finite, and the start not zero"
    );
    let (rates, format) = ([log_a, Complex64::ZERO], <K::Layout as Layout<B>>::Backend::FORMAT);
    let op = Fourier::Chirp(Chirp { count, angle: w_angle, rates, format });
    loaded(through_backend::<B>(name, &op, vec![K::store(signal)]))
}
