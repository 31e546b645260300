//! Eigenvalues of Hermitian matrices and singular values, with their vectors.

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::native::native_bodies;
use super::{Matrix, is_one_batch, is_square, jacobi, resized, size};
use crate::contract::prelude::*;
use crate::plan::linalg::Spectrum;
use crate::plan::storage::Format;

/// `U·diag(values)·Vᴴ`, with the values in a row.
pub(super) struct Factors<B: Backend> {
    pub values: Matrix<B>,
    pub u: Matrix<B>,
    pub v: Matrix<B>,
}

impl<B: Backend> Factors<B> {
    fn of(spectrum: Spectrum, output: impl Fn(usize) -> Values<B>) -> Self {
        let u = Matrix::new(output(1));
        let v = if spectrum.is_hermitian { u.clone() } else { Matrix::new(output(2)).h() };
        Self { values: Matrix::new(output(0)), u, v }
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

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let a = Matrix::<B>::new(only(inputs));
        let mut factors = jacobi::factor(a.frozen(), self.is_hermitian);
        // Differentiating the rotations would be wrong wherever an entry was already zero.
        if a.may_be_tracked() {
            let change = if self.is_hermitian { a.hermitian_change() } else { a.change() };
            factors = factors.moved(&change, self.is_hermitian);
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

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let factors = Factors::<B>::of(*self, |output| saved.get(Kept::Output(output)));
        let grads = Factors::of(*self, |output| grads[output].clone());
        let grad = match saved.used[1..].contains(&true) {
            true => factors.gradient(&grads, self.is_hermitian, saved.used[0]),
            false => factors.gradient_of_values(&grads.values),
        };
        vec![Some(grad.into_values())]
    }

    native_bodies! {
        cube: |&spectrum, _| Task::Spectrum(spectrum),
        cpu: |batch, &spectrum| cpu::spectrum(batch, spectrum),
    }
}
