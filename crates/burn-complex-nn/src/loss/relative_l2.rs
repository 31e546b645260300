use burn::nn::loss::Reduction;
use burn::prelude::*;
use burn_complex::ops::fused::{Arithmetic, Value, Z};

use super::{expect_comparable, of_each_sample, reduce};

const EPSILON: f64 = 1e-8;

/// `‖prediction − target‖ / (‖target‖ + ε)` for each sample of a batch, over all its other axes. As in
/// neuraloperator, ε is 1e-8. For complex fields, pass `z.into_pairs()`.
///
/// ```
/// # use burn::{backend::Flex, nn::loss::Reduction, prelude::*};
/// # use burn_complex_nn::loss::RelativeL2Loss;
/// let target = Tensor::<Flex, 2>::from([[3.0, 4.0]]);
/// let loss = RelativeL2Loss::new().forward(Tensor::from([[3.0, 3.0]]), target, Reduction::Mean);
/// assert!((loss.into_scalar() - 0.2).abs() < 1e-6);
/// ```
#[derive(Module, Clone, Debug, Default)]
pub struct RelativeL2Loss;

impl RelativeL2Loss {
    /// The loss.
    pub fn new() -> Self {
        Self
    }

    /// The loss of `[batch, ..]`.
    pub fn forward<B: Backend, const D: usize>(
        &self,
        prediction: Tensor<B, D>,
        target: Tensor<B, D>,
        reduction: Reduction,
    ) -> Tensor<B, 1> {
        reduce(self.forward_no_reduction(prediction, target), reduction)
    }

    /// The loss of each sample: `[batch]`.
    pub fn forward_no_reduction<B: Backend, const D: usize>(
        &self,
        prediction: Tensor<B, D>,
        target: Tensor<B, D>,
    ) -> Tensor<B, 1> {
        let dims = prediction.dims();
        expect_comparable("RelativeL2Loss", &prediction, &target);
        assert!(
            D > 1,
            "RelativeL2Loss: the tensors are {dims:?}; add a batch axis with `unsqueeze`"
        );
        of_each_sample("RelativeL2Loss", [prediction, target], relative_error)
    }
}

pub(super) fn relative_error([prediction, target]: [Value<'_>; 2]) -> Value<'_> {
    let [error, size] = [prediction - target, target].map(|values| Z::from_real(values).norm(1.0));
    error / size.plus(EPSILON)
}
