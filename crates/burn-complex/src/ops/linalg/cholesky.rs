//! Cholesky's factor.

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::native::native_bodies;
use super::{Matrix, call, is_one_batch, is_square, split_point, zip};
use crate::contract::prelude::*;
use crate::ops::fused::{Arithmetic, Z};
use crate::plan::linalg::{System, Triangle};

/// Gives the lower `L` with `L·Lᴴ = A`, from the lower triangle of `A`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cholesky;

const LOWER: System = System::of(Triangle::Lower);

fn by_halves<B: Backend>(a: Matrix<B>) -> Matrix<B> {
    let n = a.size()[0];
    if n == 1 {
        // `x / √x` rather than `√x`, so that a zero pivot (only semidefinite) gives NaN.
        return zip([&a], |[z]| Z::from_real(z.re / z.re.sqrt()));
    }
    let half = split_point(n);
    let [first] = call(&Cholesky, [a.block(0..half, 0..half)]);
    let coupling = LOWER.solve(&first, a.block(half..n, 0..half).h());
    let [second] = call(&Cholesky, [&a.block(half..n, half..n) - &(&coupling.h() * &coupling)]);
    Matrix::stacked([first.columns(0..n), Matrix::abreast([coupling.h(), second])])
}

/// `(x + xᴴ) / 2`, but `x / 2` on the diagonal. The diagonal's imaginary parts do not matter for a Hermitian
/// input, and are kept to match PyTorch's gradient.
fn halved<B: Backend>(x: &Matrix<B>) -> Matrix<B> {
    Matrix::by_diagonals([x, &x.h()], |[z, mirror], height| {
        (z + mirror).replace(&height.is_zero(), z).map(|part| part.times(0.5))
    })
}

impl Op for Cholesky {
    fn name(&self) -> &'static str {
        "cholesky"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        is_one_batch(inputs, is_square)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        inputs.into()
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let a = Matrix::<B>::new(only(inputs));
        let factor = by_halves(a.frozen());
        if !a.may_be_tracked() {
            return vec![factor.into_values()];
        }
        let inner = LOWER.solve(&factor, LOWER.solve(&factor, a.change().h()).h());
        vec![(&factor + &(&factor * &halved(&inner).triangle(Triangle::Lower))).into_values()]
    }

    fn keeps(&self, tensor: Kept, _: &[bool]) -> bool {
        tensor == Kept::Output(0)
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let factor = Matrix::<B>::new(saved.get(Kept::Output(0)));
        let grad = Matrix::new(only(grads)).triangle(Triangle::Lower);
        let inner = halved(&(&factor.h() * &grad).triangle(Triangle::Lower));
        let half_way = LOWER.h().solve(&factor, inner.h());
        vec![Some(LOWER.h().solve(&factor, half_way.h()).into_values())]
    }

    native_bodies! {
        cube: |_, _| Task::Cholesky,
        cpu: |batch, _| cpu::cholesky(batch),
    }
}
