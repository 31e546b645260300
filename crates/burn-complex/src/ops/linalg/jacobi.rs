//! Block Jacobi for eigenvalues and singular values, built from matrix products.
//!
//! A round pairs each block with a neighbour and diagonalises the pair's submatrix, sorting its values. A
//! sweep first reverses the rows and columns, so that every two blocks meet as its rounds sort them again.
//! Nothing is read back to the host, so the sweep count is fixed, and an unconverged result becomes NaN.

use alloc::vec::Vec;

use burn_backend::{Backend, DType, TensorData, get_device_settings};

use super::matrix::{only_where, zip_as};
use super::spectrum::Factors;
use super::{Matrix, call, direct, norm, qr, resized, zip};
use crate::backend::path;
use crate::contract::{self, Path};
use crate::ops::fused::{Arithmetic, Z};
use crate::plan::linalg::Spectrum;
use crate::plan::storage::Format;

/// Rows per block if a native body can diagonalise a pair's submatrix. Otherwise a block is one row.
const BLOCK: usize = 16;
/// The diagonal value of padding rows: above every eigenvalue or singular value of a matrix of norm one.
const PADDING: f64 = 2.0;

pub(super) fn factor<B: Backend>(a: Matrix<B>, is_hermitian: bool) -> Factors<B> {
    let [rows, columns] = a.size();
    if rows < columns {
        let Factors { values, u, v } = factor(a.h(), is_hermitian);
        return Factors { values, u: v, v: u };
    }
    if rows > columns {
        let [q, r] = qr(a);
        let [values, u, vh] = call(&Spectrum { is_hermitian, has_vectors: true }, [r]);
        return Factors { values, u: &q * &u, v: vh.h() };
    }
    let form = a.form();
    let a = if is_hermitian { a.mirrored() } else { a };
    let squares = a.reshaped([form.shape.num_elements() / (rows * rows), rows, rows]);
    let is_direct = rows > 2 * BLOCK && path::<B>() == Path::CubeCl;
    let Factors { values, u, v } = if is_direct {
        direct::of_squares(squares, is_hermitian)
    } else {
        of_squares(squares, is_hermitian)
    };
    let [values, u, v] = [values, u, v].map(|matrix| {
        let shape = resized(&form, form.format, matrix.size()).shape;
        matrix.reshaped(shape)
    });
    Factors { values, u, v }
}

fn frobenius<B: Backend>(a: &Matrix<B>) -> Matrix<B> {
    Matrix::new(norm::<B>(a.clone().into_values(), 2.0, &[1, 2]))
}

