//! Roots of unity and Bluestein's chirps, in f64. Exponents are reduced in integers first.

use std::f64::consts::FRAC_PI_2;

use num_complex::Complex64;

/// `exp(−2πi·k/n)`, exact at ±1 and ±i.
pub(crate) fn root(k: usize, n: usize) -> Complex64 {
    let (k, n) = ((k % n) as i64, n as i64);
    let quarter_turns = (8 * k + n) / (2 * n);
    let rest = FRAC_PI_2 * ((4 * k - quarter_turns * n) as f64 / n as f64);
    let (sin, cos) = rest.sin_cos();
    match quarter_turns % 4 {
        0 => Complex64::new(cos, -sin),
        1 => Complex64::new(-sin, -cos),
        2 => Complex64::new(-cos, sin),
        _ => Complex64::new(sin, cos),
    }
}

/// `exp(−πi·k²/n)` for `k < n`. With it, `DFT(x) = chirp · ((x·chirp) ⊛ conj(chirp))`.
pub(crate) fn chirp(n: usize) -> Vec<Complex64> {
    let period = 2 * n as u64;
    (0..n as u64).map(|k| root((k * k % period) as usize, 2 * n)).collect()
}

/// The shortest circular convolution that serves Bluestein's algorithm at length `n`. The chirp is
/// even, so its two ends may overlap by one.
pub(crate) fn min_bluestein_len(n: usize) -> usize {
    2 * n - 2
}

/// The spectrum of the conjugate chirp, wrapped to a period of `len` points, divided by `len`.
pub(crate) fn chirp_spectrum(n: usize, len: usize) -> Vec<Complex64> {
    let mut circle = vec![Complex64::ZERO; len];
    for (k, value) in chirp(n).into_iter().enumerate() {
        circle[k] = value.conj() / len as f64;
        circle[(len - k) % len] = circle[k];
    }
    spectrum(circle)
}

pub(crate) fn spectrum(mut values: Vec<Complex64>) -> Vec<Complex64> {
    // The vectorised planner would add most of a minute to every build, for a table that is made once.
    rustfft::FftPlannerScalar::new().plan_fft_forward(values.len()).process(&mut values);
    values
}
