//! Linear algebra on batches of complex matrices, in f32 or f64.
//!
//! A portable body splits its matrix in two, calls the op on each piece, and joins them with products. A GPU
//! does the same with a matrix that its kernels decline, and takes the pieces.

mod balance;
mod cholesky;
mod derivatives;
mod determinant;
mod direct;
mod eigen;
mod exponential;
mod functions;
mod jacobi;
mod least_squares;
mod lu;
mod matrix;
mod native;
mod norm;
mod qr;
mod reflections;
mod schur;
mod solve;
mod spectrum;
mod trace;
mod triangle;

use alloc::vec::Vec;

use burn_backend::Backend;

use crate::contract::{self, Form, Op, exactly};
use crate::plan::linalg::{OfTriangle, Spectrum, System};
use crate::plan::storage::Format;

pub(crate) use cholesky::Cholesky;
pub(crate) use determinant::Determinant;
pub(crate) use eigen::eig;
pub(crate) use exponential::Exponential;
pub(crate) use functions::{Principal, of_hermitian};
pub(crate) use least_squares::{default_cutoff, least_squares};
pub(crate) use matrix::{Matrix, zip};
pub(crate) use norm::norm;
pub(crate) use qr::{completed, qr};
pub(crate) use trace::Trace;

/// Runs an op with the best bodies that `B` has.
pub(crate) fn call<B: Backend, O: Op, const N: usize>(
    op: &O,
    inputs: impl IntoIterator<Item = Matrix<B>>,
) -> [Matrix<B>; N] {
    let outputs = contract::run::<B, O>(op, inputs.into_iter().map(Matrix::into_values).collect());
    exactly(outputs.into_iter().map(Matrix::new).collect::<Vec<_>>())
}

/// The rows and the columns of each matrix.
fn size(form: &Form) -> [usize; 2] {
    *form.shape.last_chunk().expect("a matrix has two axes")
}

/// A form with the batch axes of `form`, and matrices of this `format` and `size`.
fn resized(form: &Form, format: Format, size: [usize; 2]) -> Form {
    let batch = &form.shape[..form.shape.rank() - 2];
    Form { format, shape: batch.iter().copied().chain(size).collect() }
}

/// Whether `inputs` is a single batch of complex matrices, of a size that `suits` accepts.
fn is_one_batch(inputs: &[Form], suits: impl Fn([usize; 2]) -> bool) -> bool {
    matches!(inputs, [a] if a.format != Format::Real && a.shape.rank() >= 2 && suits(size(a)))
}

fn is_square([rows, columns]: [usize; 2]) -> bool {
    rows == columns
}

fn is_tall([rows, columns]: [usize; 2]) -> bool {
    rows >= columns
}

/// Where a portable body splits `n` rows or columns: at a power of two, so that most pieces share a size.
fn split_point(n: usize) -> usize {
    n.next_power_of_two() / 2
}

super::list_ops! {
    balance::Balance, Cholesky, determinant::Adjugate, Determinant, direct::Tridiagonal, eigen::Eigen, Exponential,
    least_squares::LeastSquares, lu::Lu, OfTriangle, Principal, qr::Qr, reflections::Reflections, schur::Schur, Spectrum, System,
    Trace
}
