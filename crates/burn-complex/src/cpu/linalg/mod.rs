//! Factorisations by `faer`, of one matrix after another.

mod batch;
mod eigen;
mod reflections;
mod spectrum;
mod triangle;

use alloc::vec::Vec;
use core::sync::atomic::{AtomicBool, Ordering};

use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::lu::partial_pivoting::factor as lu;
use faer::linalg::{matmul::matmul, triangular_solve as triangular};
use faer::prelude::*;
use faer::{Accum, Conj};
use num_complex::Complex;
use num_traits::{Float, One, Zero};

use super::CpuFloat;
use super::scaled::Scaled;
use crate::plan::linalg::{MOST_SQUARINGS, NEAR_ONE, System, Triangle, series_degree};
use crate::plan::storage::Storage;

pub(crate) use batch::Batch;
use batch::Workspace;
pub(crate) use eigen::{balance, eigen, schur};
use reflections::Reflections;
pub(crate) use spectrum::spectrum;
pub(crate) use triangle::of_triangle;

type Matrix<F> = Mat<Complex<F>>;
type Results<F> = Vec<Storage<Vec<F>>>;

fn lu_scratch<F: CpuFloat>(n: usize, par: Par) -> StackReq {
    lu::lu_in_place_scratch::<usize, Complex<F>>(n, n, par, Default::default())
}

fn update<F: CpuFloat>(
    matrix: &mut Matrix<F>,
    value: impl Fn(usize, usize, Complex<F>) -> Complex<F>,
) {
    for column in 0..matrix.ncols() {
        for (row, entry) in matrix.col_as_slice_mut(column).iter_mut().enumerate() {
            *entry = value(row, column, *entry);
        }
    }
}

fn set_identity<F: CpuFloat>(matrix: &mut Matrix<F>) {
    update(matrix, |row, column, _| if row == column { Complex::one() } else { Complex::zero() });
}

fn spoil<F: CpuFloat>(matrices: &mut [Matrix<F>]) {
    matrices
        .iter_mut()
        .for_each(|matrix| update(matrix, |_, _, _| Complex::new(F::nan(), F::nan())));
}

fn size<F: CpuFloat>(z: Complex<F>) -> F {
    Float::abs(z.re) + Float::abs(z.im)
}

/// The largest power of two up to a positive `x`.
fn leading_power(x: f64) -> f64 {
    f64::from_bits(x.to_bits() >> 52 << 52)
}

/// Divides by a power of two near the largest part, and returns that power. `None` if a value is not finite.
fn normalise<F: CpuFloat>(matrix: &mut Matrix<F>) -> Option<F> {
    let mut parts = (0..matrix.ncols())
        .flat_map(|column| matrix.col_as_slice(column))
        .flat_map(|z| [z.re, z.im]);
    let larger =
        |largest: F, part: F| part.is_finite().then(|| Float::max(largest, Float::abs(part)));
    let largest = parts.try_fold(F::min_positive_value(), larger)?;
    let scale = F::from_elem(leading_power(largest.elem()));
    update(matrix, |_, _, z| z.scale(Float::recip(scale)));
    Some(scale)
}

/// `z / |z|`, and one at zero.
fn direction<F: CpuFloat>(z: Complex<F>) -> Complex<F> {
    if z.is_zero() { Complex::one() } else { z.unscale(z.norm()) }
}

fn substitute<F: CpuFloat>(
    a: MatRef<Complex<F>>,
    triangle: Triangle,
    conj: Conj,
    x: MatMut<Complex<F>>,
    par: Par,
) {
    let (a, x) = if triangle.is_lower() {
        (a, x)
    } else {
        (a.reverse_rows_and_cols(), x.reverse_rows_mut())
    };
    match triangle.is_unit() {
        true => triangular::solve_unit_lower_triangular_in_place_with_conj(a, conj, x, par),
        false => triangular::solve_lower_triangular_in_place_with_conj(a, conj, x, par),
    }
}

