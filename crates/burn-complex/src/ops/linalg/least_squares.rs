//! The pseudoinverse, and solutions of least norm.

use burn_backend::Backend;

use super::matrix::zip_summed;
use super::spectrum::Factors;
use super::{Matrix, call, qr, resized, zip};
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
    let Factors { values, u, v } = factors(a.frozen());
    let scaled = zip([&v, &values, &values.columns(0..1)], |[z, value, largest]| {
        let is_kept =
            value.re.compare(Comparison::Greater, &(largest.re * value.re.scalar(cutoff)));
        z.scale(value.re.constant(0.0).replace(&is_kept, value.re.recip()))
    });
    // Forming the pseudoinverse first would leave a residual that grows with the condition number.
    let x = &scaled * &b.as_ref().map_or_else(|| u.h(), |b| &u.h() * b);
    if !a.may_be_tracked() {
        return x;
    }

    // Golub and Pereyra's derivative. Unlike the SVD's, it is valid at repeated singular values too.
    let b = b.map_or_else(|| a.identity([a.size()[0]; 2]), |b| b.frozen());
    let (inverse, change, a, fixed) = (&scaled * &u.h(), a.change(), a.frozen(), x.frozen());
    let residual = &b - &(&a * &fixed);
    let pulled = &change.h() * &(&inverse.h() * &fixed);
    let within =
        &(&inverse.h() * &(&change.h() * &residual)) - &(&(&change * &fixed) + &(&a * &pulled));
    &(&x + &pulled) + &(&inverse * &within)
}
