//! Eigenvalues of general matrices, and their Schur form.

use alloc::{vec, vec::Vec};
use core::f64::consts::SQRT_2;

use faer::dyn_stack::StackReq;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::prelude::*;
use num_complex::Complex;
use num_traits::{Float, One, Zero};

use super::triangle::eigenvectors;
use super::{
    Batch, CpuFloat, Matrix, Results, Workspace, leading_power, normalise, set_identity, size,
    spoil, update,
};
use crate::plan::linalg::{BALANCING_ROUNDS, most_sweeps, nudge};

/// Writes the values, and then the vectors at any length if they are wanted.
pub(crate) fn eigen<F: CpuFloat>(batch: Batch<F>, has_vectors: bool) -> Results<F> {
    let (n, none) = (batch.size()[0], ComputeEigenvectors::No);
    let right = if has_vectors { ComputeEigenvectors::Yes } else { none };
    batch.run(
        |par| evd::evd_scratch::<Complex<F>>(n, none, right, par, Default::default()),
        |Workspace { inputs, outputs, stack, par, .. }| {
            let Some(scale) = normalise(&mut inputs[0]) else { return spoil(outputs) };
            let (a, mut results) = (inputs[0].as_ref(), outputs.iter_mut().map(Mat::as_mut));
            let values = results.next().expect("there are values").row_mut(0).transpose_mut();
            let values = values.as_diagonal_mut();
            let done =
                evd::evd_cplx(a, values, None, results.next(), par, stack, Default::default());
            // `faer`'s vectors overflow on a large defective matrix.
            let is_sound = done.is_ok() && outputs.iter().all(|result| result.is_all_finite());
            if !(is_sound || carefully(&mut inputs[0], outputs)) {
                return spoil(outputs);
            }
            update(&mut outputs[0], |_, _, value| value.scale(scale));
        },
    )
}

/// The same from our own Schur form. Returns whether it converged.
fn carefully<F: CpuFloat>(t: &mut Matrix<F>, outputs: &mut [Matrix<F>]) -> bool {
    let (n, mut basis) = (t.nrows(), Mat::identity(t.nrows(), t.nrows()));
    if !triangularise(t, &mut basis) {
        return false;
    }
    update(&mut outputs[0], |_, column, _| t[(column, column)]);
    if let Some(vectors) = outputs.get_mut(1) {
        let mut inner = Mat::zeros(n, n);
        eigenvectors(t, &mut inner);
        vectors.copy_from(basis * inner);
    }
    true
}

/// Writes the powers of two that balance the matrix.
pub(crate) fn balance<F: CpuFloat>(batch: Batch<F>) -> Results<F> {
    let n = batch.size()[0];
    batch.run(
        |_| StackReq::EMPTY,
        |Workspace { inputs, outputs, .. }| {
            let mut d = vec![1.0_f64; n];
            for _ in 0..BALANCING_ROUNDS {
                let inverses: Vec<_> = d.iter().map(|d| d.recip()).collect();
                let (mut rows, mut columns) = (vec![0.0; n], vec![0.0; n]);
                for (column, total) in columns.iter_mut().enumerate() {
                    for (row, &z) in inputs[0].col_as_slice(column).iter().enumerate() {
                        let term = size(z).elem::<f64>() * (d[column] * inverses[row]);
                        rows[row] += term;
                        *total += term;
                    }
                }
                for (d, (&row, &column)) in d.iter_mut().zip(rows.iter().zip(&columns)) {
                    let [row, column] = [row, column].map(|sum| libm::sqrt(libm::sqrt(sum)));
                    *d *= if (row / column).is_normal() { row / column } else { 1.0 };
                }
            }
            update(&mut outputs[0], |row, _, _| {
                F::from_elem(leading_power(d[row] * SQRT_2)).into()
            });
        },
    )
}

/// Writes `T` and `Z`, as the kernel does. `faer` keeps its own Schur form private.
pub(crate) fn schur<F: CpuFloat>(batch: Batch<F>) -> Results<F> {
    batch.run(
        |_| StackReq::EMPTY,
        |Workspace { inputs, outputs, .. }| {
            let Some(scale) = normalise(&mut inputs[0]) else { return spoil(outputs) };
            set_identity(&mut outputs[1]);
            if !triangularise(&mut inputs[0], &mut outputs[1]) {
                return spoil(outputs);
            }
            let upper = |row, column, _| match row <= column {
                true => inputs[0][(row, column)].scale(scale),
                false => Complex::zero(),
            };
            update(&mut outputs[0], upper);
        },
    )
}