/// Solves for `b`, or else inverts. It leaves the factors in `a`, and returns the sign of their permutation.
fn eliminate<F: CpuFloat>(
    (mut a, conj): (MatMut<Complex<F>>, Conj),
    b: Option<&Matrix<F>>,
    x: &mut Matrix<F>,
    [order, back]: [&mut [usize]; 2],
    stack: &mut MemStack,
    par: Par,
) -> F {
    let (info, _) = lu::lu_in_place(a.rb_mut(), order, back, par, stack, Default::default());
    match b {
        Some(b) => update(x, |row, column, _| b[(order[row], column)]),
        None => update(x, |row, column, _| F::from_elem(u8::from(order[row] == column)).into()),
    }
    for triangle in [Triangle::UnitLower, Triangle::Upper] {
        substitute(a.rb(), triangle, conj, x.as_mut(), par);
    }
    if info.transposition_count % 2 == 0 { F::one() } else { -F::one() }
}

/// The inverse times the determinant. `None` if an inverse is not finite.
pub(crate) fn adjugate<F: CpuFloat>(batch: Batch<F>) -> Option<Results<F>> {
    let (n, is_singular) = (batch.size()[0], AtomicBool::new(false));
    let results = batch.run(
        |par| lu_scratch::<F>(n, par),
        |Workspace { inputs, outputs, order, stack, par }| {
            let (a, x) = (&mut inputs[0], &mut outputs[0]);
            let sign = eliminate((a.as_mut(), Conj::No), None, x, order, stack, par);
            is_singular.fetch_or(!x.is_all_finite(), Ordering::Relaxed);
            let pivots = (0..n).map(|step| a[(step, step)]);
            let determinant = pivots.fold(Scaled::ONE.times(sign.into()), Scaled::times);
            update(x, |_, _, z| determinant.times(z).value());
        },
    );
    (!is_singular.into_inner()).then_some(results)
}

pub(crate) fn solve<F: CpuFloat>(batch: Batch<F>, system: System) -> Results<F> {
    let n = batch.size()[0];
    batch.run(
        |par| lu_scratch::<F>(n, par),
        |Workspace { inputs, outputs, order: [order, back], stack, par }| {
            let (a, b) = inputs.split_first_mut().expect("a system has a matrix");
            let (a, conj) = match system.adjoint {
                true => (a.as_mut().transpose_mut(), Conj::Yes),
                false => (a.as_mut(), Conj::No),
            };
            let x = &mut outputs[0];
            if let Some(triangle) = system.triangle {
                x.copy_from(&b[0]);
                let triangle = if system.adjoint { triangle.transposed() } else { triangle };
                return substitute(a.as_ref(), triangle, conj, x.as_mut(), par);
            }
            eliminate((a, conj), b.first(), x, [order, back], stack, par);
        },
    )
}

/// LU factorisation of tall matrices. `None` if one has a zero pivot, which `faer` would divide by.
pub(crate) fn factor<F: CpuFloat>(batch: Batch<F>) -> Option<Results<F>> {
    let ([rows, n], is_singular) = (batch.size(), AtomicBool::new(false));
    let results = batch.run(
        |par| lu::lu_in_place_scratch::<usize, Complex<F>>(rows, n, par, Default::default()),
        |Workspace { inputs, outputs, order: [order, back], stack, par }| {
            let a = &mut outputs[0];
            a.copy_from(&inputs[0]);
            lu::lu_in_place(a.as_mut(), order, back, par, stack, Default::default());
            if (0..n.min(rows - 1)).any(|step| a[(step, step)].is_zero()) {
                is_singular.store(true, Ordering::Relaxed);
            }
            update(&mut outputs[1], |row, _, _| F::from_elem(order[row] as f64).into());
        },
    );
    (!is_singular.into_inner()).then_some(results)
}

pub(crate) fn determinant<F: CpuFloat>(batch: Batch<F>, is_logarithmic: bool) -> Results<F> {
    let n = batch.size()[0];
    batch.run(
        |par| lu_scratch::<F>(n, par),
        |Workspace { inputs, outputs, order: [order, back], stack, par }| {
            let is_finite = inputs[0].is_all_finite();
            let (info, _) =
                lu::lu_in_place(inputs[0].as_mut(), order, back, par, stack, Default::default());
            // `faer` divides by a zero pivot, which turns the later pivots into NaN.
            let pivots = (0..n).map(|step| inputs[0][(step, step)]);
            let is_singular = is_finite && pivots.clone().any(|pivot| pivot.is_zero());
            let sign = if info.transposition_count % 2 == 0 {
                Complex::one()
            } else {
                -Complex::<F>::one()
            };
            let factors =
                pivots.clone().map(|pivot| if is_logarithmic { direction(pivot) } else { pivot });
            outputs[0][(0, 0)] = if is_singular {
                Complex::zero()
            } else {
                factors.fold(Scaled::ONE.times(sign), Scaled::times).value()
            };
            if is_logarithmic {
                let sum = pivots.fold(F::zero(), |sum, pivot| sum + pivot.norm().ln());
                outputs[1][(0, 0)] = if is_singular { F::neg_infinity() } else { sum }.into();
            }
        },
    )
}

