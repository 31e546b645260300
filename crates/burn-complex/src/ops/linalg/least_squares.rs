//! The pseudoinverse, and solutions of least norm.

use alloc::vec::Vec;

use burn_backend::Backend;

use super::matrix::zip_summed;
use super::spectrum::Factors;
use super::{Matrix, call, is_one_batch, qr, resized, size, zip};
use crate::contract::{self, prelude::*};
use crate::ops::elementwise::broadcast_shape;
use crate::ops::fused::{Arithmetic, Comparison, Z};
use crate::plan::linalg::Spectrum;
use crate::plan::storage::Format;

/// The most rows that are factored at once, so that rounding does not grow with their number.
fn block_rows(columns: usize) -> usize {
    (8 * columns).max(64)
}

/// The rounding noise in the singular values of a matrix of this size, relative to the largest. `stored` is
/// the ε of the input's dtype, and `working` the ε of the factorisation.
pub(crate) fn default_cutoff([rows, columns]: [usize; 2], [stored, working]: [f64; 2]) -> f64 {
    let longest = rows.max(columns).min(block_rows(rows.min(columns)));
    stored.max(working * longest as f64)
}

/// The SVD. A very tall matrix is first reduced to the stacked `R` factors of its blocks of rows.
fn factors<B: Backend>(a: Matrix<B>) -> Factors<B> {
    let (form, [rows, n]) = (a.form(), a.size());
    if n > block_rows(rows) {
        let Factors { values, u, v } = factors(a.h());
        return Factors { values, u: v, v: u };
    }
    let height = block_rows(n);
    if rows <= height {
        let [values, u, vh] = call(&Spectrum { is_hermitian: false, has_vectors: true }, [a]);
        return Factors { values, u, v: vh.h() };
    }
    let blocks = rows.div_ceil(height);
    let count = form.shape.num_elements() / (rows * n) * blocks;
    let stacked = |pieces: Matrix<B>, each: usize| {
        pieces.reshaped(resized(&form, form.format, [blocks * each, n]).shape)
    };
    let [q, r] = qr(a.rows(0..blocks * height).reshaped([count, height, n]));
    let Factors { values, u, v } = factors(stacked(r, n));
    Factors { values, u: stacked(&q * &u.reshaped([count, n, n]), height).rows(0..rows), v }
}

/// Returns `a / 2ᵉ` and `e`, chosen so that the result's magnitudes, summed down to `size`, are near one.
fn normalised<B: Backend>(a: &Matrix<B>, size: [usize; 2]) -> [Matrix<B>; 2] {
    let exponent = zip_summed(Format::Real, size, [&a.frozen()], |[z]| {
        Z::from_real(z.size().sum().log2().floor())
    });
    [zip([a, &exponent], |[z, exponent]| z.shifted(-exponent.re)), exponent]
}

/// `A⁺·B`, or `A⁺` alone. Singular values up to `cutoff` times the largest count as zero.
pub(crate) fn least_squares<B: Backend>(
    a: Matrix<B>,
    b: Option<Matrix<B>>,
    cutoff: f64,
) -> Matrix<B> {
    let [rows, columns] = a.size();
    if b.is_none() && rows > columns {
        // The derivative builds `rows` × `rows` matrices, so the wide adjoint is cheaper.
        return least_squares(a.h(), None, cutoff).h();
    }
    let [a, of_a] = normalised(&a, [1, 1]);
    let Some(b) = b else {
        return zip([&at_unit_scale(a, None, cutoff), &of_a], |[z, exponent]| {
            z.shifted(-exponent.re)
        });
    };
    let [b, of_b] = normalised(&b, [1, b.size()[1]]);
    zip([&at_unit_scale(a, Some(b), cutoff), &of_a, &of_b], |[z, of_a, of_b]| {
        z.shifted(of_b.re - of_a.re)
    })
}

fn at_unit_scale<B: Backend>(a: Matrix<B>, b: Option<Matrix<B>>, cutoff: f64) -> Matrix<B> {
    let op = LeastSquares { cutoff, adds_inverse: b.is_some() && a.may_be_tracked() };
    let inputs = [a].into_iter().chain(b).map(Matrix::into_values).collect();
    Matrix::new(contract::run::<B, _>(&op, inputs).swap_remove(0))
}

