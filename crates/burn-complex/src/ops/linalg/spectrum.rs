//! Eigenvalues of Hermitian matrices and singular values, with their vectors and their slopes.
//!
//! A change `dA` moves the values by the diagonal of `P = Uᴴ·dA·V`. It turns `U` and `V` together by
//! the Hermitian part of `P` over the gaps between the values, and apart by the rest over their sums.

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::matrix::{only_where, zip_as};
use super::native::native_bodies;
use super::{Matrix, is_one_batch, is_square, jacobi, resized, size, zip};
use crate::contract::{Form, Kept, Op, Run, Saved, Values, only};
use crate::ops::pass::{Arithmetic, Comparison, Value, Z};
use crate::plan::linalg::Spectrum;
use crate::plan::storage::Format;

/// `U·diag(values)·Vᴴ`, with the values in a row.
pub(super) struct Factors<B: Backend> {
    pub values: Matrix<B>,
    pub u: Matrix<B>,
    pub v: Matrix<B>,
}

/// Zero where rounding cannot tell `x` from zero. Any turn within a repeated value is as good as another.
fn resolved_inverse<'t>(x: Value<'t>, noise: Value<'t>) -> Value<'t> {
    let is_noise = x.abs().compare(Comparison::Less, &noise);
    x.fill(&is_noise, 1.0)
        .fill(&x.is_zero(), 1.0)
        .recip()
        .fill(&is_noise, 0.0)
        .fill(&x.is_zero(), 0.0)
}

impl<B: Backend> Factors<B> {
    fn of(spectrum: Spectrum, output: impl Fn(usize) -> Values<B>) -> Self {
        let u = Matrix::new(output(1));
        let v = if spectrum.is_hermitian { u.clone() } else { Matrix::new(output(2)).h() };
        Self { values: Matrix::new(output(0)), u, v }
    }

    /// How far rounding may have moved a value.
    fn noise(&self) -> Matrix<B> {
        let n = self.values.size()[1];
        let relative = 2.0 * self.values.epsilon() * n.max(16) as f64;
        zip([&self.values.columns(0..1), &self.values.columns(n - 1..n)], |[first, last]| {
            Z::from_real(first.re.abs().at_least(last.re.abs()) * first.re.scalar(relative))
        })
    }

    /// `(x + mirror·xᴴ) / 2`, each entry over its column's value plus `sign` times its row's.
    fn weighed(&self, x: &Matrix<B>, mirror: f64, sign: f64) -> Matrix<B> {
        zip(
            [x, &x.h(), &self.values, &self.values.h(), &self.noise()],
            |[z, image, column, row, noise]| {
                let weight = resolved_inverse(column.re + row.re * row.re.scalar(sign), noise.re);
                (z + image.scale(z.re.scalar(mirror))).scale(weight.times(0.5))
            },
        )
    }

    /// The part of `x` outside the span of `vectors`, each column over its value, if there is such a part.
    fn outside(&self, vectors: &Matrix<B>, x: impl FnOnce() -> Matrix<B>) -> Option<Matrix<B>> {
        let x = (!is_square(vectors.size())).then(x)?;
        let inside = vectors * &(&vectors.h() * &x);
        Some(zip([&x, &inside, &self.values, &self.noise()], |[z, inside, value, noise]| {
            (z - inside).scale(resolved_inverse(value.re, noise.re))
        }))
    }

    /// The factors of the matrices plus a small `change`.
    fn moved(&self, change: &Matrix<B>) -> Self {
        let Self { values, u, v } = self;
        let inner = &u.h() * &(change * v);
        let (together, apart) = (self.weighed(&inner, 1.0, -1.0), self.weighed(&inner, -1.0, 1.0));
        let turned = |vectors: &Matrix<B>, turn: Matrix<B>, outside: Option<Matrix<B>>| {
            outside.iter().fold(vectors + &(vectors * &turn), |sum, outside| &sum + outside)
        };
        Self {
            values: zip_as(Format::Real, [values, &inner.diagonal()], |[value, change]| {
                value + change
            }),
            u: turned(u, &together + &apart, self.outside(u, || change * v)),
            v: turned(v, &together - &apart, self.outside(v, || &change.h() * u)),
        }
    }

    /// The adjoint of [`Self::moved`]. If `U` is `V`, `grads` has one gradient twice.
    fn gradient(&self, grads: &Self, is_hermitian: bool) -> Matrix<B> {
        let Self { u, v, .. } = self;
        let of_u = &u.h() * &grads.u;
        let turns = match is_hermitian {
            true => self.weighed(&of_u, -1.0, -1.0),
            false => {
                let of_v = &v.h() * &grads.v;
                &self.weighed(&(&of_u + &of_v), -1.0, -1.0)
                    + &self.weighed(&(&of_u - &of_v), -1.0, 1.0)
            }
        };
        let inner = Matrix::by_diagonals([&turns, &grads.values], |[turn, value], height| {
            turn + only_where(value, height.is_zero())
        });
        let left = self
            .outside(u, || grads.u.clone())
            .iter()
            .fold(u * &inner, |sum, outside| &sum + outside);
        self.outside(v, || grads.v.clone())
            .iter()
            .fold(&left * &v.h(), |sum, outside| &sum + &(u * &outside.h()))
    }
}

impl Op for Spectrum {
    fn name(&self) -> &'static str {
        if self.is_hermitian { "eigh" } else { "svd" }
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        is_one_batch(inputs, |size| !self.is_hermitian || is_square(size))
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let (a, [rows, columns]) = (&inputs[0], size(&inputs[0]));
        let n = rows.min(columns);
        let vectors = [[rows, n], [n, columns]]
            .into_iter()
            .take(self.sides())
            .map(|size| resized(a, a.format, size));
        [resized(a, Format::Real, [1, n])].into_iter().chain(vectors).collect()
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>, run: Run<B, Self>) -> Vec<Values<B>> {
        let a = Matrix::<B>::new(only(inputs));
        let mut factors = jacobi::factor(a.frozen(), self.is_hermitian, run);
        // The slope of the rotations themselves would be wrong wherever they had nothing to do.
        if a.may_be_tracked() {
            factors =
                factors.moved(&if self.is_hermitian { a.hermitian_change() } else { a.change() });
        }
        let outputs = [factors.values, factors.u, factors.v.h()].into_iter().take(1 + self.sides());
        outputs.map(Matrix::into_values).collect()
    }

    fn has_backward(&self) -> bool {
        self.has_vectors
    }

    fn keeps(&self, tensor: Kept, _: &[bool]) -> bool {
        matches!(tensor, Kept::Output(_))
    }

    fn backward<B: Backend>(
        &self,
        saved: &Saved<B>,
        grads: Vec<Values<B>>,
        _: Run<B, Self>,
    ) -> Vec<Option<Values<B>>> {
        let factors = Factors::<B>::of(*self, |output| saved.get(Kept::Output(output)));
        let grads = Factors::of(*self, |output| grads[output].clone());
        vec![Some(factors.gradient(&grads, self.is_hermitian).into_values())]
    }

    native_bodies! {
        cube: |&spectrum, _| Task::Spectrum(spectrum),
        cpu: |batch, &spectrum| cpu::spectrum(batch, spectrum),
    }
}
