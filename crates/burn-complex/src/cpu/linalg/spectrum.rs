//! Eigenvalues of Hermitian matrices, and singular values.

use alloc::vec::Vec;

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::{evd, svd};
use faer::prelude::*;
use faer::{Auto, Spec};
use num_complex::Complex;
use num_traits::{Float, Zero};

use super::{Batch, CpuFloat, Matrix, Results, Workspace, normalise, spoil, update};
use crate::plan::linalg::Spectrum;

/// Subtracts the diagonal's mean from the diagonal if that is exact, and returns the shift (or zero). The
/// rounding error then scales with the spread of the eigenvalues, not with their offset.
fn centre<F: CpuFloat>(matrix: &mut Matrix<F>) -> F {
    let mut diagonal = (0..matrix.nrows()).map(|step| matrix[(step, step)].re);
    let mean = diagonal.clone().fold(F::zero(), |sum, entry| sum + entry)
        / F::from_elem(matrix.nrows() as f64);
    if !diagonal
        .all(|entry| Float::abs(entry - mean) <= Float::min(Float::abs(entry), Float::abs(mean)))
    {
        return F::zero();
    }
    (0..matrix.nrows()).for_each(|step| matrix[(step, step)].re -= mean);
    mean
}

fn svd_params<F: CpuFloat>() -> Spec<svd::SvdParams, Complex<F>> {
    Spec::new(svd::SvdParams {
        // Stops `faer` from using its own QR on a tall matrix, for the reason in `reflections`.
        qr_ratio_threshold: f64::INFINITY,
        // `faer`'s divide and conquer has errors of up to 10⁴·ε on rank-deficient matrices.
        recursion_threshold: usize::MAX,
        ..Auto::<Complex<F>>::auto()
    })
}

/// The error of QR iteration grows with the size, so it is kept to small blocks, at a small cost in time.
fn eigh_params<F: CpuFloat>() -> Spec<evd::SelfAdjointEvdParams, Complex<F>> {
    Spec::new(evd::SelfAdjointEvdParams { recursion_threshold: 8, ..Auto::<Complex<F>>::auto() })
}

fn scratch<F: CpuFloat>(op: Spectrum, [rows, n]: [usize; 2], par: Par) -> StackReq {
    use {evd::ComputeEigenvectors, svd::ComputeSvdVectors};
    if op.is_hermitian {
        let vectors =
            if op.has_vectors { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
        return evd::self_adjoint_evd_scratch::<Complex<F>>(n, vectors, par, eigh_params());
    }
    let vectors = if op.has_vectors { ComputeSvdVectors::Thin } else { ComputeSvdVectors::No };
    svd::svd_scratch::<Complex<F>>(rows, n, vectors, vectors, par, svd_params())
}

/// Writes the values, then `U` and `Vᵀ` if `outputs` has them. Returns whether it converged.
fn decompose<F: CpuFloat>(
    op: Spectrum,
    a: &Matrix<F>,
    outputs: &mut [Matrix<F>],
    par: Par,
    stack: &mut MemStack,
) -> bool {
    let mut results = outputs.iter_mut().map(Mat::as_mut);
    let values = results.next().expect("a spectrum has values");
    let values = values.row_mut(0).transpose_mut().as_diagonal_mut();
    let (u, v) = (results.next(), results.next().map(MatMut::transpose_mut));
    match op.is_hermitian {
        true => evd::self_adjoint_evd(a.as_ref(), values, u, par, stack, eigh_params()).is_ok(),
        false => svd::svd(a.as_ref(), values, u, v, par, stack, svd_params()).is_ok(),
    }
}

fn cast<F: CpuFloat, G: CpuFloat>(matrix: &Matrix<F>) -> Matrix<G> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |row, column| {
        let Complex { re, im } = matrix[(row, column)];
        Complex::new(re.elem(), im.elem())
    })
}

/// A retry: `faer`'s shifts take fourth powers, which underflow f32 for close values far below the largest.
fn decompose_in_f64<F: CpuFloat>(
    op: Spectrum,
    a: &Matrix<F>,
    outputs: &mut [Matrix<F>],
    par: Par,
) -> bool {
    let mut wide: Vec<_> = outputs.iter().map(cast::<F, f64>).collect();
    let mut buffer = MemBuffer::new(scratch::<f64>(op, a.shape().into(), par));
    let converged = decompose(op, &cast(a), &mut wide, par, MemStack::new(&mut buffer));
    outputs.iter_mut().zip(&wide).for_each(|(output, wide)| *output = cast(wide));
    converged
}

pub(crate) fn spectrum<F: CpuFloat>(batch: Batch<F>, op: Spectrum) -> Results<F> {
    let size = batch.size();
    batch.run(
        |par| scratch::<F>(op, size, par),
        |Workspace { inputs, outputs, stack, par, .. }| {
            let a = &mut inputs[0];
            if op.is_hermitian {
                update(a, |row, column, z| match row.cmp(&column) {
                    core::cmp::Ordering::Greater => z,
                    core::cmp::Ordering::Equal => z.re.into(),
                    core::cmp::Ordering::Less => Complex::zero(),
                });
            }
            let Some(scale) = normalise(a) else { return spoil(outputs) };
            let offset = if op.is_hermitian { centre(a) } else { F::zero() };
            if !(decompose(op, a, outputs, par, stack) || decompose_in_f64(op, a, outputs, par)) {
                return spoil(outputs);
            }
            update(&mut outputs[0], |_, _, value| (value + offset).scale(scale));
            outputs.iter_mut().skip(2).for_each(|vt| update(vt, |_, _, z| z.conj()));
        },
    )
}
