//! Backward errors of the factorisations, on seeded matrices of chosen spectra.

use std::f64::consts::TAU;

use burn_complex::backend::{Path, path};
use burn_complex::linalg::*;

use super::prelude::*;
use crate::matrices::{Dense, batch, each};

/// Each error is at most so many times `(n + 4)·ε`.
const MULTIPLE: f64 = 2.0;

struct Trial {
    n: usize,
    dtype: DType,
}

impl Trial {
    fn epsilon(&self) -> f64 {
        if self.dtype == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() }
    }

    #[track_caller]
    fn expect(&self, what: &str, matrix: usize, error: f64) {
        let multiple = error / ((self.n + 4) as f64 * self.epsilon());
        assert!(
            multiple <= MULTIPLE,
            "{what} of matrix {matrix} at n = {}: {multiple} times (n + 4)·ε",
            self.n
        );
    }

    /// A benign spectrum, then a condition number of `1 / √ε` at a huge and a tiny scale, and if wanted a
    /// rank of half.
    fn spectra(&self, with_deficient: bool) -> Vec<Vec<f64>> {
        let n = self.n;
        let graded = |scale: f64| {
            (0..n)
                .map(|at| scale * self.epsilon().powf(0.5 * at as f64 / (n - 1).max(1) as f64))
                .collect()
        };
        let benign = || (0..n).map(|at| 2.0 - at as f64 / n as f64);
        let deficient =
            benign().enumerate().map(|(at, value)| if at < n / 2 { value } else { 0.0 });
        [benign().collect(), graded(1e15), graded(1e-15)]
            .into_iter()
            .chain(with_deficient.then(|| deficient.collect()))
            .collect()
    }

    /// The matrices as the device holds them, and as a tensor.
    fn inputs<B: Backend, L: Layout<B>>(
        &self,
        size: [usize; 2],
        spectra: &[Vec<f64>],
        is_hermitian: bool,
    ) -> (Vec<Dense>, Z<B, 3, L>) {
        let seeds = [self.n as u64, self.n as u64 + u64::from(!is_hermitian)];
        let matrices: Vec<_> =
            spectra.iter().map(|values| Dense::with_spectrum(size, values, seeds)).collect();
        let tensor = batch(&matrices, self.dtype);
        (each(&tensor), tensor)
    }

    fn systems<B: Backend, L: Layout<B>>(&self) {
        let (n, spectra) = (self.n, self.spectra(false));
        let (matrices, a) = self.inputs::<B, L>([n, n], &spectra, false);
        let b = Dense::random([n, 1 + n % 3], 7);
        let residual =
            |a: &Dense, x: &Dense, b: &Dense| (a * x).distance(b) / (a.norm() * x.norm());
        let solutions = each(&solve(a.clone(), batch(std::slice::from_ref(&b), self.dtype)));
        let (inverses, logarithms) = (each(&inv(a.clone())), slogdet(a).1.values());
        for (at, a) in matrices.iter().enumerate() {
            self.expect("solve", at, residual(a, &solutions[at], &b));
            self.expect("inv", at, residual(a, &inverses[at], &Dense::identity([n, n])));
            // A relative change of the matrix moves it by up to this much, beside the sum's own rounding.
            let exact: f64 = spectra[at].iter().map(|value| value.ln()).sum();
            let sensitivity = a.norm() * inverses[at].norm() + exact.abs();
            self.expect("slogdet", at, (logarithms[at].re - exact).abs() / sensitivity);
        }

        let (matrices, a) = self.inputs::<B, L>([n, n], &spectra, true);
        let factor = cholesky(a);
        let solutions = each(&solve_triangular(
            factor.clone(),
            batch(std::slice::from_ref(&b), self.dtype),
            Triangle::Lower,
        ));
        for (at, factor) in each(&factor).iter().enumerate() {
            self.expect(
                "cholesky",
                at,
                (factor * &factor.h()).distance(&matrices[at]) / matrices[at].norm(),
            );
            self.expect("solve_triangular", at, residual(factor, &solutions[at], &b));
        }
    }

    fn eigenvalues<B: Backend, L: Layout<B>>(&self) {
        let mut spectra = self.spectra(true);
        spectra
            .iter_mut()
            .flat_map(|values| values.iter_mut().step_by(3))
            .for_each(|value| *value = -*value);
        let (matrices, a) = self.inputs::<B, L>([self.n; 2], &spectra, true);
        let (values, vectors) = eigh(a);
        for (at, (values, vectors)) in each(&values).iter().zip(each(&vectors)).enumerate() {
            let a = &matrices[at];
            assert!(values.values.is_sorted_by_key(|value| value.re), "eigh: {values:?}");
            self.expect(
                "eigh",
                at,
                (a * &vectors).distance(&vectors.weighted(&values.values))
                    / a.norm().max(f64::MIN_POSITIVE),
            );
            self.expect("eigh's vectors", at, vectors.skew());
        }
    }

    fn rectangles<B: Backend, L: Layout<B>>(&self, size: [usize; 2], with_least_squares: bool) {
        let (matrices, a) = self.inputs::<B, L>(size, &self.spectra(true), false);
        let ((u, values, vh), (q, r)) = (svd(a.clone()), qr(a.clone()));
        let ([u, vh, q, r], values) = ([u, vh, q, r].map(|tensor| each(&tensor)), each(&values));
        for (at, a) in matrices.iter().enumerate() {
            let error = |product: Dense| product.distance(a) / a.norm().max(f64::MIN_POSITIVE);
            let values = &values[at].values;
            assert!(
                values.is_sorted_by_key(|value| -value.re) && values[self.n - 1].re >= 0.0,
                "svd: {values:?}"
            );
            self.expect("svd", at, error(&u[at].weighted(values) * &vh[at]));
            self.expect("svd's vectors", at, u[at].skew().max(vh[at].h().skew()));
            self.expect("qr", at, error(&q[at] * &r[at]));
            self.expect("qr's vectors", at, q[at].skew());
            let is_upper =
                |row: usize| (0..row).all(|column| r[at].at(row, column) == Complex64::ZERO);
            assert!((0..self.n).all(|row| is_upper(row)
                && r[at].at(row, row).im == 0.0
                && r[at].at(row, row).re >= 0.0));
        }
        if !with_least_squares {
            return;
        }
        // Each system has an exact solution, of which the one found may be no longer.
        let known = Dense::random([size[1], 2], 9);
        let b: Vec<_> = matrices.iter().map(|a| a * &known).collect();
        for (at, x) in each(&lstsq(a, batch(&b, self.dtype), None)).iter().enumerate() {
            let scale = (matrices[at].norm() * known.norm()).max(f64::MIN_POSITIVE);
            self.expect("lstsq", at, (&matrices[at] * x).distance(&b[at]) / scale);
            assert!(x.norm() <= 1.01 * known.norm(), "lstsq of matrix {at} at n = {}", self.n);
        }
    }

    fn run<B: Backend, L: Layout<B>>(&self) {
        let n = self.n;
        self.systems::<B, L>();
        self.eigenvalues::<B, L>();
        self.rectangles::<B, L>([[n + 3, n], [n, n], [n, n + 2]][n % 3], n < 100);
    }
}

