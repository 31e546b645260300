//! Functions of upper triangular matrices, by back-substitution.

use alloc::borrow::ToOwned;
use alloc::vec::Vec;

use faer::dyn_stack::StackReq;
use faer::prelude::*;
use num_complex::{Complex, Complex64};
use num_traits::{Float, Zero};

use super::{Batch, CpuFloat, Matrix, Results, Workspace, set_identity, size, update};
use crate::plan::linalg::{OfTriangle, gauss_rule, roots_before_logarithm};

pub(crate) fn of_triangle<F: CpuFloat>(batch: Batch<F>, function: OfTriangle) -> Results<F> {
    batch.run(
        |_| StackReq::EMPTY,
        |Workspace { inputs, outputs, .. }| match function {
            OfTriangle::Root => root(&inputs[0], &mut outputs[0]),
            OfTriangle::Logarithm => logarithm(&mut inputs[0], &mut outputs[0]),
            OfTriangle::Eigenvectors => eigenvectors(&inputs[0], &mut outputs[0]),
        },
    )
}

/// Of the upper triangle of `t`, by back-substitution.
pub(super) fn eigenvectors<F: CpuFloat>(t: &Matrix<F>, x: &mut Matrix<F>) {
    set_identity(x);
    for (column, row) in
        (0..t.nrows()).flat_map(|column| (0..column).rev().map(move |row| (column, row)))
    {
        let (value, x) = (t[(column, column)], x.col_as_slice_mut(column));
        let sum: Complex<F> = (row + 1..=column).map(|k| t[(row, k)] * x[k]).sum();
        // Equal eigenvalues are moved apart, by less than their rounding error.
        let least = Float::max(size(value), size(sum) * F::epsilon()) * F::epsilon();
        let (gap, least) = (value - t[(row, row)], Float::max(least, F::min_positive_value()));
        x[row] = sum.fdiv(if size(gap) < least { least.into() } else { gap });
        let growth = size(x[row]);
        if growth > F::one() {
            x.iter_mut().for_each(|z| *z = z.unscale(growth));
        }
    }
}

/// The root of an upper triangular matrix whose diagonal holds its roots already.
fn root<F: CpuFloat>(t: &Matrix<F>, x: &mut Matrix<F>) {
    update(x, |row, column, _| if row <= column { t[(row, column)] } else { Complex::zero() });
    for (column, row) in
        (0..t.nrows()).flat_map(|column| (0..column).rev().map(move |row| (column, row)))
    {
        let (earlier, mut own) = x.two_cols_mut(row, column);
        let sum = earlier[row] + own[column];
        let new = if sum.is_zero() { sum } else { own[row].fdiv(sum) };
        own[row] = new;
        own.iter_mut()
            .zip(earlier.rb().iter())
            .take(row)
            .for_each(|(z, factor)| *z -= factor * new);
    }
}

/// The principal root, with no cancellation near the cut.
fn scalar_root<F: CpuFloat>(z: Complex<F>) -> Complex<F> {
    let half = F::from_elem(0.5);
    let major = Float::sqrt(Float::abs(z.re) * half + z.norm() * half);
    let minor = if major.is_zero() { major } else { Float::abs(z.im) * half / major };
    let [re, im] = if z.re < F::zero() { [minor, major] } else { [major, minor] };
    Complex::new(re, Float::copysign(im, z.im))
}

/// By the portable body's method. It overwrites `t`.
fn logarithm<F: CpuFloat>(t: &mut Matrix<F>, result: &mut Matrix<F>) {
    let (n, roots) = (t.nrows(), roots_before_logarithm(size_of::<F>()));
    let wide = |z: Complex<F>| Complex64::new(z.re.elem(), z.im.elem());
    let narrow = |z: Complex64| Complex::new(F::from_elem(z.re), F::from_elem(z.im));
    let logs: Vec<_> = (0..n).map(|at| wide(t[(at, at)]).ln()).collect();
    let (mean, power) =
        (logs.iter().map(|log| log.re).sum::<f64>() / n as f64, f64::from(1 << roots));
    for _ in 0..roots {
        (0..n).for_each(|at| t[(at, at)] = scalar_root(t[(at, at)]));
        root(t, result);
        core::mem::swap(t, result);
    }
    let (x, scale) = (t, F::from_elem(libm::exp(-mean / power)));
    update(x, |_, _, z| z.scale(scale));
    for (at, log) in logs.iter().enumerate() {
        // Only one plus a multiple of the diagonal is read, so it may cancel.
        x[(at, at)] = narrow(((log - mean) / power).exp() - 1.0);
    }

    update(
        result,
        |row, column, _| if row == column { narrow(logs[row]) } else { Complex::zero() },
    );
    let (mut inverses, mut solution) = (Vec::with_capacity(n), Vec::with_capacity(n));
    for [node, weight] in
        gauss_rule().map(|[node, weight]| [node, weight * power].map(F::from_elem))
    {
        inverses.clear();
        inverses.extend((0..n).map(|at| (x[(at, at)].scale(node) + F::one()).inv()));
        for column in 1..n {
            x.col_as_slice(column)[..=column].clone_into(&mut solution);
            for row in (0..=column).rev() {
                solution[row] *= inverses[row];
                let found = solution[row].scale(node);
                let above = solution[..row].iter_mut().zip(x.col_as_slice(row));
                above.for_each(|(z, factor)| *z -= factor * found);
            }
            let terms = result.col_as_slice_mut(column)[..column].iter_mut().zip(&solution);
            terms.for_each(|(sum, term)| *sum += term.scale(weight));
        }
    }
}
