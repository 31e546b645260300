//! Slow, plain references in f64.

use std::f64::consts::TAU;

use num_complex::Complex64;

/// Kahan's compensated sum.
fn compensated_sum(terms: impl Iterator<Item = Complex64>) -> Complex64 {
    let (mut sum, mut lost) = (Complex64::ZERO, Complex64::ZERO);
    for term in terms {
        let next = sum + (term - lost);
        lost = (next - sum) - (term - lost);
        sum = next;
    }
    sum
}

/// The DFT of one length, by its definition.
pub struct DirectDft {
    roots: Vec<Complex64>,
}

impl DirectDft {
    /// For signals of `n` points.
    pub fn new(n: usize) -> Self {
        // Turning by whole quarters keeps the angle, and so its rounding error, small.
        let root = |k: usize| {
            let quarters = (4 * k + n / 2) / n;
            let rest = (4 * k) as f64 - (quarters * n) as f64;
            Complex64::cis(-TAU * rest / (4 * n) as f64) * (-Complex64::I).powu(quarters as u32)
        };
        Self { roots: (0..n).map(root).collect() }
    }

    /// Bin `k` of `signal`, cropped or padded to this length.
    pub fn bin(&self, signal: &[Complex64], k: usize) -> Complex64 {
        let n = self.roots.len();
        let exponents = std::iter::successors(Some(0), |at| {
            Some(if at + k >= n { at + k - n } else { at + k })
        });
        compensated_sum(signal.iter().take(n).zip(exponents).map(|(x, at)| x * self.roots[at]))
    }
}

/// The DFT of `signal`, cropped or padded to `n`.
pub fn dft(signal: &[Complex64], n: usize) -> Vec<Complex64> {
    let dft = DirectDft::new(n);
    (0..n).map(|k| dft.bin(signal, k)).collect()
}

/// The inverse of [`dft`].
pub fn inverse_dft(spectrum: &[Complex64], n: usize) -> Vec<Complex64> {
    let conjugate: Vec<_> = spectrum.iter().map(Complex64::conj).collect();
    dft(&conjugate, n).iter().map(|z| z.conj() / n as f64).collect()
}

/// The `n` bins of the real signal whose spectrum starts with `half`.
pub fn hermitian(half: &[Complex64], n: usize) -> Vec<Complex64> {
    let bin = |k: usize| half.get(k).copied().unwrap_or_default();
    let full = |k: usize| match k {
        _ if k == 0 || 2 * k == n => bin(k).re.into(),
        _ if 2 * k < n => bin(k),
        _ => bin(n - k).conj(),
    };
    (0..n).map(full).collect()
}

/// Applies `transform` to each line along `dim` of a row-major array.
pub fn along(
    values: &[Complex64],
    dims: &[usize],
    dim: usize,
    transform: impl Fn(&[Complex64]) -> Vec<Complex64>,
) -> Vec<Complex64> {
    let inner: usize = dims[dim + 1..].iter().product();
    let blocks = values.chunks(dims[dim] * inner).flat_map(|block| {
        let line = |start: usize| block[start..].iter().step_by(inner).copied().collect::<Vec<_>>();
        let lines: Vec<_> = (0..inner).map(|start| transform(&line(start))).collect();
        (0..lines[0].len() * inner).map(move |at| lines[at % inner][at / inner])
    });
    blocks.collect()
}

/// `∂f/∂re + i·∂f/∂im` at `z`, by central differences.
pub fn numeric_gradient(z: Complex64, f: impl Fn(Complex64) -> f64) -> Complex64 {
    const STEP: f64 = 1e-6;
    let slope =
        |direction: Complex64| (f(z + direction * STEP) - f(z - direction * STEP)) / (2.0 * STEP);
    Complex64::new(slope(Complex64::ONE), slope(Complex64::I))
}
