//! Norms of vectors and of matrices.

use alloc::vec::Vec;

use burn::tensor::linalg::Norm;
use burn::tensor::{AsIndex, Tensor};
use burn_backend::{Backend, TensorMetadata};

use super::svdvals;
use crate::backend::Format;
use crate::contract::dtype::{in_at_least_f32, working_dtype};
use crate::contract::{Values, only, resolve_dims, zero_storage};
use crate::ops::linalg::norm;
use crate::storage::{loaded_real, stored, stored_real};
use crate::{Complex, ComplexTensorExt, Layout};

fn of_any<B: Backend>(name: &str, values: Values<B>, order: f64, dims: &[usize]) -> Values<B> {
    let mut shape = values.shape();
    if !shape.contains(&0) {
        return only(in_at_least_f32::<B>([values].into(), |values| {
            [norm::<B>(only(values), order, dims)].into()
        }));
    }
    assert!(
        order >= 0.0 || dims.iter().all(|&dim| shape[dim] > 0),
        "{name}: order {order} looks for the smallest, and {shape} has none along {dims:?}; use an order from 0 up"
    );
    dims.iter().for_each(|&dim| shape[dim] = 1);
    zero_storage::<B>(Format::Real, shape, values.dtype(), values.first())
}

/// `(Σ|z|^p)^(1/p)` over `dims`, which are kept with length 1. The order is a number or Burn's [`Norm`]:
/// 0 counts the values that are not zero, and ±∞ give the largest and the smallest magnitude.
///
/// It overflows only if its result does, and its gradient is zero at zero.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let z = Tensor::<Flex, 1, Complex>::from_complex(&[c32(3.0, 0.0), c32(0.0, 4.0)], [2], &device);
/// assert!((vector_norm(z.clone(), 2, [0]).into_scalar() - 5.0).abs() < 1e-5);
/// assert_eq!(vector_norm(z, f64::INFINITY, [0]).into_scalar(), 4.0);
/// ```
///
/// # Panics
/// If `dims` is empty, an axis is out of range or repeated, or the order is NaN.
pub fn vector_norm<B: Backend, const D: usize, L: Layout<B>>(
    z: Tensor<B, D, Complex<L>>,
    order: impl Into<Norm>,
    dims: impl IntoIterator<Item: AsIndex>,
) -> Tensor<B, D> {
    const NAME: &str = "vector_norm";
    let (order, dims) =
        (order.into().to_exponent(), dims.into_iter().map(AsIndex::as_index).collect::<Vec<_>>());
    assert!(!order.is_nan(), "{NAME}: the order is NaN; 2 gives the usual norm");
    assert!(!dims.is_empty(), "{NAME}: dim is empty; name at least one axis");
    loaded_real(of_any::<B>(NAME, stored(z), order, &resolve_dims(NAME, &dims, D)))
}

/// The norms of [`matrix_norm`], each with PyTorch's `ord`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixNorm {
    /// `"fro"`: the root of the sum of all squared magnitudes.
    Frobenius,
    /// `"nuc"`: the sum of the singular values.
    Nuclear,
    /// `2`: the largest singular value.
    Spectral,
    /// `-2`: the smallest singular value.
    MinSingularValue,
    /// `1`: the largest sum of a column's magnitudes.
    MaxColumnSum,
    /// `-1`: the smallest sum of a column's magnitudes.
    MinColumnSum,
    /// `inf`: the largest sum of a row's magnitudes.
    MaxRowSum,
    /// `-inf`: the smallest sum of a row's magnitudes.
    MinRowSum,
}

/// A norm of each matrix, as `[.., 1, 1]`. Its gradient is zero at zero.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, linalg::*, prelude::*};
/// # let device = Default::default();
/// let ones = Tensor::<Flex, 2, Complex>::ones([2, 8], &device);
/// assert!((matrix_norm(ones, MatrixNorm::Spectral).into_scalar() - 4.0).abs() < 1e-5);
/// ```
pub fn matrix_norm<B: Backend, const D: usize, L: Layout<B>>(
    a: Tensor<B, D, Complex<L>>,
    kind: MatrixNorm,
) -> Tensor<B, D> {
    use MatrixNorm::*;
    const NAME: &str = "matrix_norm";
    assert!(D >= 2, "{NAME}: needs matrices, got {} of rank 1; use `vector_norm`", a.shape());
    let (dtype, rows, columns) = (a.dtype(), D - 2, D - 1);
    let a = a.cast(working_dtype(dtype));
    let (values, dims) = match kind {
        Frobenius => (stored(a), &[rows, columns][..]),
        Nuclear | Spectral | MinSingularValue => (stored_real(svdvals(a)), &[columns][..]),
        MaxColumnSum | MinColumnSum => (of_any::<B>(NAME, stored(a), 1.0, &[rows]), &[columns][..]),
        MaxRowSum | MinRowSum => (of_any::<B>(NAME, stored(a), 1.0, &[columns]), &[rows][..]),
    };
    let order = match kind {
        Frobenius => 2.0,
        Nuclear => 1.0,
        Spectral | MaxColumnSum | MaxRowSum => f64::INFINITY,
        MinSingularValue | MinColumnSum | MinRowSum => f64::NEG_INFINITY,
    };
    loaded_real(
        of_any::<B>(NAME, values, order, dims)
            .map(|part| crate::contract::dtype::cast::<B>(part, dtype)),
    )
}
