//! The pseudoinverse, and solutions of least norm.

use burn_backend::Backend;

use super::{Matrix, call, zip};
use crate::ops::pass::{Arithmetic, Comparison, Z};
use crate::plan::linalg::Spectrum;

/// `A⁺·B`, or `A⁺` alone. Singular values up to `cutoff` times the largest count as zero.
pub(crate) fn least_squares<B: Backend>(
    a: Matrix<B>,
    b: Option<Matrix<B>>,
    cutoff: Option<f64>,
) -> Matrix<B> {
    let [rows, columns] = a.size();
    if b.is_none() && rows > columns {
        // The slope holds matrices of `rows` by `rows`.
        return least_squares(a.h(), None, cutoff).h();
    }
    let cutoff = cutoff.unwrap_or(a.epsilon() * rows.max(columns) as f64);
    let [values, u, vh] = call(&Spectrum { is_hermitian: false, has_vectors: true }, [a.frozen()]);
    let largest = values.columns(0..1);
    let scaled = zip([&vh.h(), &values, &largest], |[z, value, largest]| {
        let is_kept =
            value.re.compare(Comparison::Greater, &(largest.re * value.re.scalar(cutoff)));
        z.scale(value.re.constant(0.0).replace(&is_kept, value.re.recip()))
    });
    // Forming the pseudoinverse first would leave a residual that grows with the condition number.
    let x = &scaled * &b.as_ref().map_or_else(|| u.h(), |b| &u.h() * b);
    if !a.may_be_tracked() {
        return x;
    }

    // The terms below vanish in value, unless one overflows: they take the system at a norm of one.
    let norm = zip([&largest], |[z]| Z::from_real(z.re.fill(&z.is_zero(), 1.0)));
    let shrunk = |matrix: Matrix<B>| zip([&matrix, &norm], |[z, norm]| z.scale(norm.re.recip()));
    let inverse = &zip([&scaled, &norm], |[z, norm]| z.scale(norm.re)) * &u.h();
    let b = shrunk(b.map_or_else(|| a.identity([rows; 2]), |b| b.frozen()));
    let (change, a, fixed) = (shrunk(a.change()), shrunk(a.frozen()), x.frozen());

    // Golub and Pereyra's slope, which unlike that of the factors holds at repeated values too.
    let residual = &b - &(&a * &fixed);
    let pulled = &change.h() * &(&inverse.h() * &fixed);
    let within =
        &(&inverse.h() * &(&change.h() * &residual)) - &(&(&change * &fixed) + &(&a * &pulled));
    &(&x + &pulled) + &(&inverse * &within)
}