fn of_small_sizes<B: Backend, L: Layout<B>>(dtype: DType) {
    // The portable body takes thousands of ops for each row.
    let sizes: &[usize] =
        if path::<B>() == Path::Portable { &[1, 3] } else { &[1, 2, 3, 4, 7, 12, 19, 32] };
    sizes.iter().for_each(|&n| Trial { n, dtype }.run::<B, L>());
}

pub fn small_matrices<B: FftBackend, L: TestLayout<B>>() {
    of_small_sizes::<B, L>(DType::F32);
}

pub fn small_matrices_in_f64<B: FftBackend, L: TestLayout<B>>() {
    of_small_sizes::<B, L>(DType::F64);
}

/// The second singular value is far under `16·rows·ε`, where `faer` would drop it.
pub fn tall_matrices<B: FftBackend, L: TestLayout<B>>() {
    let (size, values) = ([16_000, 2], [1.0, 0.005]);
    let a: Z<B, 3, L> = batch(&[Dense::with_spectrum(size, &values, [1, 2])], DType::F32);
    let (matrix, (q, r), (u, found, vh)) = (&each(&a)[0], qr(a.clone()), svd(a.adjoint()));
    let wide = &each(&u)[0].weighted(&found.values()) * &each(&vh)[0];
    for (what, product) in [("qr", &each(&q)[0] * &each(&r)[0]), ("svd", wide.h())] {
        let error = product.distance(matrix);
        assert!(error <= 0.5 * size[0] as f64 * f64::from(f32::EPSILON), "{what}: {error}");
    }
}

