//! The z-transform on an arc, by Bluestein's convolution with a chirp.

use core::f64::consts::TAU;

use burn::tensor::Tensor;
use burn_complex::backend::{ComplexTensorBackend, Storage};
use burn_complex::contract::dtype::{cast, working_dtype};
use burn_complex::num_complex::Complex64;
use burn_complex::storage::{loaded, real_table};
use burn_complex::{Complex, ComplexTensorExt, Layout};

use super::runner::check_len;
use super::{ConvolveMode, Signal, fft_convolve};
use crate::FftBackend;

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
    let (len, dtype, log_a) = (signal.dims()[D - 1], signal.dtype(), a.ln());
    check_len(name, "the number of samples", len);
    check_len(name, "count", count);
    check_len(name, "twice the samples, and the outputs", 2 * len + count);
    assert!(
        w_angle.is_finite() && log_a.is_finite(),
        "{name}: the arc starts at {a} and turns by {w_angle}; both must be finite, and the start not zero"
    );
    let signal = match K::store(signal).map(|part| cast::<B>(part, working_dtype(dtype))) {
        real @ Storage::Real(_) => real.into_format::<B>(<K::Layout as Layout<B>>::Backend::FORMAT),
        complex => complex,
    };
    let table = |len: usize, exponent: &dyn Fn(f64) -> Complex64| {
        let (re, im): (Vec<_>, Vec<_>) =
            (0..len).map(|at| exponent(at as f64).exp()).map(|z| (z.re, z.im)).unzip();
        let dims = core::array::from_fn(|axis| if axis + 1 == D { len } else { 1 });
        let [re, im] = [re, im].map(|part| real_table(part, dims, signal.first()));
        Tensor::<B, D, Complex<K::Layout>>::from_parts(re, im)
    };
    // n·k = (n² + k² − (k − n)²) / 2.
    let chirp = |at: f64| Complex64::I * (w_angle * at * at / 2.0);
    let turned = loaded::<B, D, K::Layout>(signal.clone()) * table(len, &|n| chirp(n) - log_a * n);
    let filter = table(len + count - 1, &|at| -chirp(at + 1.0 - len as f64));
    (fft_convolve(filter, turned, -1, ConvolveMode::Valid) * table(count, &chirp)).cast(dtype)
}
