//! Determinants, whole or as a direction and a logarithm.

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::lu::Lu;
use super::matrix::zip_as;
use super::native::native_bodies;
use super::{Matrix, call, is_one_batch, is_square, resized, zip};
use crate::contract::{Form, Kept, Op, Run, Saved, Values, only};
use crate::ops::pass::{Arithmetic, Z};
use crate::ops::scan::cumprod;
use crate::plan::linalg::System;
use crate::plan::storage::Format;

/// Gives matrices of one entry.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Determinant {
    /// Whether it gives the direction, and then the logarithm of the magnitude.
    pub is_logarithmic: bool,
}

/// A row of ±1 whose product is the sign of the permutation in the column `order`.
fn signs<B: Backend>(order: &Matrix<B>) -> Matrix<B> {
    let inversions = Matrix::by_diagonals([order, &order.h()], |[earlier, later], height| {
        let one = height.constant(0.0).fill(&(earlier.re - later.re).above(0.0), 1.0);
        Z::from_real(one.fill(&height.below(0.0), 0.0))
    });
    let counts = inversions.frozen().summed([1, order.size()[0]]);
    let pairs = counts
        .clone()
        .into_values()
        .map(|counts| B::float_floor(B::float_mul_scalar(counts, 0.5.into())));
    zip([&counts, &Matrix::new(pairs)], |[count, pairs]| {
        Z::from_real((pairs.re.times(4.0) - count.re.times(2.0)).plus(1.0))
    })
}

fn product<B: Backend>(row: Matrix<B>) -> Matrix<B> {
    let (axis, n) = (row.row_axis() + 1, row.size()[1]);
    Matrix::new(cumprod::<B>(row.into_values(), axis)).columns(n - 1..n)
}

impl Op for Determinant {
    fn name(&self) -> &'static str {
        if self.is_logarithmic { "slogdet" } else { "det" }
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        is_one_batch(inputs, is_square)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let formats =
            [inputs[0].format].into_iter().chain(self.is_logarithmic.then_some(Format::Real));
        formats.map(|format| resized(&inputs[0], format, [1, 1])).collect()
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>, _: Run<B, Self>) -> Vec<Values<B>> {
        let [factors, order] = call(&Lu, [Matrix::<B>::new(only(inputs))]);
        let pivots =
            zip([&factors.diagonal(), &signs(&order)], |[pivot, sign]| pivot.scale(sign.re));
        if !self.is_logarithmic {
            return vec![product(pivots).into_values()];
        }
        let logarithms = zip_as(Format::Real, [&pivots], |[z]| {
            Z::from_real(z.direction_and_magnitude().1.fill(&z.is_zero(), 0.0).log())
        });
        let direction = product(zip([&pivots], |[z]| z.direction_and_magnitude().0));
        [direction, logarithms.summed([1, 1])].map(Matrix::into_values).into()
    }

    fn keeps(&self, tensor: Kept, _: &[bool]) -> bool {
        matches!(tensor, Kept::Input(_) | Kept::Output(0))
    }

    fn backward<B: Backend>(
        &self,
        saved: &Saved<B>,
        grads: Vec<Values<B>>,
        _: Run<B, Self>,
    ) -> Vec<Option<Values<B>>> {
        let [a, result] =
            [Kept::Input(0), Kept::Output(0)].map(|tensor| Matrix::<B>::new(saved.get(tensor)));
        let [first, last] = [0, grads.len() - 1].map(|output| Matrix::new(grads[output].clone()));
        let [inverse] = call(&System::GENERAL.h(), [a]);
        let grad = zip([&inverse, &result, &first, &last], |[inverse, result, first, last]| {
            let weight = first.mul_conj(result);
            inverse * if self.is_logarithmic { Z::new(last.re, weight.im) } else { weight }
        });
        vec![Some(grad.into_values())]
    }

    native_bodies! {
        cube: |op, _| Task::Determinant { is_logarithmic: op.is_logarithmic },
        cpu: |batch, op| cpu::determinant(batch, op.is_logarithmic),
    }
}
