//! Arithmetic on a file's arrays, in f64 on the host.

use burn::tensor::{DType, TensorData};
use burn_complex::io::{Array, Numbers};

/// The scalars of an array: two for each complex value.
pub(super) fn scalars(array: &Array) -> Vec<f64> {
    array.scalars.iter().collect()
}

/// The shape of its scalars: a complex array has a trailing axis of `(re, im)`.
pub(super) fn scalar_shape(array: &Array) -> Vec<usize> {
    array.shape.iter().copied().chain((array.numbers == Numbers::Complex).then_some(2)).collect()
}

/// An array of these scalars, rounded to `dtype`.
pub(super) fn array(numbers: Numbers, shape: &[usize], scalars: Vec<f64>, dtype: DType) -> Array {
    let len = scalars.len();
    let scalars = TensorData::new(scalars, [len]).convert_dtype(dtype);
    Array { numbers, shape: shape.into(), scalars }
}

pub(super) fn transposed<T: Copy>(rows: &[T], row_len: usize) -> Vec<T> {
    (0..row_len).flat_map(|column| rows.iter().skip(column).step_by(row_len)).copied().collect()
}
