//! Eigenvalues of general matrices, and functions of matrices.

use burn::tensor::Tensor;
use burn_backend::Backend;

use super::operands::Call;
use crate::contract::dtype::cast;
use crate::ops::linalg::{self as ops, Matrix, Principal, call};
use crate::plan::linalg::Spectrum;
use crate::storage::{loaded_real, stored};
use crate::{Complex, Layout};

/// The eigenvalues of `a` as a row, in no particular order, and its eigenvectors as columns. Each vector has length
/// one, and its largest entry is real and positive.
///
/// The gradient of the vectors is not finite at equal eigenvalues. A defective matrix has parallel vectors and no
/// gradient at all; [`sqrtm`], [`logm`] and [`matrix_exp`](super::matrix_exp) need neither. If the iteration
/// fails, that matrix's results are NaN.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let a = Tensor::<Flex, 3, Complex>::random_normal([10, 4, 4], 1.0, &device);
/// let (values, vectors) = eig(a.clone());
/// assert_close(&a.matmul(vectors.clone()), &(vectors * values), 1e-4);
/// ```
pub fn eig<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> (Tensor<B, D, Complex<L>>, Tensor<B, D, Complex<L>>) {
    let checked = Call::new("eig", [a]).of_squares();
    let size = checked.size(0);
    let [values, vectors] = checked.run([[1, size[0]], size], |a| {
        let (values, vectors) = ops::eig(&a[0], true);
        [values, vectors.expect("they were asked for")]
    });
    (values.complex(), vectors.complex())
}

/// The eigenvalues of [`eig`] alone.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let a = Tensor::<Flex, 2, Complex>::random_normal([4, 4], 1.0, &device);
/// assert_close(&eigvals(a.clone()).prod_dim(1), &det(a), 1e-3);
/// ```
pub fn eigvals<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    let checked = Call::new("eigvals", [a]).of_squares();
    let n = checked.size(0)[0];
    let [values] = checked.run([[1, n]], |a| [ops::eig(&a[0], false).0]);
    values.complex()
}

fn principal<B: Backend, const D: usize, L: Layout<B>>(
    op: Principal,
    a: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    let checked = Call::new(crate::contract::Op::name(&op), [a]).of_squares();
    let size = checked.size(0);
    let [result] = checked.run([size], |a| [op.of(&a[0])]);
    result.complex()
}

/// The principal square root, whose eigenvalues have no negative real part. As in SciPy, a negative eigenvalue has
/// its root on the positive imaginary axis. A matrix with no root gives NaN.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let a = Tensor::<Flex, 2, Complex>::random_normal([4, 4], 1.0, &device);
/// let root = sqrtm(a.clone());
/// assert_close(&root.clone().matmul(root), &a, 1e-3);
/// ```
pub fn sqrtm<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    principal(Principal::SquareRoot, a)
}

/// The principal logarithm, whose eigenvalues have imaginary parts in `(−π, π]`. That of a singular matrix is not
/// finite.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let generator = Tensor::<Flex, 2, Complex>::random_normal([4, 4], 0.3, &device);
/// assert_close(&logm(matrix_exp(generator.clone())), &generator, 1e-3);
/// ```
pub fn logm<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    principal(Principal::Logarithm, a)
}

/// `U·diag(f(λ))·Uᴴ` for a Hermitian `a`, of which only the lower triangle is read. `function` gets the eigenvalues
/// as a row, in at least f32, and returns `f` and its derivative at each.
///
/// Unlike the same product of [`eigh`](super::eigh)'s results, it has the right gradient at repeated eigenvalues.
/// Tensors that `function` captures get their gradients too.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// let hamiltonian = Tensor::<Flex, 2, Complex>::ones([3, 3], &Default::default());
/// let propagator = hermitian_function(hamiltonian.clone(), |energies| {
///     let phases = Tensor::from_angle(-energies);
///     (phases.clone(), -(phases * I))
/// });
/// assert_close(&propagator, &matrix_exp(-(hamiltonian * I)), 1e-5);
/// ```
///
/// # Panics
/// If `function` changes the shape, and on a backend for second derivatives, which it does not have.
pub fn hermitian_function<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
    function: impl FnOnce(Tensor<B, D>) -> (Tensor<B, D, Complex<L>>, Tensor<B, D, Complex<L>>),
) -> Tensor<B, D, Complex<L>> {
    const NAME: &str = "hermitian_function";
    let backend = B::name(&a.device());
    assert!(
        backend.matches("autodiff").count() < 2,
        "{NAME}: has no second derivative, which {backend} would take; use `matrix_exp`, `sqrtm` or `logm`"
    );
    let checked = Call::new(NAME, [a]).of_squares();
    let size = checked.size(0);
    let [result] = checked.run([size], |a| {
        let [values, vectors] =
            call(&Spectrum { is_hermitian: true, has_vectors: true }, [a[0].frozen()]);
        let row: Tensor<B, D> = loaded_real(values.clone().into_values());
        let (dims, results) = (row.dims(), <[_; 2]>::from(function(row)));
        let results = results.map(|result| {
            assert!(
                result.dims() == dims,
                "{NAME}: the function turns {dims:?} into {:?}, but must keep the shape",
                result.dims()
            );
            Matrix::new(stored(result).map(|part| cast::<B>(part, values.dtype())))
        });
        [ops::of_hermitian(&a[0], [&values, &vectors], results.each_ref())]
    });
    result.complex()
}
