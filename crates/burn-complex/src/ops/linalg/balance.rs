//! A diagonal similarity that makes each row of a matrix about as large as its column. Without it, a change of
//! units could cost the eigenvalues all their digits.

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::matrix::zip_summed;
use super::native::native_bodies;
use super::{Matrix, call, is_one_batch, is_square, resized, size, zip};
use crate::contract::prelude::*;
use crate::ops::fused::{Arithmetic, Z};
use crate::plan::linalg::BALANCING_ROUNDS;
use crate::plan::storage::Format;

/// Gives the diagonal of `D`, as a real column of powers of two.
#[derive(Clone, Copy, Debug)]
pub(super) struct Balance;

/// `D⁻¹·A·D`, and the diagonal of `D`.
pub(super) fn balanced<B: Backend>(a: &Matrix<B>) -> [Matrix<B>; 2] {
    let [d] = call(&Balance, [a.frozen()]);
    [zip([a, &d, &d.h()], |[z, row, column]| z.scale(column.re / row.re)), d]
}

impl Op for Balance {
    fn name(&self) -> &'static str {
        "balance"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        is_one_batch(inputs, is_square)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        vec![resized(&inputs[0], Format::Real, [size(&inputs[0])[0], 1])]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let a = Matrix::<B>::new(only(inputs));
        let n = a.size()[0];
        let start =
            zip([&a.numbers(n)], |[row]| Z::from_real(row.re.fill(&row.re.above(-1.0), 1.0)));
        let d = (0..BALANCING_ROUNDS).fold(start, |d, _| {
            let [rows, columns] = [[n, 1], [1, n]].map(|size| {
                zip_summed(Format::Real, size, [&a, &d, &d.h()], |[z, row, column]| {
                    Z::from_real((z.size() * (column.re / row.re)).sum())
                })
            });
            zip([&d, &rows, &columns.h()], |[d, row, column]| {
                let step = row.re.sqrt().sqrt() / column.re.sqrt().sqrt();
                // A row or a column may be all zeros, or overflow.
                d.replace(&(step + step.recip()).below(d.re.largest()), d.scale(step))
            })
        });
        let powers = zip([&d], |[d]| {
            Z::from_real(d.re.constant(1.0))
                .shifted(d.re.times(core::f64::consts::SQRT_2).log2().floor())
        });
        vec![powers.into_values()]
    }

    fn is_differentiable(&self, _: usize) -> bool {
        false
    }

    native_bodies!(cube: |_, _| Task::Balance, cpu: |batch, _| cpu::balance(batch));
}
