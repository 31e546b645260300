use burn::prelude::*;
use burn_complex::prelude::*;

use crate::precision::in_working_dtype;

/// Burn's own turns a NaN into zero on some backends.
pub(super) fn relu<B: Backend, const D: usize>(values: Tensor<B, D>) -> Tensor<B, D> {
    values.clone().mask_fill(values.lower_equal_elem(0.0), 0.0)
}

/// Applies a real function, or a real module's `forward`, to each part.
///
/// ```
/// # use burn::{backend::Flex, prelude::*, tensor::activation::sigmoid};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::activation::per_part;
/// let z = Tensor::<Flex, 1, Complex>::zeros([1], &Default::default());
/// assert_eq!(per_part(z, sigmoid).into_scalar().0, c64(0.5, 0.5));
/// ```
pub fn per_part<B: Backend, const D: usize, L: Layout<B>>(
    input: Tensor<B, D, Complex<L>>,
    function: impl Fn(Tensor<B, D>) -> Tensor<B, D>,
) -> Tensor<B, D, Complex<L>> {
    let (re, im) = input.into_parts();
    Tensor::from_parts(function(re), function(im))
}

/// CReLU: `relu(re) + i·relu(im)`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::activation::crelu;
/// let z = Tensor::<Flex, 1, Complex>::full_complex([1], c64(-1.0, 2.0), &Default::default());
/// assert_eq!(crelu(z).into_scalar().0, c64(0.0, 2.0));
/// ```
pub fn crelu<B: Backend, const D: usize, L: Layout<B>>(
    input: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    if input.dims().contains(&0) { input } else { per_part(input, relu) }
}

/// zReLU: `z` if its angle is from 0 to π/2, both included, and otherwise zero.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::activation::zrelu;
/// let values = [c32(1.0, 2.0), c32(-1.0, 2.0)];
/// let z = Tensor::<Flex, 1, Complex>::from_complex(&values, [2], &Default::default());
/// assert_eq!(zrelu(z).to_complex_vec::<f32>(), [c32(1.0, 2.0), c32(0.0, 0.0)]);
/// ```
pub fn zrelu<B: Backend, const D: usize, L: Layout<B>>(
    input: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    if input.dims().contains(&0) {
        return input;
    }
    let (re, im) = input.clone().detach().into_parts();
    let is_number = (re.clone().abs() + im.clone().abs()).greater_equal_elem(0.0);
    input.mask_fill(re.lower_elem(0.0).bool_or(im.lower_elem(0.0)).bool_and(is_number), 0.0)
}

/// The cardioid, `(1 + cos ∠z)·z / 2`: it keeps the phase, and is ReLU on the real axis.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::activation::cardioid;
/// let z = Tensor::<Flex, 1, Complex>::full_complex([1], c64(0.0, 2.0), &Default::default());
/// assert_eq!(cardioid(z).into_scalar().0, c64(0.0, 1.0));
/// ```
pub fn cardioid<B: Backend, const D: usize, L: Layout<B>>(
    input: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    in_working_dtype(input, |z| {
        let gain = (z.clone().sign() + 1.0) * 0.5;
        z.mul_real(gain.real())
    })
}