pub(super) fn of_squares<B: Backend>(a: Matrix<B>, is_hermitian: bool) -> Factors<B> {
    let n = a.size()[0];
    let block = if path::<B>() != Path::Portable && n > 2 * BLOCK { BLOCK } else { 1 };
    let (blocks, scale) = (n.div_ceil(block).max(2), frobenius(&a));
    let len = blocks * block;
    let (identity, numbers) = (a.identity([len; 2]).spread_over(&a.form()), a.numbers(len));
    let mut matrix =
        zip([&a.block(0..len, 0..len), &scale, &identity, &numbers], |[z, scale, one, row]| {
            let is_padding = (row.re - row.re.scalar(n as f64)).above(-0.5);
            z.map(|part| part / scale.re.fill(&scale.re.is_zero(), 1.0))
                + only_where(one.map(|part| part.times(PADDING)), is_padding)
        });

    // Graded matrices converge slowest, and need about four sweeps fewer than this.
    let sweeps =
        6 + blocks.next_power_of_two().ilog2() * if a.dtype() == DType::F64 { 3 } else { 2 };
    let mut sides = alloc::vec![identity; 2 - usize::from(is_hermitian)];
    for _ in 0..sweeps {
        let flipped = |matrix: Matrix<B>, axes: &[usize]| {
            Matrix::new(matrix.into_values().map(|part| B::float_flip(part, axes)))
        };
        (matrix, sides) =
            (flipped(matrix, &[1, 2]), sides.into_iter().map(|side| flipped(side, &[1])).collect());
        for round in (0..blocks).map(|round| Round {
            start: round % 2 * block,
            pairs: (blocks - round % 2) / 2,
            width: 2 * block,
        }) {
            if round.pairs > 0 {
                let turns = round.turns(&matrix, is_hermitian);
                matrix = round
                    .turned(&round.turned(&matrix, &turns[0]).h(), &turns[turns.len() - 1])
                    .h();
                sides =
                    sides.iter().zip(&turns).map(|(side, turn)| round.turned(side, turn)).collect();
            }
        }
    }

    let rest = frobenius(&Matrix::by_diagonals([&matrix; 2], |[z, _], height| {
        only_where(z, height.abs().above(0.0))
    }));
    let bound = 8.0 * a.epsilon() * len as f64;
    let soundness = zip([&rest], |[Z { re: rest, .. }]| {
        Z::from_real(rest.scalar(f64::NAN).fill(&(rest - rest.scalar(bound)).below(0.0), 1.0))
    });
    let own = if is_hermitian { 0..n } else { len - n..len };
    // Rounding in each round scales a vector and its value alike, so both are divided by the length.
    let [(u, left), (v, right)] = [0, sides.len() - 1].map(|side| {
        let vectors = sides[side].block(own.clone(), 0..n).h();
        let lengths = Matrix::new(norm::<B>(vectors.clone().into_values(), 2.0, &[1]));
        (
            zip([&vectors, &lengths, &soundness], |[z, length, soundness]| {
                z.scale(soundness.re / length.re)
            }),
            lengths,
        )
    });
    let values = zip_as(
        Format::Real,
        [&matrix.diagonal().columns(own), &left, &right],
        |[z, left, right]| z.scale((left.re * right.re).recip()),
    );
    // Rounding may leave two equal values out of order.
    let in_order = if is_hermitian { B::float_cummax } else { B::float_cummin };
    let values = Matrix::new(values.into_values().map(|values| in_order(values, 2)));
    let values = zip([&values, &scale, &soundness], |[Z { re: value, .. }, scale, soundness]| {
        let value = if is_hermitian { value } else { value.fill(&value.below(0.0), 0.0) };
        Z::from_real(value * scale.re * soundness.re)
    });
    Factors { values, u, v }
}

/// One round: `pairs` pairs of adjacent blocks from row `start`, with `width` rows per pair.
#[derive(Clone, Copy)]
struct Round {
    start: usize,
    pairs: usize,
    width: usize,
}

impl Round {
    fn span(&self) -> core::ops::Range<usize> {
        self.start..self.start + self.pairs * self.width
    }

    /// The `U` of each pair's submatrix on the diagonal, and its `V` if that differs.
    fn turns<B: Backend>(&self, matrix: &Matrix<B>, is_hermitian: bool) -> Vec<Matrix<B>> {
        let (Self { pairs, width, .. }, batch) = (*self, matrix.form().shape[0]);
        let pieces = matrix
            .block(self.span(), self.span())
            .reshaped([batch, pairs * width * pairs, width])
            .into_values();
        let device = B::float_device(pieces.first());
        let on_diagonal =
            (0..pairs * width).map(|row| (row * pairs + row / width) as i64).collect();
        let data = TensorData::new(on_diagonal, [pairs * width])
            .convert_dtype(get_device_settings::<B>(&device).int_dtype.into());
        let on_diagonal = B::int_from_data(data, &device);
        let squares = Matrix::new(pieces.map(|part| B::float_select(part, 1, on_diagonal.clone())));
        let squares = squares.reshaped([batch * pairs, width, width]);
        match (width, is_hermitian) {
            (2, true) => [eigenvectors(&squares, 1.0)].into(),
            (2, false) => {
                let unitary = polar_factor(&squares);
                let v = eigenvectors(&(&unitary.h() * &squares), -1.0);
                [&unitary * &v, v].into()
            }
            _ => {
                let outputs = contract::run::<B, _>(
                    &Spectrum { is_hermitian, has_vectors: true },
                    [squares.into_values()].into(),
                );
                let mut vectors = outputs.into_iter().skip(1).map(Matrix::new);
                vectors.next().into_iter().chain(vectors.map(|vh| vh.h())).collect()
            }
        }
    }

