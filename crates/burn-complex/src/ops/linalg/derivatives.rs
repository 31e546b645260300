//! The derivatives of eigenvalues, singular values and their vectors.
//!
//! With `P = Uᴴ·dA·V`, a change `dA` moves the values by the diagonal of `P`, and rotates the vectors. `U`
//! and `V` rotate together by the Hermitian component of `P` divided by the values' differences, and
//! oppositely by the skew-Hermitian component divided by their sums. The component of `dA` outside their span
//! is divided by the values themselves. All three divisors are called *gaps* here.
//!
//! A gap within rounding error may really be zero. The gradient is then NaN, except as in [`Gap::divide`].

use burn_backend::Backend;

use super::matrix::{zip_as, zip_summed};
use super::spectrum::Factors;
use super::{Matrix, is_square, zip};
use crate::ops::fused::{Arithmetic, Comparison, Value, Z};
use crate::plan::storage::Format;

/// A value's error bound, in ε times the size of the matrix entries that it depends on.
const VALUE_ERROR: f64 = 16.0;
/// A quotient is trusted if its rounding error is at most this fraction of the values' gradient.
const QUOTIENT_ERROR: f64 = 1.0 / 32.0;
/// A smooth loss gives quotients near the values' gradient. One this many times larger is due to the gap.
const LARGEST_QUOTIENT: f64 = 1024.0;

/// One gap, with the bounds that decide whether dividing by it is safe.
struct Gap<'t> {
    width: Value<'t>,
    /// The bound on the rounding error of `width`.
    error: Value<'t>,
    /// The size of the gradient of the vectors that this gap rotates.
    of_vectors: Value<'t>,
    /// The size of the corresponding values' gradient, if the loss depends on any value.
    of_values: Option<Value<'t>>,
}

impl<'t> Gap<'t> {
    /// Divides `z`, which is computed from the vectors' gradient, by the gap.
    ///
    /// A gap within rounding of zero gives NaN, with two exceptions. If the loss uses only vectors and `z` is
    /// negligible, the loss ignores this rotation, and the result is zero. If it uses values too, `z` shrinks
    /// with the gap, and the quotient is kept if it is well clear of rounding error.
    fn divide(&self, z: Z<'t>) -> Z<'t> {
        let (width, is_shut) = (self.width.abs(), self.width.is_zero());
        let epsilon = if width.is_double() { f64::EPSILON } else { f32::EPSILON.into() };
        let (quotient, nan) =
            (z.map(|part| part / self.width.fill(&is_shut, 1.0)), width.scalar(f64::NAN));
        let (within, margin) = match self.of_values {
            None => {
                let noise = self.of_vectors.times(num_traits::Float::sqrt(epsilon));
                (Z::from_real(width.constant(0.0)), noise - z.size())
            }
            Some(of_values) => {
                let doubt = self.of_vectors.times(epsilon / QUOTIENT_ERROR)
                    + z.size().times(1.0 / LARGEST_QUOTIENT);
                (quotient, (width * of_values - doubt).fill(&is_shut, -1.0))
            }
        };
        let within = within
            .map(|part| nan.replace(&margin.above(0.0), part).replace(&margin.is_zero(), part));
        within.replace(&width.compare(Comparison::Greater, &self.error), quotient)
    }
}

/// Divides a zero `z` by a gap for Burn's autodiff, before the vectors' gradient is known. If the gap is
/// within `error`, any non-zero gradient overflows. If it is exactly zero, every gradient becomes NaN.
pub(super) fn over_gap<'t>(z: Z<'t>, width: Value<'t>, error: Value<'t>) -> Z<'t> {
    let (is_open, is_shut) = (width.abs().compare(Comparison::Greater, &error), width.is_zero());
    let huge = width.constant(width.largest());
    let first = huge.replace(&is_open, width.recip()).replace(&is_shut, width.scalar(f64::NAN));
    z.scale(first).scale(huge.fill(&is_open, 1.0)).map(|part| part.fill(&is_shut, 0.0))
}

/// The component of `x` outside the span of `vectors`. `None` if they are square, and so span everything.
fn outside<B: Backend>(vectors: &Matrix<B>, x: impl FnOnce() -> Matrix<B>) -> Option<Matrix<B>> {
    let x = (!is_square(vectors.size())).then(x)?;
    Some(&x - &(vectors * &(&vectors.h() * &x)))
}

fn plus<B: Backend>(matrix: Matrix<B>, term: Option<Matrix<B>>) -> Matrix<B> {
    term.iter().fold(matrix, |sum, term| &sum + term)
}

