//! The principal square root and logarithm of a matrix, through its Schur form. No eigenvector is needed, so they and
//! their gradients are right at repeated eigenvalues and for defective matrices.

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::balance::balanced;
use super::matrix::vanishing;
use super::schur::schur;
use super::triangle::root;
use super::{Matrix, call, is_one_batch, is_square, zip};
use crate::contract::prelude::*;
use crate::ops::fused::{Arithmetic, Z};
use crate::plan::linalg::OfTriangle;

/// Gives the function, and then `T` and `Z` for its own backward pass alone.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Principal {
    SquareRoot,
    Logarithm,
}

/// [`root`], or NaN for a singular matrix that has none.
fn checked_root<B: Backend>(t: &Matrix<B>) -> Matrix<B> {
    let (n, r) = (t.size()[0], root(t));
    let [residual, size] =
        [&(&r * &r) - t, r.clone()].map(|matrix| matrix.frozen().norm(2.0, [1, 1]));
    zip([&r, &residual, &size], |[z, residual, size]| {
        let fails =
            (residual.re - size.re.times(8.0 * n as f64 * t.epsilon()) * size.re).above(0.0);
        z.scale(z.re.constant(1.0).replace(&fails, z.re.scalar(f64::NAN)))
    })
}

/// `[[T, E], [0, T]]`. Any function of it has that function's derivative at `T` along `E` in the corner.
fn doubled<B: Backend>(t: &Matrix<B>, e: Matrix<B>) -> Matrix<B> {
    Matrix::abreast([t.rows(0..2 * t.size()[0]), Matrix::stacked([e, t.clone()])])
}

impl Principal {
    /// Applies it to a balanced `a`, so that the units of the rows cost no digits.
    pub fn of<B: Backend>(self, a: &Matrix<B>) -> Matrix<B> {
        let [balanced, d] = balanced(a);
        let [result, _, _] = call(&self, [balanced]);
        zip([&result, &d, &d.h()], |[z, row, column]| z.scale(row.re / column.re))
    }

    /// `T` and `Z`. An eigenvalue within rounding of the negative real axis is put on it, and so counts as above.
    fn schur<B: Backend>(self, a: &Matrix<B>) -> [Matrix<B>; 2] {
        let [t, basis] = schur(a);
        let (values, epsilon) = (t.diagonal(), t.epsilon());
        let operands = [&t, &t.norm(2.0, [1, 1]), &t.identity(t.size()), &values, &values.h()];
        let t = zip(operands, |[z, size, one, first, second]| {
            let (noise, height) = (size.re.times(4.0 * epsilon), z.im.abs());
            let excess = (height - noise * one.re).at_least(height + z.re.times(0.01));
            let z = Z::new(z.re, z.im.fill(&excess.below(0.0), 0.0));
            if matches!(self, Self::Logarithm) {
                return z;
            }
            // A root would divide the rounding errors between two zero eigenvalues by their own.
            let largest = z.size().at_least(first.size()).at_least(second.size());
            let floor = (noise * size.re.scalar(a.size()[0] as f64))
                .replace(&one.re.above(0.0), noise.times(epsilon));
            z.map(|part| part.fill(&(largest - floor).below(0.0), 0.0))
        });
        [t, basis]
    }

    fn of_triangle<B: Backend>(self, t: &Matrix<B>) -> Matrix<B> {
        match self {
            Self::SquareRoot => checked_root(t),
            Self::Logarithm => only(call::<B, _, 1>(&OfTriangle::Logarithm, [t.clone()]).into()),
        }
    }
}

impl Op for Principal {
    fn name(&self) -> &'static str {
        match self {
            Self::SquareRoot => "sqrtm",
            Self::Logarithm => "logm",
        }
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        is_one_batch(inputs, is_square)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        [inputs; 3].concat()
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let a = Matrix::<B>::new(only(inputs));
        let (n, [t, basis]) = (a.size()[0], self.schur(&a));
        let result = if a.may_be_tracked() {
            let both = self.of_triangle(&doubled(&t, &basis.h() * &(&a.change() * &basis)));
            &both.block(0..n, 0..n).frozen() + &both.block(0..n, n..2 * n)
        } else {
            self.of_triangle(&t)
        };
        [&basis * &(&result * &basis.h()), t, basis].map(Matrix::into_values).into()
    }

    fn keeps(&self, tensor: Kept, _: &[bool]) -> bool {
        tensor != Kept::Output(0)
    }

    /// The adjoint of the derivative along `Gᴴ`. In the Schur basis the doubled matrix is triangular, so its
    /// repeated eigenvalues are found exactly.
    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let (a, grad) =
            (Matrix::<B>::new(saved.get(Kept::Input(0))), Matrix::new(grads[0].clone()));
        let [mut t, basis] = [1, 2].map(|at| Matrix::new(saved.get(Kept::Output(at))).frozen());
        let n = a.size()[0];
        let inside = |x: &Matrix<B>| &basis.h() * &(x * &basis);
        if a.may_be_tracked() {
            t = &t + &inside(&a.change());
        }
        // The direction is scaled to the matrix, whose size says which eigenvalues are on the cut.
        let [size, length] = [&t, &grad].map(|matrix| matrix.frozen().norm(2.0, [1, 1]));
        let gain = zip([&size, &length], |[size, length]| {
            Z::from_real((size.re / length.re).fill(&length.re.is_zero(), 1.0))
        });
        let direction = zip([&inside(&grad.h()), &gain], |[z, gain]| z.scale(gain.re));
        let both = doubled(&t, direction);
        // For a second derivative, it may change in any direction.
        let both = if a.may_be_tracked() {
            let [both, _, _] = call(self, [both]);
            both
        } else {
            self.of_triangle(&both)
        };
        let corner =
            zip([&both.block(0..n, n..2 * n).h(), &gain], |[z, gain]| z.map(|part| part / gain.re));
        vec![Some((&basis * &(&corner * &basis.h())).into_values())]
    }
}

/// `U·diag(f)·Uᴴ` for a Hermitian matrix with the eigenvalues `values`, given `f` and its `slopes` at each of them.
/// The derivative multiplies each entry of `Uᴴ·dA·U` by the divided difference of `f` between two values.
pub(crate) fn of_hermitian<B: Backend>(
    a: &Matrix<B>,
    [values, vectors]: [&Matrix<B>; 2],
    [f, slopes]: [&Matrix<B>; 2],
) -> Matrix<B> {
    let mut left = zip([vectors, f], |[z, f]| z * f);
    if a.may_be_tracked() {
        let (f, slopes) = (f.frozen(), slopes.frozen());
        let operands = [&f, &f.h(), &slopes, &slopes.h(), values, &values.h()];
        let differences = zip(operands, |[f, other_f, slope, other_slope, value, other]| {
            let (rise, gap) = (f - other_f.conj(), value.re - other.re);
            let mean = (slope + other_slope.conj()).map(|part| part.times(0.5));
            // The mean slope is better wherever it is within the quotient's rounding error.
            let of_arguments = slope.size() * value.size() + other_slope.size() * other.size();
            let error = (f.size() + other_f.size() + of_arguments).times(4.0 * a.epsilon());
            let is_close = ((mean.scale(gap) - rise).size() - error).below(0.0);
            rise.map(|part| part / gap).replace(&is_close, mean).replace(&gap.is_zero(), mean)
        });
        let change = &vectors.h() * &(&a.hermitian_change() * vectors);
        let moved = zip([&change, &differences], |[z, by]| vanishing(z * by));
        left = &left + &(vectors * &moved);
    }
    &left * &vectors.h()
}