/// Gives `A⁺·B`, where a missing `B` is the identity. The derivative is Golub and Pereyra's, which unlike the SVD's
/// is valid at repeated singular values too.
#[derive(Clone, Copy, Debug)]
pub(super) struct LeastSquares {
    cutoff: f64,
    /// Whether `A⁺` follows, for the backward pass.
    adds_inverse: bool,
}

/// `B − A·X`.
fn residual<B: Backend>(a: &Matrix<B>, b: Option<Matrix<B>>, x: &Matrix<B>) -> Matrix<B> {
    &b.unwrap_or_else(|| a.identity([a.size()[0]; 2])) - &(a * x)
}

impl Op for LeastSquares {
    fn name(&self) -> &'static str {
        "lstsq"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        let has_rows = |[rows, _]: [usize; 2]| rows == size(&inputs[0])[0];
        (1..=2).contains(&inputs.len()) && inputs.chunks(1).all(|one| is_one_batch(one, has_rows))
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let (a @ &Form { format, .. }, [rows, columns]) = (&inputs[0], size(&inputs[0]));
        let sides = inputs.get(1).map_or(rows, |b| size(b)[1]);
        let shapes = inputs.iter().map(|input| resized(input, format, [columns, sides]).shape);
        let inverse = self.adds_inverse.then(|| resized(a, format, [columns, rows]));
        [Form { format, shape: broadcast_shape(shapes) }].into_iter().chain(inverse).collect()
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let (a, b) = (Matrix::<B>::new(inputs[0].clone()), inputs.get(1).cloned().map(Matrix::new));
        let Factors { values, u, v } = factors(a.frozen());
        let scaled = zip([&v, &values, &values.columns(0..1)], |[z, value, largest]| {
            let least = largest.re * value.re.scalar(self.cutoff);
            let is_kept = value.re.compare(Comparison::Greater, &least);
            z.scale(value.re.constant(0.0).replace(&is_kept, value.re.recip()))
        });
        // Forming the pseudoinverse first would leave a residual that grows with the condition number.
        let mut x = &scaled * &b.as_ref().map_or_else(|| u.h(), |b| &u.h() * b);
        let inverse = if self.adds_inverse { &scaled * &u.h() } else { x.frozen() };
        if a.may_be_tracked() {
            let (change, a, fixed) = (a.change(), a.frozen(), x.frozen());
            let residual = residual(&a, b.map(|b| b.frozen()), &fixed);
            let pulled = &change.h() * &(&inverse.h() * &fixed);
            let within = &(&inverse.h() * &(&change.h() * &residual))
                - &(&(&change * &fixed) + &(&a * &pulled));
            x = &(&x + &pulled) + &(&inverse * &within);
        }
        [x].into_iter()
            .chain(self.adds_inverse.then_some(inverse))
            .map(Matrix::into_values)
            .collect()
    }

    fn keeps(&self, _: Kept, _: &[bool]) -> bool {
        true
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let get = |tensor| Matrix::<B>::new(saved.get(tensor));
        let (a, inverse) = (get(Kept::Input(0)), get(Kept::Output(grads.len() - 1)));
        let pulled = |output: usize| &inverse.h() * &Matrix::new(grads[output].clone());
        let of_b = pulled(0);
        let of_a = |output: usize, of_b: &Matrix<B>| {
            let (x, grad) = (get(Kept::Output(output)), Matrix::new(grads[output].clone()));
            let b = saved.find(Kept::Input(1)).filter(|_| output == 0).map(Matrix::new);
            let terms = [
                &residual(&a, b, &x) * &(&inverse * of_b).h(),
                &(&inverse.h() * &x) * &(&grad - &(&a.h() * of_b)).h(),
                of_b * &x.h(),
            ];
            zip(terms.each_ref(), |[first, second, third]| first + second - third)
                .into_gradient(&saved.forms[0])
        };
        saved.each_wanted(|input| match (input, &saved.used[..]) {
            (1, _) => of_b.clone().into_gradient(&saved.forms[1]),
            // Only a second derivative reads the inverse.
            (_, [_, true]) => (&Matrix::<B>::new(of_a(0, &of_b))
                + &Matrix::new(of_a(1, &pulled(1))))
                .into_values(),
            _ => of_a(0, &of_b),
        })
    }
}