impl<B: Backend> Factors<B> {
    /// For each value, its error bound (real part) and the size of its vectors' gradient (imaginary part).
    ///
    /// The bound weights each row by the vector's entry there, so a graded matrix's small values get small
    /// bounds.
    fn bounds(&self, grads: &Self, is_hermitian: bool) -> Matrix<B> {
        let values = self.values.frozen();
        let of_side = |vectors: &Matrix<B>, grad: &Matrix<B>, share: f64| {
            let (vectors, [rows, n]) = (vectors.frozen(), vectors.size());
            let diagonal =
                zip_summed(Format::Real, [rows, 1], [&vectors, &values], |[z, value]| {
                    Z::from_real((z.dot(z) * value.re.abs()).sum())
                });
            let [relative, spread] =
                [share * VALUE_ERROR * values.epsilon(), num_traits::Float::sqrt(rows as f64)];
            zip_summed(
                vectors.format(),
                [1, n],
                [&vectors, &diagonal, &grad.frozen()],
                |[z, row, grad]| {
                    let error = (z.dot(z) * row.re).sum() * row.re.scalar(relative);
                    Z::new(error, grad.size().sum() / row.re.scalar(spread))
                },
            )
        };
        match is_hermitian {
            true => of_side(&self.u, &grads.u, 1.0),
            false => &of_side(&self.u, &grads.u, 0.5) + &of_side(&self.v, &grads.v, 0.5),
        }
    }

    /// The factors of the matrices plus a small `change`, which is zero in value.
    pub(super) fn moved(&self, change: &Matrix<B>, is_hermitian: bool) -> Self {
        let Self { values, u, v } = self;
        let (inner, bounds) = (&u.h() * &(change * v), self.bounds(self, is_hermitian));
        let identity = inner.identity(inner.size());
        let turn = |sign: f64| {
            let operands =
                [&inner, &inner.h(), values, &values.h(), &bounds, &bounds.h(), &identity];
            zip(operands, |[z, mirror, column, row, of_column, of_row, one]| {
                let z = (z - mirror.map(|part| part.times(sign))).map(|part| part.times(0.5));
                let (width, error) = (column.re + row.re.times(sign), of_column.re + of_row.re);
                if sign > 0.0 {
                    return over_gap(z, width, error);
                }
                let is_own = one.re.above(0.0);
                over_gap(
                    z.map(|part| part.fill(&is_own, 0.0)),
                    width.fill(&is_own, 1.0),
                    error.fill(&is_own, 0.0),
                )
            })
        };
        let turned = |vectors: &Matrix<B>, turn: &Matrix<B>, outside: Option<Matrix<B>>| {
            let outside = outside.map(|x| {
                zip([&x, values, &bounds], |[z, value, bounds]| over_gap(z, value.re, bounds.re))
            });
            plus(vectors + &(vectors * turn), outside)
        };
        let (together, apart) = (turn(-1.0), (!is_hermitian).then(|| turn(1.0)));
        let of_u = plus(together.clone(), apart.clone());
        let of_v = apart.iter().fold(together, |together, apart| &together - apart);
        Self {
            values: zip_as(Format::Real, [values, &inner.diagonal()], |[value, change]| {
                value + change
            }),
            u: turned(u, &of_u, outside(u, || change * v)),
            v: turned(v, &of_v, outside(v, || &change.h() * u)),
        }
    }

    /// The gradient of a loss that depends on no vector.
    pub(super) fn gradient_of_values(&self, grad: &Matrix<B>) -> Matrix<B> {
        &zip([&self.u, grad], |[z, grad]| z.scale(grad.re)) * &self.v.h()
    }

    /// The adjoint of [`Self::moved`]. If `U` is `V`, `grads.u` and `grads.v` are the same gradient.
    pub(super) fn gradient(
        &self,
        grads: &Self,
        is_hermitian: bool,
        uses_values: bool,
    ) -> Matrix<B> {
        let (Self { values, u, v }, bounds) = (self, self.bounds(grads, is_hermitian));
        let turn = |x: &Matrix<B>, sign: f64| {
            let rows = [values, &bounds, &grads.values].map(Matrix::h);
            let operands =
                [x, &x.h(), values, &bounds, &grads.values, &rows[0], &rows[1], &rows[2]];
            zip(operands, |[z, mirror, value, bounds, grad, row_value, row_bounds, row_grad]| {
                let gap = Gap {
                    width: value.re + row_value.re.times(sign),
                    error: bounds.re + row_bounds.re,
                    of_vectors: bounds.im - row_bounds.im,
                    of_values: uses_values.then(|| grad.re.abs() + row_grad.re.abs()),
                };
                gap.divide((z - mirror).map(|part| part.times(0.5)))
            })
        };
        let over_values = |x: Matrix<B>| {
            zip([&x, values, &bounds, &grads.values], |[z, value, bounds, grad]| {
                let of_values = uses_values.then(|| grad.re.abs());
                Gap { width: value.re, error: bounds.re, of_vectors: bounds.im, of_values }
                    .divide(z)
            })
        };

        let of_u = &u.h() * &grads.u;
        let of_v = (!is_hermitian).then(|| &v.h() * &grads.v);
        let together = turn(&plus(of_u.clone(), of_v.clone()), -1.0);
        let inner = Matrix::by_diagonals([&together, &grads.values], |[turn, value], height| {
            turn.replace(&height.is_zero(), value)
        });
        let inner = plus(inner, of_v.map(|of_v| turn(&(&of_u - &of_v), 1.0)));
        let left = plus(u * &inner, outside(u, || grads.u.clone()).map(over_values));
        let right = outside(v, || grads.v.clone()).map(|x| u * &over_values(x).h());
        plus(&left * &v.h(), right)
    }
}
