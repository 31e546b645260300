use alloc::vec::Vec;

use burn::prelude::*;
use burn_complex::ops::fused::{Arithmetic, Comparison, Value, Z};
use burn_complex::prelude::*;

use crate::formula::Layer;

/// ReLU that propagates NaN, with a zero gradient at zero.
pub(super) fn relu(x: Value<'_>) -> Value<'_> {
    x.fill(&x.compare_value(Comparison::AtMost, 0.0), 0.0)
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
    Layer::pointwise("crelu", &input.dims(), Vec::new()).apply(input, |_, z, _| z.map(relu))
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
    Layer::pointwise("zrelu", &input.dims(), Vec::new()).apply(input, |_, z, _| {
        // False if either part is NaN, so that a NaN is never zeroed.
        let has_size = (z.re.abs() + z.im.abs()).above(0.0);
        let least = z.re.replace(&z.im.below(0.0), z.im);
        let is_cut = least.constant(0.0).replace(&has_size, least).below(0.0);
        z.map(|part| part.fill(&is_cut, 0.0))
    })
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
    Layer::pointwise("cardioid", &input.dims(), Vec::new())
        .apply(input, |_, z, _| z.scale(z.direction_and_magnitude().0.re.plus(1.0).times(0.5)))
}

/// The complex logistic function, `1 / (1 + exp(−z))`, as `torch.sigmoid`. It and its gradient stay finite however
/// large the real part is. It has poles at the odd multiples of `πi`; `per_part` gives a bounded gate.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::activation::sigmoid;
/// let z = Tensor::<Flex, 1, Complex>::from_complex(&[c32(-200.0, 1.0), c32(0.0, 0.0)], [2], &Default::default());
/// assert_eq!(sigmoid(z).to_complex_vec::<f32>(), [c32(0.0, 0.0), c32(0.5, 0.0)]);
/// ```
pub fn sigmoid<B: Backend, const D: usize, L: Layout<B>>(
    input: Tensor<B, D, Complex<L>>,
) -> Tensor<B, D, Complex<L>> {
    Layer::pointwise("sigmoid", &input.dims(), Vec::new()).apply(input, |_, z, _| {
        let is_positive = z.re.above(0.0);
        let decay = z.replace(&is_positive, -z).exp();
        let one = Z::from_real(z.re.constant(1.0));
        decay.replace(&is_positive, one).divide(decay.plus(1.0))
    })
}
