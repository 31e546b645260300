//! What follows from a Schur form by back-substitution.

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::lu::over;
use super::matrix::{only_where, zip_summed};
use super::native::native_bodies;
use super::{Matrix, call, is_one_batch, is_square, zip};
use crate::contract::prelude::*;
use crate::ops::fused::{Arithmetic, Z};
use crate::plan::linalg::{OfTriangle, System, Triangle, gauss_rule, roots_before_logarithm};

/// The root of an upper triangular matrix.
pub(super) fn root<B: Backend>(t: &Matrix<B>) -> Matrix<B> {
    let roots = zip([&t.diagonal()], |[z]| z.sqrt());
    let start = zip([t, &roots, &t.identity(t.size())], |[z, root, one]| {
        z.replace(&one.re.above(0.0), root)
    });
    let [root] = call(&OfTriangle::Root, [start]);
    root
}

/// The logarithm of an upper triangular matrix: `2ˢ·log(I + X)` for the `s`-th root `I + X`, as the integral of
/// `X·(I + u·X)⁻¹` over `u`.
fn logarithm<B: Backend>(t: &Matrix<B>) -> Matrix<B> {
    let (roots, identity) = (roots_before_logarithm(t.dtype().size()), t.identity(t.size()));
    let (logs, power) = (zip([&t.diagonal()], |[z]| z.log()), f64::from(1 << roots));
    let mean = zip_summed(t.format(), [1, 1], [&logs.frozen()], |[z]| Z::from_real(z.re.mean()));
    let near_one = (0..roots).fold(t.clone(), |t, _| root(&t));
    let x = zip([&near_one, &logs, &mean, &identity], |[z, log, mean, one]| {
        // The diagonal less one would cancel.
        let own = (log - mean).map(|part| part.times(1.0 / power)).expm1();
        z.scale(mean.re.times(-1.0 / power).exp()).replace(&one.re.above(0.0), own)
    });
    let terms = gauss_rule().map(|[node, weight]| {
        let divisor = zip([&x, &identity], |[x, one]| {
            (one + x.scale(one.re.scalar(node))).scale(one.re.scalar(1.0 / (weight * power)))
        });
        System::of(Triangle::Upper).solve(&divisor, x.clone())
    });
    let sum = terms.reduce(|sum, term| &sum + &term).expect("the rule has nodes");
    zip([&sum, &logs, &identity], |[z, log, one]| z.replace(&one.re.above(0.0), log))
}

/// A column at a time: above the diagonal, `(R + r·I)·x = t`.
fn root_by_columns<B: Backend>(t: &Matrix<B>) -> Matrix<B> {
    let (n, identity) = (t.size()[0], t.identity(t.size()));
    let (roots, rows) = (t.diagonal(), t.numbers(n));
    (1..n).fold(zip([t, &identity], |[z, one]| only_where(z, one.re.above(0.0))), |r, column| {
        let own = roots.columns(column..column + 1);
        let shifted = zip([&r, &own, &identity], |[z, own, one]| {
            let huge = Z::from_real(one.re.constant(one.re.largest() / 16.0));
            z.replace(&one.re.above(0.0), (z + own).replace(&(z + own).is_zero(), huge))
        });
        let above = System::of(Triangle::Upper)
            .solve(&shifted.block(0..column, 0..column), t.block(0..column, column..column + 1));
        zip([&r, &above.rows(0..n), &rows.h()], |[z, new, at]| {
            z + only_where(new, (at.re - at.re.scalar(column as f64)).is_zero())
        })
    })
}

/// All at once, from the last row up.
fn eigenvectors<B: Backend>(t: &Matrix<B>) -> Matrix<B> {
    let (n, values) = (t.size()[0], t.diagonal());
    let rows = t.numbers(n);
    (0..n - 1).rev().fold(t.identity([n, n]).spread_over(&t.form()), |x, row| {
        let sums = &t.rows(row..row + 1) * &x;
        let new = zip(
            [&sums, &values, &values.columns(row..row + 1), &rows.h()],
            |[sum, value, own, column]| {
                // Equal eigenvalues are moved apart, by less than their rounding error.
                let least = value.size().at_least(sum.size().times(t.epsilon())).times(t.epsilon());
                let gap = (value - own)
                    .replace(&((value - own).size() - least).below(0.0), Z::from_real(least));
                let new = over(sum, gap).map(|part| part.fill(&sum.is_zero(), 0.0));
                only_where(new, (column.re - column.re.scalar(row as f64)).above(0.0))
            },
        );
        // A defective matrix's vectors grow by 1 / ε in each row.
        zip([&x, &new, &rows], |[x, new, at]| {
            let entry = x + only_where(new, (at.re - at.re.scalar(row as f64)).is_zero());
            entry.map(|part| part / new.size().at_least(at.re.constant(1.0)))
        })
    })
}

impl Op for OfTriangle {
    fn name(&self) -> &'static str {
        match self {
            Self::Root => "sqrtm",
            Self::Logarithm => "logm",
            Self::Eigenvectors => "eig",
        }
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        is_one_batch(inputs, is_square)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        inputs.into()
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let t = Matrix::<B>::new(only(inputs));
        let result = match self {
            Self::Root => root_by_columns(&t),
            Self::Logarithm => logarithm(&t),
            Self::Eigenvectors => eigenvectors(&t),
        };
        vec![result.into_values()]
    }

    fn has_kernels(&self, path: Path) -> bool {
        path == Path::Cpu || *self != Self::Logarithm
    }

    fn has_backward(&self) -> bool {
        false
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        let form = Form::of(&inputs[0]);
        let ((axes, count), n) =
            (super::native::batch_of(self, core::slice::from_ref(&form)), super::size(&form)[0]);
        crate::ops::bodies::cube::run(
            self,
            inputs,
            &axes,
            // A root's threads read each other's results, and CubeCL's barrier in Metal orders only shared memory.
            |_| (*self != Self::Root || !cfg!(target_vendor = "apple")).then_some(()),
            |client, dtype, (), tensors| {
                // SAFETY: the op accepts the input, and its output has the same shape.
                unsafe {
                    crate::kernel::linalg::triangle::launch(
                        client,
                        dtype,
                        *self == Self::Root,
                        [count, n],
                        tensors,
                    )
                }
            },
        )
    }

    native_bodies!(cpu: |batch, &op| cpu::of_triangle(batch, op));
}
