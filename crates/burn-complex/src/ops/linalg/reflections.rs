//! Householder's reflections, for the portable body of QR.

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::lu::over;
use super::native::native_bodies;
use super::{Matrix, call, is_one_batch, is_tall, norm, resized, size, split_point, zip};
use crate::contract::prelude::*;
use crate::ops::fused::{Arithmetic, Z};
use crate::plan::linalg::{System, Triangle};

/// Factors tall matrices into the reflections `I − τ·v·vᴴ`, whose product is `Q`, and an `R` with a real
/// diagonal. Each `v` is stored as a column, with `1 / τ` in place of its leading 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reflections;

/// `Q·x`, or `Qᴴ·x`. The product of the reflections is `I − V·S⁻¹·Vᴴ`, where `S` has each `1 / τ` on its
/// diagonal, and `Vᴴ·V` above it.
pub(super) fn reflected<B: Backend>(
    reflections: &Matrix<B>,
    x: &Matrix<B>,
    adjoint: bool,
) -> Matrix<B> {
    let vectors = Matrix::by_diagonals([reflections; 2], |[z, _], height| {
        Z::new(z.re.fill(&height.is_zero(), 1.0), z.im.fill(&height.is_zero(), 0.0))
    });
    let weights = reflections.rows(0..reflections.size()[1]);
    let links =
        Matrix::by_diagonals([&(&vectors.h() * &vectors), &weights], |[dot, weight], height| {
            dot.replace(&height.is_zero(), weight)
        });
    let shares =
        System { triangle: Some(Triangle::Upper), adjoint }.solve(&links, &vectors.h() * x);
    x - &(&vectors * &shares)
}

fn of_column<B: Backend>(column: Matrix<B>) -> [Matrix<B>; 2] {
    let (head, length) = (
        column.rows(0..1),
        Matrix::new(norm::<B>(column.clone().into_values(), 2.0, &[column.row_axis()])),
    );
    // Reflects onto the sign opposite to the first entry's real part, to avoid cancellation.
    let image = zip([&head, &length], |[head, length]| {
        Z::from_real((-length.re).replace(&head.re.below(0.0), length.re))
    });
    let vector = zip(
        [&column, &head, &image, &column.numbers(column.size()[0])],
        |[z, head, image, row]| {
            let is_zero = image.re.is_zero();
            let gap = Z::new((head.re - image.re).fill(&is_zero, 1.0), head.im);
            let numerator =
                z.replace(&row.re.is_zero(), Z::from_real((-image.re).fill(&is_zero, 0.5)));
            over(numerator, gap)
        },
    );
    [vector, image]
}

impl Op for Reflections {
    fn name(&self) -> &'static str {
        "qr"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        is_one_batch(inputs, is_tall)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        vec![inputs[0].clone(), resized(&inputs[0], inputs[0].format, [size(&inputs[0])[1]; 2])]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let a = Matrix::<B>::new(only(inputs));
        let [rows, n] = a.size();
        if n == 1 {
            return of_column(a).map(Matrix::into_values).into();
        }
        let half = split_point(n);
        let [first, corner] = call(self, [a.columns(0..half)]);
        let right = reflected(&first, &a.columns(half..n), true);
        let [second, rest] = call(self, [right.rows(half..rows)]);
        let zeros = second.block(rows..rows + half, 0..n - half);
        let vectors = Matrix::abreast([first, Matrix::stacked([zeros, second])]);
        let triangle =
            Matrix::abreast([corner.rows(0..n), Matrix::stacked([right.rows(0..half), rest])]);
        [vectors, triangle].map(Matrix::into_values).into()
    }

    fn has_backward(&self) -> bool {
        false
    }

    native_bodies!(cube: |_, _| Task::Reflections);
}