/// The unitary matrix with this first column.
#[derive(Clone, Copy)]
struct Givens<F>([Complex<F>; 2]);

impl<F: CpuFloat> Givens<F> {
    /// Zeroes the entry of `column` below row `k`, by turning the two rows from that column on.
    fn eliminate(t: &mut Matrix<F>, k: usize, column: usize) -> Self {
        let pair @ [above, below] = [t[(k, column)], t[(k + 1, column)]];
        if size(below) < F::min_positive_value() {
            return Self([Complex::one(), Complex::zero()]);
        }
        // The matrix is normalised, so squares can only underflow.
        let length = match above.norm_sqr() + below.norm_sqr() {
            power if power * F::epsilon() > F::min_positive_value() => Float::sqrt(power),
            _ => Float::hypot(above.norm(), below.norm()),
        };
        let [p, q] = pair.map(|z| z.unscale(length));
        for column in column + 1..t.ncols() {
            let [x, y] = [t[(k, column)], t[(k + 1, column)]];
            (t[(k, column)], t[(k + 1, column)]) = (x * p.conj() + y * q.conj(), y * p - x * q);
        }
        (t[(k, column)], t[(k + 1, column)]) = (length.into(), Complex::zero());
        Self([p, q])
    }

    /// Turns the first `rows` of columns `k` and `k + 1`.
    fn turn_columns(self, matrix: &mut Matrix<F>, k: usize, rows: usize) {
        let (Self([p, q]), (left, right)) = (self, matrix.two_cols_mut(k, k + 1));
        for (x, y) in left.iter_mut().zip(right.iter_mut()).take(rows) {
            (*x, *y) = (*x * p + *y * q, *y * p.conj() - *x * q.conj());
        }
    }
}

/// Returns whether it converged. `t` must be normalised.
fn triangularise<F: CpuFloat>(t: &mut Matrix<F>, z: &mut Matrix<F>) -> bool {
    let n = t.nrows();
    for (column, k) in (0..n).flat_map(|column| (column + 1..n - 1).rev().map(move |k| (column, k)))
    {
        let turn = Givens::eliminate(t, k, column);
        turn.turn_columns(t, k, n);
        turn.turn_columns(z, k, n);
    }
    let (mut last, mut turns) = (n - 1, Vec::new());
    let mean = t.norm_l1() / F::from_elem((n * n) as f64);
    for sweep in 0..most_sweeps(n) {
        let is_small = |&row: &usize| {
            let beside = size(t[(row - 1, row - 1)]) + size(t[(row, row)]);
            size(t[(row, row - 1)]) <= F::epsilon() * Float::max(beside, mean)
        };
        let Some(lowest) = (1..=last).rev().find(|row| !is_small(row)) else { return true };
        let first = (1..lowest).rev().find(is_small).unwrap_or(0);
        last = lowest;
        if first > 0 {
            t[(first, first - 1)] = Complex::zero();
        }
        let shift = wilkinson(t, last) + size(t[(last, last - 1)]) * F::from_elem(nudge(sweep));
        (first..=last).for_each(|row| t[(row, row)] -= shift);
        turns.extend((first..last).map(|k| Givens::eliminate(t, k, k)));
        for (k, turn) in (first..).zip(turns.drain(..)) {
            turn.turn_columns(t, k, k + 2);
            turn.turn_columns(z, k, n);
        }
        (first..=last).for_each(|row| t[(row, row)] += shift);
    }
    false
}

/// The eigenvalue of the 2 × 2 block that ends at `last`, nearer to its last entry.
fn wilkinson<F: CpuFloat>(t: &Matrix<F>, last: usize) -> Complex<F> {
    let (corner, product) = (t[(last, last)], t[(last - 1, last)] * t[(last, last - 1)]);
    let half = (t[(last - 1, last - 1)] - corner).scale(F::from_elem(0.5));
    let root = (half * half + product).sqrt();
    let sum = if (root * half.conj()).re >= F::zero() { half + root } else { half - root };
    if size(sum) < F::min_positive_value() { corner } else { corner - product.fdiv(sum) }
}