pub(crate) fn cholesky<F: CpuFloat>(batch: Batch<F>) -> Results<F> {
    let n = batch.size()[0];
    let scratch = |par| llt::cholesky_in_place_scratch::<Complex<F>>(n, par, Default::default());
    batch.run(scratch, |Workspace { inputs, outputs, stack, par, .. }| {
        let a = &mut inputs[0];
        (0..n).for_each(|step| a[(step, step)].im = F::zero());
        match llt::cholesky_in_place(a.as_mut(), Default::default(), par, stack, Default::default())
        {
            Ok(_) => update(&mut outputs[0], |row, column, _| {
                if row >= column { a[(row, column)] } else { Complex::zero() }
            }),
            Err(_) => spoil(outputs),
        }
    })
}

/// QR factorisation of tall matrices.
pub(crate) fn qr<F: CpuFloat>(batch: Batch<F>) -> Results<F> {
    let [rows, n] = batch.size();
    let scratch = |_| Reflections::<F>::scratch([rows, n]);
    batch.run(scratch, |Workspace { inputs, outputs, stack, par, .. }| {
        let a = &mut inputs[0];
        let Some(scale) = normalise(a) else { return spoil(outputs) };
        let reflections = Reflections::factor(a, par, stack);
        let phases: Vec<_> = (0..n).map(|step| direction(a[(step, step)])).collect();
        update(
            &mut outputs[0],
            |row, column, _| if row == column { phases[row] } else { Complex::zero() },
        );
        reflections.apply(a, &mut outputs[0], par, stack);
        update(&mut outputs[1], |row, column, _| match row.cmp(&column) {
            core::cmp::Ordering::Less => (a[(row, column)] * phases[row].conj()).scale(scale),
            core::cmp::Ordering::Equal => (a[(row, column)].norm() * scale).into(),
            core::cmp::Ordering::Greater => Complex::zero(),
        });
    })
}

pub(crate) fn exponential<F: CpuFloat>(batch: Batch<F>) -> Results<F> {
    batch.run(
        |_| StackReq::EMPTY,
        |Workspace { inputs, outputs, order: [ones, _], par, .. }| {
            let a = &inputs[0];
            let sums = (0..a.ncols()).map(|column| {
                a.col_as_slice(column).iter().fold(F::zero(), |sum, z| sum + z.norm())
            });
            let norm = sums.fold(F::zero(), Float::max).elem::<f64>();
            let Some(squarings) = (0..=MOST_SQUARINGS).find(|&count| norm <= f64::from(1 << count))
            else {
                return spoil(outputs);
            };
            let (result, mut next) = (&mut outputs[0], a.clone());
            set_identity(result);
            for degree in (1..=series_degree(size_of::<F>())).rev() {
                let weight = F::from_elem(1.0 / (degree as f64 * f64::from(1 << squarings)));
                let accumulation = if degree > 1 { Accum::Add } else { Accum::Replace };
                set_identity(&mut next);
                matmul(
                    next.as_mut(),
                    accumulation,
                    a.as_ref(),
                    result.as_ref(),
                    weight.into(),
                    par,
                );
                core::mem::swap(result, &mut next);
            }
            // `result` is `E` and `ones` is the diagonal of `D`: see `ops::linalg::exponential`.
            ones.fill(1);
            for done in 0..=squarings {
                for (step, one) in ones.iter_mut().enumerate().filter(|(_, one)| **one == 1) {
                    let entry = &mut result[(step, step)];
                    if done == squarings || size(*entry).elem::<f64>() > NEAR_ONE {
                        (entry.re, *one) = (entry.re + F::one(), 0);
                    }
                }
                if done < squarings {
                    update(&mut next, |row, column, _| {
                        result[(row, column)].scale(F::from_elem((ones[row] + ones[column]) as f64))
                    });
                    matmul(
                        next.as_mut(),
                        Accum::Add,
                        result.as_ref(),
                        result.as_ref(),
                        Complex::one(),
                        par,
                    );
                    core::mem::swap(result, &mut next);
                }
            }
        },
    )
}
