//! Eigenvalues and eigenvectors of general matrices.

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::balance::balanced;
use super::derivatives::over_gap;
use super::lu::over;
use super::matrix::{only_where, vanishing, zip_as, zip_summed};
use super::native::native_bodies;
use super::schur::schur;
use super::{Matrix, call, is_one_batch, is_square, resized, size, zip};
use crate::contract::{self, prelude::*};
use crate::ops::fused::{Arithmetic, Comparison, Z};
use crate::plan::linalg::{OfTriangle, System};
use crate::plan::storage::Format;

/// Gives the values in a row, and then the vectors at any length and phase. Its gradient is that of a loss that
/// depends on neither.
#[derive(Clone, Copy, Debug)]
pub(super) struct Eigen {
    has_vectors: bool,
}

/// Scales each column to length one, with its largest entry real, as LAPACK does.
fn normalised<B: Backend>(vectors: &Matrix<B>) -> Matrix<B> {
    let n = vectors.size()[0];
    let unit =
        zip([vectors, &vectors.norm(2.0, [1, n])], |[z, length]| z.map(|part| part / length.re));
    let sizes = zip_as(Format::Real, [&unit.frozen()], |[z]| Z::from_real(z.dot(z)));
    // Of equally large entries, the last.
    let ranks = zip([&sizes, &sizes.column_maxima(), &unit.numbers(n)], |[size, largest, row]| {
        only_where(row.plus(1.0), size.re.compare(Comparison::Greater, &largest.re.times(0.999)))
    });
    let last = ranks.column_maxima();
    let largest = zip_summed(unit.format(), [1, n], [&unit, &ranks, &last], |[z, rank, last]| {
        only_where(z, rank.re.compare(Comparison::Equal, &last.re)).map(|part| part.sum())
    });
    zip([&unit, &largest], |[z, largest]| z.mul_conj(largest.sign()))
}

/// The eigenvalues in a row, and the unit eigenvectors if they are wanted.
pub(crate) fn eig<B: Backend>(
    a: &Matrix<B>,
    wants_vectors: bool,
) -> (Matrix<B>, Option<Matrix<B>>) {
    let [balanced, d] = balanced(a);
    // The gradient needs the vectors.
    let op = Eigen { has_vectors: wants_vectors || a.may_be_tracked() };
    let mut outputs =
        contract::run::<B, _>(&op, vec![balanced.into_values()]).into_iter().map(Matrix::new);
    let values = outputs.next().expect("there are values");
    let vectors = outputs.next().filter(|_| wants_vectors);
    (values, vectors.map(|vectors| normalised(&zip([&vectors, &d], |[z, d]| z.scale(d.re)))))
}

/// Applies `formula` to each entry off the diagonal and the gap `values[column] − values[row]`. The diagonal is zero.
fn by_gaps<B: Backend>(
    x: &Matrix<B>,
    values: &Matrix<B>,
    formula: impl for<'t> FnOnce(Z<'t>, Z<'t>) -> Z<'t>,
) -> Matrix<B> {
    zip([x, values, &values.h(), &x.identity(x.size())], |[z, column, row, one]| {
        let off_diagonal = z.map(|part| part.fill(&one.re.above(0.0), 0.0));
        formula(off_diagonal, column - row.conj() + one)
    })
}

impl Op for Eigen {
    fn name(&self) -> &'static str {
        "eig"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        is_one_batch(inputs, is_square)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let a = &inputs[0];
        [resized(a, a.format, [1, size(a)[0]])]
            .into_iter()
            .chain(self.has_vectors.then(|| a.clone()))
            .collect()
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let a = Matrix::<B>::new(only(inputs));
        let [t, basis] = schur(&a);
        let mut values = t.diagonal();
        if !self.has_vectors {
            return vec![values.into_values()];
        }
        let [inner] = call(&OfTriangle::Eigenvectors, [t]);
        let mut vectors = &basis * &inner;
        if a.may_be_tracked() {
            let change = System::GENERAL.solve(&vectors, &a.change() * &vectors);
            let change = zip([&change], |[z]| vanishing(z));
            let turn = by_gaps(&change, &values, |z, gap| {
                over_gap(z.mul_conj(gap.sign()), gap.magnitude(), gap.re.constant(0.0))
            });
            (values, vectors) = (&values + &change.diagonal(), &vectors + &(&vectors * &turn));
        }
        vec![values.into_values(), vectors.into_values()]
    }

    fn has_backward(&self) -> bool {
        self.has_vectors
    }

    fn keeps(&self, tensor: Kept, _: &[bool]) -> bool {
        matches!(tensor, Kept::Output(_))
    }

    /// `V⁻ᴴ·(diag(G_values) + Vᴴ·G_vectors / conj(gaps))·Vᴴ`.
    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let [values, vectors] =
            [0, 1].map(|output| Matrix::<B>::new(saved.get(Kept::Output(output))));
        let [of_values, of_vectors] = exactly(grads).map(Matrix::new);
        let mut right = zip([&vectors.h(), &of_values.h()], |[z, grad]| z.mul_conj(grad));
        if saved.used[1] {
            let turn =
                by_gaps(&(&vectors.h() * &of_vectors), &values, |z, gap| over(z, gap.conj()));
            right = &right + &(&turn * &vectors.h());
        }
        vec![Some(System::GENERAL.h().solve(&vectors, right).into_values())]
    }

    native_bodies!(cpu: |batch, op| cpu::eigen(batch, op.has_vectors));
}
