use burn::nn::loss::Reduction;
use burn::prelude::*;
use burn_complex::prelude::*;

use super::{expect_comparable, reduce};

/// `|prediction − target|²`.
///
/// ```
/// # use burn::{backend::Flex, nn::loss::Reduction, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::loss::ComplexMseLoss;
/// let z = Tensor::<Flex, 1, Complex>::full_complex([2], c64(3.0, 4.0), &Default::default());
/// let loss = ComplexMseLoss::new().forward(z.zeros_like(), z, Reduction::Mean);
/// assert_eq!(loss.into_scalar(), 25.0);
/// ```
#[derive(Module, Clone, Debug, Default)]
pub struct ComplexMseLoss;

impl ComplexMseLoss {
    /// The loss.
    pub fn new() -> Self {
        Self
    }

    /// The loss of all elements.
    pub fn forward<B: Backend, const D: usize, L: Layout<B>>(
        &self,
        prediction: Tensor<B, D, Complex<L>>,
        target: Tensor<B, D, Complex<L>>,
        reduction: Reduction,
    ) -> Tensor<B, 1> {
        reduce(self.forward_no_reduction(prediction, target), reduction)
    }

    /// The loss of each element.
    pub fn forward_no_reduction<B: Backend, const D: usize, L: Layout<B>>(
        &self,
        prediction: Tensor<B, D, Complex<L>>,
        target: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D> {
        expect_comparable("ComplexMseLoss", &prediction.dims(), &target.dims());
        (prediction - target).magnitude_squared()
    }
}

/// `|prediction − target|`, whose gradient is zero where they are equal.
///
/// ```
/// # use burn::{backend::Flex, nn::loss::Reduction, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::loss::ComplexL1Loss;
/// let z = Tensor::<Flex, 1, Complex>::full_complex([2], c64(3.0, 4.0), &Default::default());
/// let loss = ComplexL1Loss::new().forward(z.zeros_like(), z, Reduction::Mean);
/// assert_eq!(loss.into_scalar(), 5.0);
/// ```
#[derive(Module, Clone, Debug, Default)]
pub struct ComplexL1Loss;

impl ComplexL1Loss {
    /// The loss.
    pub fn new() -> Self {
        Self
    }

    /// The loss of all elements.
    pub fn forward<B: Backend, const D: usize, L: Layout<B>>(
        &self,
        prediction: Tensor<B, D, Complex<L>>,
        target: Tensor<B, D, Complex<L>>,
        reduction: Reduction,
    ) -> Tensor<B, 1> {
        reduce(self.forward_no_reduction(prediction, target), reduction)
    }

    /// The loss of each element.
    pub fn forward_no_reduction<B: Backend, const D: usize, L: Layout<B>>(
        &self,
        prediction: Tensor<B, D, Complex<L>>,
        target: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D> {
        expect_comparable("ComplexL1Loss", &prediction.dims(), &target.dims());
        (prediction - target).magnitude()
    }
}
