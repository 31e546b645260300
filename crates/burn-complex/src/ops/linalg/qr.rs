//! The QR factorisation.

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::native::native_bodies;
use super::reflections::{Reflections, reflected};
use super::{Matrix, call, zip};
use crate::contract::prelude::*;
use crate::ops::fused::Arithmetic;
use crate::plan::linalg::{System, Triangle};

/// Gives the reduced `Q` and `R` of tall matrices, with no negative value on the diagonal of `R`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Qr;

/// The reduced `Q` and `R` of matrices of any size.
pub(crate) fn qr<B: Backend>(a: Matrix<B>) -> [Matrix<B>; 2] {
    let [rows, columns] = a.size();
    if rows >= columns {
        return call(&Qr, [a]);
    }
    let [q, r] = call(&Qr, [a.columns(0..rows)]);
    let rest = &q.h() * &a.columns(rows..columns);
    [q, Matrix::abreast([r, rest])]
}

/// Extends orthonormal columns to a unitary matrix, with the remaining columns of the product of their
/// Householder reflections.
///
/// That product starts with the columns of `q`, up to sign. Let `W` be those columns minus the identity, `W₁`
/// its top square and `W₂` the rest. The remaining columns are the identity's plus `W·W₁⁻ᴴ·W₂ᴴ`. Only the
/// signs are outside the autodiff graph.
pub(crate) fn completed<B: Backend>(q: Matrix<B>) -> Matrix<B> {
    let [rows, n] = q.size();
    if rows == n {
        return q;
    }
    let [_, signs] = call(&Reflections, [q.frozen()]);
    let w = zip([&q, &signs.diagonal(), &q.identity([rows, n])], |[z, sign, one]| {
        z.replace(&sign.re.below(0.0), -z) - one
    });
    let shares = System::GENERAL.h().solve(&w.rows(0..n), w.rows(n..rows).h());
    let added = Matrix::by_diagonals([&(&w * &shares); 2], |[z, _], height| {
        z.replace(&(height + height.scalar(n as f64)).is_zero(), z.plus(1.0))
    });
    Matrix::abreast([q, added])
}

impl Op for Qr {
    fn name(&self) -> &'static str {
        "qr"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        Reflections.accepts(inputs)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        Reflections.outputs(inputs)
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let [reflections, r] = call(&Reflections, [Matrix::<B>::new(only(inputs))]);
        let (q, diagonal) = (
            reflected(&reflections, &reflections.identity(reflections.size()), false),
            r.diagonal(),
        );
        let flipped = |(matrix, diagonal): (Matrix<B>, Matrix<B>)| {
            zip([&matrix, &diagonal], |[z, pivot]| z.replace(&pivot.re.below(0.0), -z))
                .into_values()
        };
        [(q, diagonal.clone()), (r, diagonal.h())].map(flipped).into()
    }

    fn keeps(&self, tensor: Kept, _: &[bool]) -> bool {
        matches!(tensor, Kept::Output(_))
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let [q, r] = [0, 1].map(|output| Matrix::<B>::new(saved.get(Kept::Output(output))));
        let [of_q, of_r] = exactly(grads).map(Matrix::new);
        let middle = (&(&r * &of_r.triangle(Triangle::Upper).h()) - &(&of_q.h() * &q)).mirrored();
        let times_r = &of_q + &(&q * &middle);
        vec![Some(System::of(Triangle::Upper).solve(&r, times_r.h()).h().into_values())]
    }

    native_bodies!(cpu: |batch, _| cpu::qr(batch));
}
