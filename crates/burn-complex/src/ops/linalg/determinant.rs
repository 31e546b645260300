//! Determinants, as a value (`det`) or as a phase and a log-magnitude (`slogdet`).

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::lu::Lu;
use super::matrix::{only_where, vanishing, zip_as, zip_summed};
use super::native::native_bodies;
use super::{Matrix, call, is_one_batch, is_square, resized, zip};
use crate::contract::prelude::*;
use crate::ops::fused::{Arithmetic, Z};
use crate::ops::scan::{Balanced, cumsum, prod};
use crate::plan::linalg::{System, Triangle};
use crate::plan::storage::Format;

/// Gives each determinant as a 1 × 1 matrix.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Determinant {
    /// Whether the outputs are the phase `det / |det|` and `ln |det|`.
    pub is_logarithmic: bool,
}

/// A row of ±1 whose product is the sign of the permutation in the column `order`.
fn signs<B: Backend>(order: &Matrix<B>) -> Matrix<B> {
    let (order, n) = (order.frozen(), order.size()[0]);
    let numbers = order.numbers(n);
    let operands = [&order, &order.h(), &numbers, &numbers.h()];
    zip_summed(Format::Real, [1, n], operands, |[earlier, later, row, column]| {
        let one = row.re.constant(0.0).fill(&(earlier.re - later.re).above(0.0), 1.0);
        let count = one.fill(&(column.re - row.re).below(0.0), 0.0).sum();
        Z::from_real((count.times(0.5).floor().times(4.0) - count.times(2.0)).plus(1.0))
    })
}

fn product<B: Backend>(row: Matrix<B>) -> Matrix<B> {
    let axis = row.row_axis() + 1;
    Matrix::new(prod::<B>(row.into_values(), axis))
}

/// The cofactors, transposed: the inverse times the determinant, or the limit of that.
///
/// Where back substitution would divide a row by a zero pivot, it multiplies all other rows by that pivot
/// instead. So it starts at the last zero pivot, discards the rows solved so far at each zero pivot, and
/// leaves only the rows up to the first one non-zero.
fn adjugate<B: Backend>([factors, order]: &[Matrix<B>; 2]) -> Matrix<B> {
    let (n, axis, pivots) = (order.size()[0], order.row_axis() + 1, factors.diagonal());
    let zeros =
        zip([&pivots.frozen()], |[z]| Z::from_real(z.re.constant(0.0).fill(&z.is_zero(), 1.0)));
    let up_to = Matrix::new(cumsum::<B>(zeros.clone().into_values(), axis));
    let before = zip_as(Format::Real, [&up_to, &zeros], |[count, own]| count - own);
    let unless = |matrix: &Matrix<B>, more: &Matrix<B>, fewer: &Matrix<B>| {
        zip([matrix, more, fewer], |[z, more, fewer]| {
            only_where(z, (more.re - fewer.re).below(0.5))
        })
    };
    // The remaining terms do not have the limit's derivative, so a zero pivot gets a NaN gradient.
    let pivots = zip([&pivots], |[z]| {
        let spoiler = z.re.constant(1.0).replace(&z.is_zero(), z.re.scalar(f64::NAN));
        z.scale(spoiler).replace(&z.is_zero(), Z::from_real(z.re.constant(1.0)))
    });

    let identity = factors.identity([n, n]);
    let upper =
        zip([&unless(factors, &before, &up_to.h()), &pivots, &identity], |[z, pivot, one]| {
            z.replace(&one.re.above(0.0), pivot)
        });
    let rows = identity.spread_over(&factors.form()).in_order(order);
    let rows = System::of(Triangle::UnitLower).solve(factors, rows);
    let rows = unless(&rows, &up_to.columns(n - 1..n), &up_to.h());
    let rows = System::of(Triangle::Upper).solve(&upper, rows);

    let signed = zip([&pivots, &signs(order)], |[pivot, sign]| pivot.scale(sign.re));
    let Balanced { mantissas, exponents } = Balanced::<B>::new(signed.into_values(), axis);
    let (mantissa, exponent) =
        (product(Matrix::new(mantissas)), Matrix::new(exponents).columns(n - 1..n));
    zip([&rows, &before.h(), &mantissa, &exponent], |[z, zeros, mantissa, exponent]| {
        (only_where(z, zeros.re.below(0.5)) * mantissa).shifted(exponent.re)
    })
}

/// Gives the [`adjugate`] of each matrix.
#[derive(Clone, Copy, Debug)]
pub(super) struct Adjugate;

impl Op for Adjugate {
    fn name(&self) -> &'static str {
        "det"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        is_one_batch(inputs, is_square)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        inputs.into()
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        vec![adjugate(&call(&Lu, [Matrix::<B>::new(only(inputs))])).into_values()]
    }

    fn has_backward(&self) -> bool {
        false
    }

    native_bodies!(cube: |_, _| Task::Adjugate, cpu: |batch, _| cpu::adjugate(batch));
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

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let a = Matrix::<B>::new(only(inputs));
        // Differentiating the elimination itself would be wrong at a zero pivot.
        let lu = call(&Lu, [if self.is_logarithmic { a.clone() } else { a.frozen() }]);
        let pivots = zip([&lu[0].diagonal(), &signs(&lu[1])], |[pivot, sign]| pivot.scale(sign.re));
        if !self.is_logarithmic {
            let mut determinant = product(pivots);
            if a.may_be_tracked() {
                let terms = zip([&a.change(), &adjugate(&lu).h()], |[change, cofactor]| {
                    vanishing(change.mul_conj(cofactor))
                });
                determinant = &determinant + &terms.summed([1, 1]);
            }
            return vec![determinant.into_values()];
        }
        let logarithms = zip_as(Format::Real, [&pivots], |[z]| {
            Z::from_real(z.direction_and_magnitude().1.fill(&z.is_zero(), 0.0).log())
        });
        let direction = product(zip([&pivots], |[z]| z.direction_and_magnitude().0));
        [direction, logarithms.summed([1, 1])].map(Matrix::into_values).into()
    }

    fn keeps(&self, tensor: Kept, _: &[bool]) -> bool {
        tensor == Kept::Input(0) || self.is_logarithmic && tensor == Kept::Output(0)
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let a = Matrix::<B>::new(saved.get(Kept::Input(0)));
        let [first, last] = [0, grads.len() - 1].map(|output| Matrix::new(grads[output].clone()));
        let grad = if self.is_logarithmic {
            let ([inverse], sign) =
                (call(&System::GENERAL.h(), [a]), Matrix::new(saved.get(Kept::Output(0))));
            zip([&inverse, &sign, &first, &last], |[inverse, sign, first, last]| {
                inverse * Z::new(last.re, first.mul_conj(sign).im)
            })
        } else {
            let [adjugate] = call(&Adjugate, [a]);
            zip([&adjugate.h(), &first], |[cofactor, grad]| cofactor * grad)
        };
        vec![Some(grad.into_values())]
    }

    native_bodies! {
        cube: |op, _| Task::Determinant { is_logarithmic: op.is_logarithmic },
        cpu: |batch, op| cpu::determinant(batch, op.is_logarithmic),
    }
}
