//! The matrix exponential, by scaling and squaring.
//!
//! With a large norm, scaling makes small diagonal entries so tiny that adding one would round them away. So
//! each power is held as `E + D`, where the diagonal `D` is one where the power is still near one, and zero
//! elsewhere. Its square is `(E² + D·E + E·D) + D`.

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::matrix::{only_where, zip_summed};
use super::native::native_bodies;
use super::{Matrix, call, is_one_batch, is_square, norm, zip};
use crate::contract::prelude::*;
use crate::ops::fused::{Arithmetic, Z};
use crate::plan::linalg::{MOST_SQUARINGS, NEAR_ONE, series_degree};
use crate::plan::storage::Format;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Exponential;

/// The largest sum of magnitudes in a column.
fn one_norm<B: Backend>(a: &Matrix<B>) -> Matrix<B> {
    let sums = norm::<B>(a.frozen().into_values(), 1.0, &[a.row_axis()]);
    Matrix::new(norm::<B>(sums, f64::INFINITY, &[a.row_axis() + 1]))
}

impl Op for Exponential {
    fn name(&self) -> &'static str {
        "matrix_exp"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        is_one_batch(inputs, is_square)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        inputs.into()
    }

    /// Nothing is read back to the host, so all squarings run, and a mask keeps those that a matrix needs.
    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let a = Matrix::<B>::new(only(inputs));
        let (size, identity) = (one_norm(&a), a.identity(a.size()));
        let thresholds = || (0..MOST_SQUARINGS).map(|count| f64::from(1 << count));
        let scale = zip([&size], |[Z { re: size, .. }]| {
            let scale = thresholds().fold(size.constant(1.0), |scale, threshold| {
                scale.fill(&size.above(threshold), 0.5 / threshold)
            });
            Z::from_real(scale.replace(&(size * scale).above(1.0), size.scalar(f64::NAN)))
        });
        let a = zip([&a, &scale], |[z, scale]| z.scale(scale.re));
        let series =
            (2..=series_degree(a.dtype().size())).rev().fold(identity.clone(), |sum, degree| {
                zip([&(&a * &sum), &identity], |[term, one]| {
                    term.scale(one.re.scalar(1.0 / degree as f64)) + one
                })
            });
        let columns = [1, a.size()[1]];
        let start = (&a * &series, identity.clone().summed(columns));
        let (e, ones) = thresholds().fold(start, |(e, ones), threshold| {
            let kept = zip_summed(
                Format::Real,
                columns,
                [&e.frozen(), &identity, &ones],
                |[z, one, held]| {
                    let distance = only_where(z, one.re.above(0.0)).size().sum();
                    Z::from_real(held.re.fill(&distance.above(NEAR_ONE), 0.0))
                },
            );
            let operands = [&e, &(&e * &e), &size, &ones, &ones.h(), &kept, &identity];
            let e = zip(operands, |[z, square, size, column, row, kept, one]| {
                let is_due = (size.re - size.re.scalar(threshold)).above(0.0);
                z.replace(&is_due, square + z.scale(row.re + column.re))
                    + one.scale(column.re - kept.re)
            });
            (e, kept)
        });
        let result = zip([&e, &identity, &ones], |[z, one, held]| z + one.scale(held.re));
        vec![result.into_values()]
    }

    fn keeps(&self, tensor: Kept, _: &[bool]) -> bool {
        tensor == Kept::Input(0)
    }

    /// The gradient is a corner of the exponential of `[[Aᴴ, G], [0, Aᴴ]]`, and is linear in `G`.
    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let (a, grad) = (Matrix::<B>::new(saved.get(Kept::Input(0))).h(), Matrix::new(only(grads)));
        let (n, size) = (a.size()[0], one_norm(&grad));
        let corner = zip([&grad, &size], |[z, size]| {
            z.map(|part| part / size.re.fill(&size.re.is_zero(), 1.0))
        });
        let [whole] =
            call(self, [Matrix::abreast([a.rows(0..2 * n), Matrix::stacked([corner, a])])]);
        vec![Some(
            zip([&whole.block(0..n, n..2 * n), &size], |[z, size]| z.scale(size.re)).into_values(),
        )]
    }

    native_bodies! {
        cube: |_, _| Task::Exponential,
        cpu: |batch, _| cpu::exponential(batch),
    }
}