/// Some fit one device's shared memory and not another's, and the last takes blocks on every GPU.
pub fn large_matrices<B: FftBackend>(dtype: DType) {
    Trial { n: 65, dtype }.run::<B, Interleaved>();
    Trial { n: 130, dtype }.run::<B, Split>();
    Trial { n: 190, dtype }.systems::<B, Split>();
    Trial { n: 190, dtype }.eigenvalues::<B, Interleaved>();
}

/// Divide and conquer deflates all of these, or none, and only the last is not finite.
pub fn large_spectra_of_every_kind<B: FftBackend>() {
    let trial = Trial { n: 120, dtype: DType::F32 };
    let kinds: [fn(usize, usize) -> f64; 6] = [
        |_, _| 0.0,
        |row, column| f64::from(row == column),
        |_, _| 1.0,
        |row, column| f64::from(row.abs_diff(column) == 1),
        |row, column| match row.abs_diff(column) {
            0 => (row % 20).abs_diff(10) as f64,
            1 if row.max(column) % 20 == 0 => 1e-5,
            apart => f64::from(apart == 1),
        },
        |row, column| if (row, column) == (9, 2) { f64::NAN } else { 0.5 },
    ];
    let matrices =
        kinds.map(|entry| Dense::of([trial.n; 2], |row, column| entry(row, column).into()));
    let a: Z<B, 3, Split> = batch(&matrices, trial.dtype);
    let ((values, vectors), (u, singular, vh)) = (eigh(a.clone()), svd(a));
    let ([vectors, u, vh], [values, singular]) =
        ([vectors, u, vh].map(|all| each(&all)), [values, singular].map(|all| each(&all)));
    for (at, a) in matrices[..5].iter().enumerate() {
        let error = |u: &Dense, values: &Dense, vh: &Dense| {
            (&u.weighted(&values.values) * vh).distance(a) / a.norm().max(f64::MIN_POSITIVE)
        };
        trial.expect("eigh", at, error(&vectors[at], &values[at], &vectors[at].h()));
        trial.expect("svd", at, error(&u[at], &singular[at], &vh[at]));
        trial.expect("the vectors", at, vectors[at].skew().max(u[at].skew()).max(vh[at].skew()));
    }
    assert!(
        [&values[5], &vectors[5], &singular[5], &u[5]].iter().all(|own| own.values[0].is_nan())
    );
}

/// Matrices on which `faer`'s default methods lose digits.
pub fn awkward_spectra<B: FftBackend>() {
    let epsilon = f64::from(f32::EPSILON);
    let upload = |matrix| batch::<B, Split>(&[matrix], DType::F32);

    // A circulant of half rank, whose singular values come in clusters.
    let n = 136;
    let wave = |shift: usize, k: usize| {
        Complex64::cis(TAU * (k * shift) as f64 / n as f64) * ((6 * k * k) as f64).sin()
    };
    let first: Vec<Complex64> =
        (0..n).map(|shift| (0..n / 2).map(|k| wave(shift, k)).sum()).collect();
    let a = Dense::of([n, n], |row, column| first[(n + row - column) % n]);
    let (u, values, vh) = svd(upload(a.clone()));
    let error = (&each(&u)[0].weighted(&values.values()) * &each(&vh)[0]).distance(&a) / a.norm();
    assert!(error <= n as f64 * epsilon, "svd: {error}");

    // Wilkinson's matrix, whose eigenvalues come in close pairs.
    let a = Dense::of([100, 100], |row, column| match row.abs_diff(column) {
        0 => (row.abs_diff(50) as f64).into(),
        apart => f64::from(apart == 1).into(),
    });
    let (values, vectors) = eigh(upload(a.clone()));
    let vectors = &each(&vectors)[0];
    let error = (&a * vectors).distance(&vectors.weighted(&values.values())) / a.norm();
    assert!(error <= 12.0 * epsilon, "eigh: {error}");
}
