//! Linear systems, triangular ones, and inverses.

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, Shape, TensorMetadata};

use super::lu::Lu;
use super::native::native_bodies;
use super::{Matrix, call, is_one_batch, is_square, resized, size, split_point, zip};
use crate::contract::prelude::*;
use crate::ops::elementwise::broadcast_shape;
use crate::ops::sum::broadcasts_to;
use crate::plan::linalg::{System, Triangle};

impl System {
    pub const GENERAL: Self = Self { triangle: None, adjoint: false };

    pub const fn of(triangle: Triangle) -> Self {
        Self { triangle: Some(triangle), adjoint: false }
    }

    /// The same system, with the conjugate transpose of its matrix.
    pub const fn h(self) -> Self {
        Self { adjoint: !self.adjoint, ..self }
    }

    pub fn solve<B: Backend>(self, a: &Matrix<B>, b: Matrix<B>) -> Matrix<B> {
        let [x] = call(&self, [a.clone(), b]);
        x
    }

    /// As [`Self::solve`], but a matrix that many right-hand sides share takes them all as its columns, and so is
    /// factored once.
    pub fn solve_shared<B: Backend>(self, a: &Matrix<B>, b: Matrix<B>) -> Matrix<B> {
        /// Factoring a smaller matrix again costs less than moving the columns.
        const FEWEST_ROWS: usize = 8;
        let (own, shape, rows) = (a.form().shape, b.form().shape, b.row_axis());
        let (shared, kept): (Vec<_>, Vec<_>) = (0..rows).partition(|&axis| own[axis] < shape[axis]);
        if shared.is_empty() || shape[rows] < FEWEST_ROWS {
            return self.solve(a, b);
        }
        let order = [&kept[..], &[rows], &shared, &[rows + 1]].concat();
        let permuted = |matrix: Matrix<B>, order: &[usize]| {
            Matrix::<B>::new(matrix.into_values().map(|part| {
                let order: Vec<_> = order.iter().copied().chain(order.len()..part.rank()).collect();
                B::float_permute(part, &order)
            }))
        };
        let mut wide = shape.clone();
        shared.iter().for_each(|&axis| wide[rows + 1] *= core::mem::replace(&mut wide[axis], 1));
        let x = self.solve(a, permuted(b, &order).reshaped(wide));

        let lens: Shape = order
            .iter()
            .map(|&axis| if axis < rows { own[axis].max(shape[axis]) } else { shape[axis] })
            .collect();
        let mut back = order.clone();
        order.iter().enumerate().for_each(|(place, &axis)| back[axis] = place);
        // The identity map packs the permuted view.
        zip([&permuted(x.reshaped(lens), &back)], |[z]| z)
    }

    /// Triangular solve by halves. `stored` is the input matrix, and `a` is `stored` after any adjoint.
    fn substitute<B: Backend>(self, [a, stored, b]: [&Matrix<B>; 3], is_unit: bool) -> Matrix<B> {
        let n = a.size()[0];
        if n == 1 {
            return zip([b, a], |[b, a]| if is_unit { b } else { super::lu::over(b, a) });
        }
        let mut halves = [0..split_point(n), split_point(n)..n];
        if !self.runs_forwards() {
            halves.reverse();
        }
        let [first, second] = halves;
        let [known] =
            call(&self, [stored.block(first.clone(), first.clone()), b.rows(first.clone())]);
        let left = &b.rows(second.clone()) - &(&a.block(second.clone(), first) * &known);
        let [rest] = call(&self, [stored.block(second.clone(), second), left]);
        Matrix::stacked(if self.runs_forwards() { [known, rest] } else { [rest, known] })
    }
}

impl Op for System {
    fn name(&self) -> &'static str {
        if self.triangle.is_some() { "solve_triangular" } else { "solve" }
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        match inputs {
            [_] => is_one_batch(inputs, is_square) && self.triangle.is_none(),
            [a, b] if is_one_batch(&inputs[..1], is_square) && a.shape.rank() == b.shape.rank() => {
                let x = only(self.outputs(inputs));
                is_one_batch(&inputs[1..], |[rows, _]| rows == size(a)[0])
                    && broadcasts_to(&b.shape, &x.shape)
            }
            _ => false,
        }
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let b = &inputs[inputs.len() - 1];
        let shapes = inputs.iter().map(|input| resized(input, b.format, size(b)).shape);
        vec![Form { format: b.format, shape: broadcast_shape(shapes) }]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let output = only(self.outputs(&inputs.iter().map(Form::of).collect::<Vec<_>>()));
        let mut inputs = inputs.into_iter().map(Matrix::<B>::new);
        let stored = inputs.next().expect("a system has a matrix");
        let b =
            inputs.next().unwrap_or_else(|| stored.identity(stored.size())).spread_over(&output);
        let a = if self.adjoint { stored.h() } else { stored.clone() };
        let x = match self.triangle {
            Some(triangle) => self.substitute([&a, &stored, &b], triangle.is_unit()),
            None => {
                let [factors, order] = call(&Lu, [a]);
                [Triangle::UnitLower, Triangle::Upper].into_iter().fold(
                    b.in_order(&order),
                    |b, triangle| {
                        let [x] = call(&Self::of(triangle), [factors.clone(), b]);
                        x
                    },
                )
            }
        };
        vec![x.into_values()]
    }

    fn keeps(&self, tensor: Kept, wanted: &[bool]) -> bool {
        match tensor {
            Kept::Input(input) => input == 0 && wanted.len() == 2,
            Kept::Output(_) => wanted[0],
        }
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let (grad, get) = (Matrix::<B>::new(only(grads)), |tensor| Matrix::new(saved.get(tensor)));
        let [of_b] = match saved.forms.len() {
            1 => [&get(Kept::Output(0)).h() * &grad],
            _ => call(&self.h(), [get(Kept::Input(0)), grad]),
        };
        saved.each_wanted(|input| {
            if input == 1 {
                return of_b.clone().into_gradient(&saved.forms[1]);
            }
            let (x, negated) = (get(Kept::Output(0)), zip([&of_b], |[z]| -z));
            let of_a = if self.adjoint { &x * &negated.h() } else { &negated * &x.h() };
            self.triangle
                .map_or_else(|| of_a.clone(), |triangle| of_a.triangle(triangle))
                .into_gradient(&saved.forms[0])
        })
    }

    native_bodies! {
        cube: |&system, inputs| Task::Solve { system, columns: size(&inputs[inputs.len() - 1])[1] },
        cpu: |batch, &system| cpu::solve(batch, system),
    }
}