    /// Multiplies each pair's rows from the left by the adjoint of that pair's matrix in `turns`.
    fn turned<B: Backend>(&self, matrix: &Matrix<B>, turns: &Matrix<B>) -> Matrix<B> {
        let ([batch, len, _], span) = (matrix.form().shape.dims(), self.span());
        let pairs = matrix.rows(span.clone()).reshaped([batch * self.pairs, self.width, len]);
        let middle = (&turns.h() * &pairs).reshaped([batch, span.len(), len]);
        let [before, after] = [0..span.start, span.end..len]
            .map(|rows| (!rows.is_empty()).then(|| matrix.rows(rows)));
        Matrix::stacked([before, Some(middle), after].into_iter().flatten())
    }
}

/// Maps 2 × 2 matrices through `formula`, with entries in row-major order. Each input is first scaled so that
/// its absolute parts sum to one, and a negligible input gets a one as its first entry.
fn of_entries<B: Backend>(
    squares: &Matrix<B>,
    formula: impl for<'t> FnOnce([Z<'t>; 4]) -> [Z<'t>; 4],
) -> Matrix<B> {
    let [a, b, c, d] = [0, 1, 2, 3].map(|at| squares.block(at / 2..at / 2 + 1, at % 2..at % 2 + 1));
    let numbers = squares.numbers(2);
    zip([&a, &b, &c, &d, &numbers, &numbers.h()], |[a, b, c, d, row, column]| {
        let size = [b, c, d]
            .iter()
            .fold(a.re.abs() + a.im.abs(), |size, z| size + z.re.abs() + z.im.abs());
        let is_negligible = size.below(1e-30);
        let scale = size.fill(&is_negligible, 1.0).recip();
        let [a, b, c, d] = formula(
            [Z::new(a.re.fill(&is_negligible, 1.0), a.im), b, c, d].map(|z| z.scale(scale)),
        );
        let is_right = column.re.above(0.0);
        a.replace(&is_right, b).replace(&row.re.above(0.0), c.replace(&is_right, d))
    })
}

/// The eigenvectors of Hermitian 2 × 2 matrices, in ascending order of eigenvalue times `sign`.
fn eigenvectors<B: Backend>(squares: &Matrix<B>, sign: f64) -> Matrix<B> {
    of_entries(squares, |[a, b, _, d]| {
        let (half_gap, b) = ((d.re - a.re).times(0.5 * sign), b.map(|part| part.times(sign)));
        let reach = (half_gap.abs() + (half_gap.square() + b.dot(b)).sqrt()).plus(1e-22);
        let tangent = b.map(|part| part / reach);
        let cosine = tangent.dot(tangent).plus(1.0).sqrt().recip();
        let (sine, cosine, falls) =
            (tangent.scale(cosine), Z::from_real(cosine), half_gap.below(0.0));
        [(cosine, -sine), (sine, cosine), (-sine.conj(), cosine), (cosine, sine.conj())]
            .map(|(rising, falling)| rising.replace(&falls, falling))
    })
}

/// The unitary `W` that makes `Wᴴ·M` positive semidefinite, for 2 × 2 matrices `M`.
fn polar_factor<B: Backend>(squares: &Matrix<B>) -> Matrix<B> {
    of_entries(squares, |[a, b, c, d]| {
        let determinant = a * d - b * c;
        let is_tiny = (determinant.re.abs() + determinant.im.abs()).below(1e-30);
        let phase =
            Z::new(determinant.re.fill(&is_tiny, 1.0), determinant.im).direction_and_magnitude().0;
        let (first, second) = (a + phase.mul_conj(d), b - phase.mul_conj(c));
        let scale = (first.dot(first) + second.dot(second)).sqrt().recip();
        [first, second, -phase.mul_conj(second), phase.mul_conj(first)].map(|z| z.scale(scale))
    })
}
