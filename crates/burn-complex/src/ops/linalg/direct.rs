//! Eigenvalues and singular values of large square matrices on a GPU, in a number of steps that the size alone
//! decides. The SVD is the eigendecomposition of the Hermitian factor of `A = W·H`, where `W` is unitary.

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::matrix::zip_as;
use super::native::native_bodies;
use super::spectrum::Factors;
use super::{
    Cholesky, Matrix, call, is_one_batch, is_square, jacobi, norm, qr, resized, size, zip,
};
use crate::contract::prelude::*;
use crate::ops::fused::{Arithmetic, Z};
use crate::ops::movement::{Movement, Span};
use crate::plan::linalg::{System, Triangle};
use crate::plan::storage::Format;

/// Gives the ascending eigenvalues and the eigenvectors of finite Hermitian matrices of norm at most one. It
/// reads both triangles.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tridiagonal;

impl Op for Tridiagonal {
    fn name(&self) -> &'static str {
        "eigh"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        is_one_batch(inputs, is_square) && inputs[0].shape.rank() == 3
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        vec![resized(&inputs[0], Format::Real, [1, size(&inputs[0])[0]]), inputs[0].clone()]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let Factors { values, u, .. } = jacobi::of_squares(Matrix::<B>::new(only(inputs)), true);
        [values, u].map(Matrix::into_values).into()
    }

    fn is_differentiable(&self, _: usize) -> bool {
        false
    }

    native_bodies!(cube: |_, _| Task::Tridiagonal);
}

/// Factors `[batch, n, n]`. A matrix that is not finite gives NaN.
pub(super) fn of_squares<B: Backend>(a: Matrix<B>, is_hermitian: bool) -> Factors<B> {
    let scale = Matrix::new(norm::<B>(a.clone().into_values(), 2.0, &[1, 2]));
    // One for a finite norm, and NaN for any other.
    let soundness = zip([&scale], |[Z { re: scale, .. }]| {
        Z::from_real(scale.scalar(f64::NAN).fill(&scale.below(scale.largest()), 1.0))
    });
    let unit = zip([&a, &scale, &soundness], |[z, scale, soundness]| {
        let divisor = scale.re.fill(&scale.re.is_zero(), 1.0);
        z.map(|part| part.constant(0.0).replace(&soundness.re.above(0.0), part / divisor))
    });
    let Factors { values, u, v } = if is_hermitian {
        let [values, u] = call(&Tridiagonal, [unit]);
        Factors { values, v: u.clone(), u }
    } else {
        singular(unit)
    };
    let spoiled =
        |vectors: &Matrix<B>| zip([vectors, &soundness], |[z, soundness]| z.scale(soundness.re));
    let values = zip([&values, &scale, &soundness], |[value, scale, soundness]| {
        value.scale(scale.re * soundness.re)
    });
    let u = spoiled(&u);
    Factors { values, v: if is_hermitian { u.clone() } else { spoiled(&v) }, u }
}

fn singular<B: Backend>(a: Matrix<B>) -> Factors<B> {
    let unitary = polar_factor(a.clone());
    let product = &unitary.h() * &a;
    let hermitian =
        zip([&product, &product.h()], |[z, mirror]| (z + mirror).map(|part| part.times(0.5)));
    let [values, v] = call(&Tridiagonal, [hermitian]).map(|ascending| {
        let mut spans = Span::whole(&ascending.form().shape);
        spans[2].is_reversed = true;
        Matrix::new(Movement::Slice(spans).of::<B>(ascending.into_values()))
    });
    // The factor is not unitary where values vanish. Those columns come last, so QR completes them.
    let [u, _] = qr(&unitary * &v);
    let values = zip_as(Format::Real, [&values], |[Z { re: value, .. }]| {
        Z::from_real(value.fill(&value.below(0.0), 0.0))
    });
    Factors { values, u, v }
}

/// Nakatsukasa, Bai and Gygi's weighted Halley iteration, which takes every singular value from ε up to one.
/// Each step is `X·(a + b·XᴴX) / (1 + c·XᴴX)`.
fn polar_factor<B: Backend>(mut x: Matrix<B>) -> Matrix<B> {
    use num_traits::Float;
    /// Past this `c`, Cholesky's factor of the divisor would lose digits.
    const WELL_CONDITIONED: f64 = 100.0;
    let (n, epsilon) = (x.size()[0], x.epsilon());
    let (identity, mut least) = (x.identity([n; 2]).spread_over(&x.form()), epsilon);
    while 1.0 - least > 4.0 * epsilon {
        let square = least * least;
        let d = Float::cbrt(4.0 * (1.0 - square) / (square * square));
        let root = Float::sqrt(1.0 + d);
        let a = root + 0.5 * Float::sqrt(8.0 - 4.0 * d + 8.0 * (2.0 - square) / (square * root));
        let b = (a - 1.0) * (a - 1.0) / 4.0;
        let c = a + b - 1.0;
        least = (least * (a + b * square) / (1.0 + c * square)).min(1.0);

        let (quotient, weight) = if c > WELL_CONDITIONED {
            let scaled = zip([&x], |[z]| z.scale(z.re.scalar(Float::sqrt(c))));
            let [q, _] = qr(Matrix::stacked([scaled, identity.clone()]));
            (&q.rows(0..n) * &q.rows(n..2 * n).h(), (a - b / c) / Float::sqrt(c))
        } else {
            let divisor =
                zip([&(&x.h() * &x), &identity], |[z, one]| z.scale(z.re.scalar(c)) + one);
            let ([factor], lower) = (call(&Cholesky, [divisor]), System::of(Triangle::Lower));
            (lower.h().solve(&factor, lower.solve(&factor, x.h())).h(), a - b / c)
        };
        x = zip([&x, &quotient], |[x, quotient]| {
            x.scale(x.re.scalar(b / c)) + quotient.scale(x.re.scalar(weight))
        });
    }
    x
}
