//! Elimination with partial pivoting, for the portable bodies of solutions and determinants.

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, get_device_settings};

use super::matrix::zip_as;
use super::native::native_bodies;
use super::{Matrix, call, is_one_batch, is_tall, resized, size, split_point, zip};
use crate::contract::floats::untracked;
use crate::contract::prelude::*;
use crate::ops::fused::{Arithmetic, Z};
use crate::plan::linalg::{System, Triangle};
use crate::plan::storage::{Format, Storage};

/// Factors tall matrices. Gives the unit lower `L` and the upper `U` packed in one matrix, and a real column
/// with the index of the input row that each row of `L·U` equals.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lu;

/// `z / divisor`, in steps that autodiff can follow. A zero divisor gives a non-finite result.
pub(super) fn over<'t>(z: Z<'t>, divisor: Z<'t>) -> Z<'t> {
    let size = (divisor.re.abs() + divisor.im.abs()).frozen();
    let divisor = divisor.map(|part| part / size);
    z.mul_conj(divisor).map(|part| part / divisor.dot(divisor) / size)
}

fn of_column<B: Backend>(column: Matrix<B>) -> [Matrix<B>; 2] {
    // NaNs count as zero, so that the pivot search always finds a row.
    let sizes = zip_as(Format::Real, [&column.frozen()], |[z]| {
        let size = z.re.abs() + z.im.abs();
        Z::from_real(size.constant(0.0).replace(&size.above(0.0), size))
    });
    let sizes = untracked::<B>(sizes.into_values().into_first());
    let ints = get_device_settings::<B>(&B::float_device(&sizes)).int_dtype;
    let chosen =
        B::int_into_float(B::float_argmax(sizes, column.row_axis(), ints), column.dtype().into());
    let numbers = column.numbers(column.size()[0]);
    let order =
        zip([&numbers, &Matrix::new(Storage::Real(chosen))], |[Z { re: row, .. }, chosen]| {
            Z::from_real(
                row.fill(&(row - chosen.re).is_zero(), 0.0).replace(&row.is_zero(), chosen.re),
            )
        });
    let column = column.in_order(&order);
    let factors = zip([&column, &column.rows(0..1), &numbers], |[z, pivot, row]| {
        let divisor = Z::new(pivot.re.fill(&pivot.is_zero(), 1.0), pivot.im);
        over(z, divisor).replace(&row.re.is_zero(), z)
    });
    [factors, order]
}

impl Op for Lu {
    fn name(&self) -> &'static str {
        "lu"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        is_one_batch(inputs, is_tall)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        vec![inputs[0].clone(), resized(&inputs[0], Format::Real, [size(&inputs[0])[0], 1])]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let a = Matrix::<B>::new(only(inputs));
        let [rows, n] = a.size();
        if n == 1 {
            return of_column(a).map(Matrix::into_values).into();
        }
        let half = split_point(n);
        let [left, order] = call(self, [a.columns(0..half)]);
        let (right, corner, below) =
            (a.columns(half..n).in_order(&order), left.rows(0..half), left.rows(half..rows));
        let upper = System::of(Triangle::UnitLower).solve(&corner, right.rows(0..half));
        let [rest, later] = call(self, [&right.rows(half..rows) - &(&below * &upper)]);
        let factors =
            [Matrix::abreast([corner, upper]), Matrix::abreast([below.in_order(&later), rest])];
        let order = [order.rows(0..half), order.rows(half..rows).in_order(&later)];
        [factors, order].map(|halves| Matrix::stacked(halves).into_values()).into()
    }

    fn has_backward(&self) -> bool {
        false
    }

    native_bodies!(cube: |_, _| Task::Lu, cpu: |batch, _| cpu::factor(batch));
}
