//! Factorisations, and the exponential.

use burn::tensor::{Bool, Tensor};
use burn_backend::Backend;

use super::operands::{Call, with_failures};
use crate::ops::linalg::{self as ops, Cholesky, Exponential, Matrix, call};
use crate::plan::linalg::Spectrum;
use crate::{Complex, ComplexTensorExt, Layout, contract};

/// The lower triangular `L` with `L·Lᴴ = A`, for a positive definite `a`. Only the lower triangle of `a` is
/// read, but its gradient is shared between both triangles, as in PyTorch.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let identity = Tensor::<Flex, 2, Complex>::eye(3, &device);
/// assert_close(&cholesky(identity.clone() * 4.0), &(identity * 2.0), 1e-6);
/// ```
pub fn cholesky<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    let checked = Call::new("cholesky", [a]).of_squares();
    let size = checked.size(0);
    let [factor] = checked.run([size], |a| call(&Cholesky, a));
    factor.complex()
}

/// [`cholesky`], and whether each matrix was not positive definite, as `[.., 1, 1]`.
pub fn cholesky_checked<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> (Tensor<B, D, Complex<L>>, Tensor<B, D, Bool>) {
    with_failures(cholesky(a))
}

/// The eigenvalues of a Hermitian `a` as a row in ascending order, and its eigenvectors as columns. Only the
/// lower triangle of `a` is read, and its gradient is Hermitian.
///
/// An eigenvector's phase is arbitrary, and so is the basis of a repeated eigenvalue; a loss must depend on
/// neither. For eigenvalues that are equal to within rounding, the gradient is correct where the gradients of
/// the vectors and the values determine it, and NaN elsewhere.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let a = Tensor::<Flex, 2, Complex>::ones([3, 3], &device);
/// let (values, vectors) = eigh(a.clone());
/// let principal = vectors.narrow(1, 2, 1);
/// assert_close(&a.matmul(principal.clone()), &principal.mul_real(values.narrow(1, 2, 1)), 1e-5);
/// ```
pub fn eigh<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> (Tensor<B, D>, Tensor<B, D, Complex<L>>) {
    let checked = Call::new("eigh", [a]).of_squares();
    let size = checked.size(0);
    let [values, vectors] = checked.run([[1, size[0]], size], |a| {
        call(&Spectrum { is_hermitian: true, has_vectors: true }, a)
    });
    (values.real(), vectors.complex())
}

fn values_of<B: Backend, const D: usize>(checked: Call<B>, is_hermitian: bool) -> Tensor<B, D> {
    // The gradient needs the vectors.
    let (op, [rows, columns]) =
        (Spectrum { is_hermitian, has_vectors: checked.may_be_tracked() }, checked.size(0));
    let [values] = checked.run([[1, rows.min(columns)]], |a| {
        [Matrix::new(
            contract::run::<B, _>(&op, a.into_iter().map(Matrix::into_values).collect()).remove(0),
        )]
    });
    values.real()
}

/// The eigenvalues of [`eigh`] alone.
pub fn eigvalsh<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D> {
    values_of(Call::new("eigvalsh", [a]).of_squares(), true)
}

/// `U`, the singular values, and `Vᴴ`.
pub type Svd<B, const D: usize, L> =
    (Tensor<B, D, Complex<L>>, Tensor<B, D>, Tensor<B, D, Complex<L>>);

/// The reduced singular value decomposition: PyTorch's `full_matrices=False`. The values are a row in
/// descending order. The notes on vectors and gradients under [`eigh`] apply here too.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let a = Tensor::<Flex, 2, Complex>::random_normal([5, 3], 1.0, &device);
/// let (u, values, vh) = svd(a.clone());
/// assert_close(&u.mul_real(values).matmul(vh), &a, 1e-4);
/// ```
pub fn svd<B: Backend, const D: usize, L: Layout<B>>(a: Tensor<B, D, Complex<L>>) -> Svd<B, D, L> {
    let checked = Call::new("svd", [a]);
    let [rows, columns] = checked.size(0);
    let n = rows.min(columns);
    let op = Spectrum { is_hermitian: false, has_vectors: true };
    let [values, u, vh] = checked.run([[1, n], [rows, n], [n, columns]], |a| call(&op, a));
    (u.complex(), values.real(), vh.complex())
}

