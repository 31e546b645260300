//! An assertion for tests. Burn's `assert_approx_eq` scales the tolerance by each part, not by the magnitude.

use burn::tensor::Tensor;
use burn_backend::Backend;

use crate::{Complex, ComplexTensorExt, Layout};

/// Asserts that the shapes match and that `|actual − expected| ≤ tolerance·max(1, |expected|)`
/// for each element. Equal infinities pass, and a NaN never does.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, prelude::*};
/// let z = Tensor::<Flex, 1, Complex>::full_complex([2], c64(0.5, 2.0), &Default::default());
/// assert_close(&z.clone().log().exp(), &z, 1e-6);
/// ```
#[track_caller]
pub fn assert_close<B: Backend, const D: usize, L: Layout<B>>(
    actual: &Tensor<B, D, Complex<L>>,
    expected: &Tensor<B, D, Complex<L>>,
    tolerance: f64,
) {
    assert_eq!(actual.dims(), expected.dims(), "assert_close: the shapes differ");
    let pairs = actual.to_complex_vec::<f64>().into_iter().zip(expected.to_complex_vec::<f64>());
    for (index, (actual, expected)) in pairs.enumerate() {
        let error = (actual - expected).norm() / expected.norm().max(1.0);
        assert!(
            actual == expected || error <= tolerance,
            "assert_close: element {index} is {actual}, expected {expected} within {tolerance:e}"
        );
    }
}
