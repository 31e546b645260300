//! Linear systems, inverses and determinants.

use burn::tensor::{Bool, Tensor};
use burn_backend::Backend;

use super::Triangle;
use super::operands::{Call, with_failures};
use crate::contract::exactly;
use crate::ops::linalg::{Determinant, call, default_cutoff, least_squares};
use crate::plan::linalg::System;
use crate::{Complex, Layout};

fn solved<B: Backend, const D: usize, L: Layout<B>>(
    name: &'static str,
    system: System,
    operands: [Tensor<B, D, Complex<L>>; 2],
) -> Tensor<B, D, Complex<L>> {
    let checked = Call::new(name, operands).of_squares();
    let size = checked.size(1);
    let [x] = checked.run([size], |operands| {
        let [a, b] = exactly(operands);
        [system.solve_shared(&a, b)]
    });
    x.complex()
}

/// The `X` with `A·X = B`, by elimination with partial pivoting. A vector is a `B` of one column.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let a = Tensor::<Flex, 2, Complex>::from_complex(&[c32(0.0, 0.0), c32(0.0, 2.0), c32(1.0, 0.0), c32(1.0, 0.0)], [2, 2], &device);
/// let x = solve(a, Tensor::ones([2, 1], &device));
/// assert_eq!(x.to_complex_vec::<f32>(), [c32(1.0, 0.5), c32(0.0, -0.5)]);
/// ```
///
/// # Panics
/// Unless `a` is square, `b` has as many rows, and their leading axes broadcast.
pub fn solve<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
    b: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    solved("solve", System::GENERAL, [a, b])
}

/// [`solve`], and whether it failed for each matrix, as `[.., 1, 1]`. As in PyTorch, a matrix that is
/// singular only to within rounding gives huge values instead.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let (_, failed) = solve_checked(Tensor::<Flex, 2, Complex>::ones([2, 2], &device), Tensor::eye(2, &device));
/// assert!(failed.into_scalar());
/// ```
pub fn solve_checked<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
    b: Tensor<B, D, Complex<L>>,
) -> (Tensor<B, D, Complex<L>>, Tensor<B, D, Bool>) {
    with_failures(solve(a, b))
}

/// [`solve`] for one triangle of `a`. The rest is never read.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let ones = |dims| Tensor::<Flex, 2, Complex>::ones(dims, &device);
/// let x = solve_triangular(ones([2, 2]), ones([2, 1]), Triangle::Lower);
/// assert_eq!(x.to_complex_vec::<f32>(), [c32(1.0, 0.0), c32(0.0, 0.0)]);
/// ```
pub fn solve_triangular<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
    b: Tensor<B, D, Complex<L>>,
    triangle: Triangle,
) -> Tensor<B, D, Complex<L>> {
    solved("solve_triangular", System::of(triangle), [a, b])
}

/// The inverse. To multiply by it, [`solve`] is faster and more accurate.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let turn = Tensor::<Flex, 2, Complex>::eye(3, &device) * I;
/// assert_close(&inv(turn.clone()), &-turn, 1e-6);
/// ```
pub fn inv<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    let checked = Call::new("inv", [a]).of_squares();
    let size = checked.size(0);
    let [inverse] = checked.run([size], |a| call(&System::GENERAL, a));
    inverse.complex()
}

/// [`inv`], and whether it failed for each matrix, as [`solve_checked`] tells.
pub fn inv_checked<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> (Tensor<B, D, Complex<L>>, Tensor<B, D, Bool>) {
    with_failures(inv(a))
}

/// The determinant of a 0×0 matrix is one, but `Call::run` returns zeros for empty operands.
fn or_one<B: Backend, const D: usize, L: Layout<B>>(
    determinant: Tensor<B, D, Complex<L>>,
    n: usize,
) -> Tensor<B, D, Complex<L>> {
    if n == 0 { determinant.ones_like() } else { determinant }
}

/// The determinant, as `[.., 1, 1]`. Its gradient comes from the cofactors, even for a singular matrix.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// assert_eq!(det(Tensor::<Flex, 2, Complex>::eye(2, &device) * I).into_scalar().0, c64(-1.0, 0.0));
/// ```
pub fn det<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    let checked = Call::new("det", [a]).of_squares();
    let n = checked.size(0)[0];
    let [determinant] = checked.run([[1, 1]], |a| call(&Determinant { is_logarithmic: false }, a));
    or_one(determinant.complex(), n)
}

/// The determinant's sign `det / |det|` and the logarithm of its magnitude, which stay in range when the
/// determinant does not. For a singular matrix they are zero and −∞.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let (sign, log) = slogdet(Tensor::<Flex, 2, Complex>::eye(3, &device) * -1e20);
/// assert_eq!(sign.into_scalar().0, c64(-1.0, 0.0));
/// assert!((log.into_scalar() - 60.0 * 10f32.ln()).abs() < 1e-3);
/// ```
pub fn slogdet<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> (Tensor<B, D, Complex<L>>, Tensor<B, D>) {
    let checked = Call::new("slogdet", [a]).of_squares();
    let n = checked.size(0)[0];
    let [sign, logarithm] =
        checked.run([[1, 1]; 2], |a| call(&Determinant { is_logarithmic: true }, a));
    (or_one(sign.complex(), n), logarithm.real())
}

/// `rtol`, or by default the fraction of the largest singular value that rounding can account for.
fn cutoff<B: Backend>(name: &str, rtol: Option<f64>, checked: &Call<B>) -> f64 {
    let rtol = rtol.unwrap_or_else(|| default_cutoff(checked.size(0), checked.epsilons()));
    assert!(
        rtol >= 0.0,
        "{name}: rtol must not be negative, got {rtol}; `None` gives the usual one"
    );
    rtol
}

/// The pseudoinverse. Singular values up to `rtol` times the largest count as zero.
///
/// By default, `rtol` is ε times the longer side, as in PyTorch, but capped at ε·max(64, 8·shorter side), so
/// that more rows do not make a fit worse. For f16 and bf16 it is the ε of that dtype.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let ones = |dims| Tensor::<Flex, 2, Complex>::ones(dims, &device);
/// assert_close(&pinv(ones([4, 2]), None), &(ones([2, 4]) / 8.0), 1e-5);
/// ```
pub fn pinv<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
    rtol: Option<f64>,
) -> Tensor<B, D, Complex<L>> {
    let checked = Call::new("pinv", [a]);
    let rtol = cutoff("pinv", rtol, &checked);
    let [rows, columns] = checked.size(0);
    let [inverse] =
        checked.run([[columns, rows]], |mut a| [least_squares(a.remove(0), None, rtol)]);
    inverse.complex()
}

/// The `X` of least norm among those that bring `A·X` closest to `B`. `a` may have any size and rank,
/// and `rtol` is that of [`pinv`].
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let readings = Tensor::<Flex, 2, Complex>::from_complex(&[c32(1.0, 0.0), c32(3.0, 2.0)], [2, 1], &device);
/// let mean = lstsq(Tensor::ones([2, 1], &device), readings.clone(), None);
/// assert_close(&mean, &readings.mean_dim(0), 1e-5);
/// ```
pub fn lstsq<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
    b: Tensor<B, D, Complex<L>>,
    rtol: Option<f64>,
) -> Tensor<B, D, Complex<L>> {
    let checked = Call::new("lstsq", [a, b]);
    let rtol = cutoff("lstsq", rtol, &checked);
    let size = [checked.size(0)[1], checked.size(1)[1]];
    let [x] = checked
        .run([size], |mut operands| [least_squares(operands.remove(0), operands.pop(), rtol)]);
    x.complex()
}