/// Extends the orthonormal columns of `q` to a square unitary matrix.
fn completed<B: Backend, const D: usize, L: Layout<B>>(
    name: &'static str,
    q: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    let mut dims = q.dims();
    if core::mem::replace(&mut dims[D - 1], q.dims()[D - 2]) == 0 && !dims.contains(&0) {
        let identity = Tensor::<B, 2, Complex<L>>::eye(dims[D - 1], &q.device());
        return identity.unsqueeze::<D>().expand(dims).cast(q.dtype());
    }
    let [whole] =
        Call::new(name, [q]).run([[dims[D - 1]; 2]], |mut q| [ops::completed(q.remove(0))]);
    whole.complex()
}

/// [`svd`] with square `U` and `Vᴴ`. The added vectors are an arbitrary basis, and a loss must not depend on
/// the choice.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let (u, values, vh) = svd_full(Tensor::<Flex, 2, Complex>::ones([5, 3], &device));
/// assert_eq!([u.dims(), values.dims(), vh.dims()], [[5, 5], [1, 3], [3, 3]]);
/// ```
pub fn svd_full<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> Svd<B, D, L> {
    const NAME: &str = "svd_full";
    let checked = Call::new(NAME, [a.clone()]);
    checked.size(0).into_iter().for_each(|side| checked.expect_room([side; 2]));
    let (u, values, vh) = svd(a);
    (completed(NAME, u), values, completed(NAME, vh.adjoint()).adjoint())
}

/// The singular values of [`svd`] alone.
pub fn svdvals<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D> {
    values_of(Call::new("svdvals", [a]), false)
}

/// The reduced `Q` and `R`. The diagonal of `R` is real and never negative, which makes them the same on
/// every backend; PyTorch's signs vary. The gradient needs the first columns of `a` to be independent.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let (q, r) = qr(Tensor::<Flex, 2, Complex>::full_complex([4, 1], I, &device));
/// assert_close(&q, &Tensor::full_complex([4, 1], 0.5 * I, &device), 1e-6);
/// assert_close(&r, &Tensor::full_complex([1, 1], 2.0, &device), 1e-6);
/// ```
pub fn qr<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> (Tensor<B, D, Complex<L>>, Tensor<B, D, Complex<L>>) {
    let checked = Call::new("qr", [a]);
    let [rows, columns] = checked.size(0);
    let n = rows.min(columns);
    let [q, r] = checked.run([[rows, n], [n, columns]], |mut a| ops::qr(a.remove(0)));
    (q.complex(), r.complex())
}

/// [`qr`] with a square `Q`: PyTorch's `mode="complete"`. Unlike PyTorch's, it has a gradient.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let (q, r) = qr_full(Tensor::<Flex, 2, Complex>::ones([5, 3], &device));
/// assert_eq!([q.dims(), r.dims()], [[5, 5], [5, 3]]);
/// ```
pub fn qr_full<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> (Tensor<B, D, Complex<L>>, Tensor<B, D, Complex<L>>) {
    const NAME: &str = "qr_full";
    let checked = Call::new(NAME, [a.clone()]);
    let size = checked.size(0);
    checked.expect_room([size[0]; 2]);
    let (q, r) = qr(a);
    let [r] = Call::new(NAME, [r]).run([size], |r| [r[0].rows(0..size[0])]);
    (completed(NAME, q), r.complex())
}

/// The exponential of each matrix. Past a 1-norm of 2³⁰, the result is NaN.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let identity = Tensor::<Flex, 2, Complex>::eye(2, &device);
/// assert_close(&matrix_exp(identity.clone() * (std::f64::consts::PI * I)), &-identity, 1e-5);
/// ```
pub fn matrix_exp<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    let checked = Call::new("matrix_exp", [a]).of_squares();
    let size = checked.size(0);
    let [result] = checked.run([size], |a| call(&Exponential, a));
    result.complex()
}
