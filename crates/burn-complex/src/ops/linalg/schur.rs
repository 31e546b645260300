//! The Schur form `A = Z·T·Zᴴ`, with `T` upper triangular and `Z` unitary. It has no gradient: the ops that use it
//! have their own.

use alloc::vec::Vec;

use burn_backend::Backend;

use super::lu::over;
use super::matrix::{only_where, zip_as, zip_summed};
use super::native::native_bodies;
use super::{Matrix, call, is_one_batch, is_square, qr, zip};
use crate::contract::prelude::*;
use crate::ops::fused::{Arithmetic, Z};
use crate::plan::linalg::{most_sweeps, nudge};
use crate::plan::storage::Format;

#[derive(Clone, Copy, Debug)]
pub(super) struct Schur;

/// `T` and `Z`, outside the autodiff graph.
pub(super) fn schur<B: Backend>(a: &Matrix<B>) -> [Matrix<B>; 2] {
    call(&Schur, [a.frozen()])
}

/// A Hessenberg matrix that is similar to `a`, and the basis, by a reflection for each column.
fn hessenberg<B: Backend>(mut a: Matrix<B>) -> [Matrix<B>; 2] {
    let n = a.size()[0];
    let (rows, mut basis) = (a.numbers(n), a.identity([n, n]).spread_over(&a.form()));
    for column in 0..n.saturating_sub(2) {
        let entries = a.columns(column..column + 1);
        let (head, place) = (entries.rows(column + 1..column + 2), column as f64 + 1.0);
        let tail = zip([&entries, &rows], |[z, row]| {
            only_where(z, (row.re - row.re.scalar(place)).above(0.0))
        });
        let length = tail.norm(2.0, [1, 1]);
        // Where the tail is zero already, so is the vector, and nothing is rounded.
        let vector = zip([&tail, &head, &length, &rows], |[z, head, length, row]| {
            let sign = head.sign().replace(&head.is_zero(), Z::from_real(row.re.constant(1.0)));
            let first = head + sign.scale(Z::new(head.magnitude(), length.re).magnitude());
            z.replace(
                &(row.re - row.re.scalar(place)).is_zero(),
                only_where(first, length.re.above(0.0)),
            )
        });
        let vector = zip([&vector, &vector.norm(2.0, [1, 1])], |[z, length]| {
            z.map(|part| part / length.re.fill(&length.re.is_zero(), 1.0))
        });
        let twice = &vector + &vector;
        a = &a - &(&twice * &(&vector.h() * &a));
        [a, basis] = [a, basis].map(|matrix| &matrix - &(&(&matrix * &twice) * &vector.h()));
    }
    [a, basis]
}

/// Zeroes the negligible entries of the subdiagonal, and all below it. Also gives the last row that is left with
/// one, or zero.
fn deflated<B: Backend>(t: &Matrix<B>, size: &Matrix<B>) -> [Matrix<B>; 2] {
    let (rows, diagonal) = (t.numbers(t.size()[0]), t.diagonal());
    let t = zip(
        [t, &rows, &rows.h(), &diagonal, &diagonal.h(), size],
        |[z, row, column, above, beside, size]| {
            let (depth, beside) = (row.re - column.re, above.size() + beside.size());
            let excess = z.size() - beside.at_least(size.re).times(t.epsilon());
            let kept =
                z.map(|part| part.fill(&excess.below(0.0), 0.0).fill(&depth.above(1.0), 0.0));
            z.replace(&depth.above(0.0), kept)
        },
    );
    let busy = zip_as(Format::Real, [&t, &rows, &rows.h()], |[z, row, column]| {
        only_where(only_where(row, z.size().above(0.0)), (row.re - column.re).above(0.0))
    });
    let last = busy.norm(f64::INFINITY, [1, 1]);
    [t, last]
}

/// The shift of a sweep: Wilkinson's, from the 2 × 2 block that ends at row `last`.
fn shift<B: Backend>(t: &Matrix<B>, last: &Matrix<B>, sweep: usize) -> Matrix<B> {
    let rows = t.numbers(t.size()[0]);
    let [a, b, c, d] = [[1.0, 1.0], [1.0, 0.0], [0.0, 1.0], [0.0, 0.0]].map(|[up, left]| {
        zip_summed(t.format(), [1, 1], [t, &rows, &rows.h(), last], |[z, row, column, last]| {
            let [down, across] = [(row, up), (column, left)]
                .map(|(at, back)| (at.re + at.re.scalar(back) - last.re).abs());
            only_where(z, (down + across).below(0.5)).map(|part| part.sum())
        })
    });
    zip([&a, &b, &c, &d], |[a, b, c, d]| {
        let (half, product) = ((a - d).map(|part| part.times(0.5)), b * c);
        let root = (half.square() + product).sqrt();
        let sum = half + root.replace(&root.dot(half).below(0.0), -root);
        let step = over(product, sum).map(|part| part.fill(&sum.is_zero(), 0.0));
        d - step + Z::from_real(c.size() * c.re.scalar(nudge(sweep)))
    })
}

impl Op for Schur {
    fn name(&self) -> &'static str {
        "schur"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        is_one_batch(inputs, is_square)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        [inputs, inputs].concat()
    }

    /// Nothing is read back to the host, so every sweep runs, and a matrix that is done stays as it is.
    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let a = Matrix::<B>::new(only(inputs));
        let (n, largest) = (a.size()[0], a.norm(f64::INFINITY, [1, 1]));
        let scale = zip([&largest], |[z]| Z::from_real(z.re.fill(&z.re.is_zero(), 1.0)));
        let a = zip([&a, &scale], |[z, scale]| z.map(|part| part / scale.re));
        let size =
            zip([&a.norm(1.0, [1, 1])], |[sum]| sum.scale(sum.re.scalar(1.0 / (n * n) as f64)));
        let ([t, mut basis], rows, identity) =
            (hessenberg(a.clone()), a.numbers(n), a.identity([n, n]));
        let [mut t, mut last] = deflated(&t, &size);
        for sweep in 0..if n == 1 { 0 } else { most_sweeps(n) } {
            let shift = zip(
                [&identity, &shift(&t, &last, sweep), &rows, &last],
                |[one, shift, row, last]| {
                    only_where(shift.scale(one.re), (row.re - last.re).below(0.5))
                },
            );
            let [q, r] = qr(&t - &shift);
            let [next, turned] =
                [(&t, &(&r * &q) + &shift), (&basis, &basis * &q)].map(|(old, new)| {
                    zip([old, &new, &last], |[old, new, last]| new.replace(&last.re.is_zero(), old))
                });
            ([t, last], basis) = (deflated(&next, &size), turned);
        }
        let t = zip([&t, &scale], |[z, scale]| z.scale(scale.re));
        let checked = |matrix: Matrix<B>| {
            zip([&matrix, &last, &size], |[z, last, size]| {
                let nan = last.re.scalar(f64::NAN);
                z.map(|part| nan.replace(&(last.re + size.re - size.re).is_zero(), part))
            })
        };
        [t, basis].map(checked).map(Matrix::into_values).into()
    }

    fn has_backward(&self) -> bool {
        false
    }

    native_bodies! {
        cube: |_, _| Task::Schur,
        cpu: |batch, _| cpu::schur(batch),
    }
}
