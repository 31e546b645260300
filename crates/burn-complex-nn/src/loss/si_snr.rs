use core::f64::consts::LN_10;

use burn::nn::loss::Reduction;
use burn::prelude::*;
use burn_complex::ops::fused::{Arithmetic, Value};

use super::{expect_comparable, of_each_sample, reduce};

/// Minus the scale-invariant signal-to-noise ratio, in decibels, of signals with their means removed.
///
/// 1e-8 is added to each energy, so silence gives a finite loss, and signals whose squares sum to
/// nearly that little should be scaled up first.
///
/// ```
/// # use burn::{backend::Flex, nn::loss::Reduction, prelude::*};
/// # use burn_complex_nn::loss::SiSnrLoss;
/// let target = Tensor::<Flex, 2>::from([[1.0, 1.0, -1.0, -1.0]]);
/// let estimate = (target.clone() + Tensor::from([[0.1, -0.1, 0.1, -0.1]])) * 3.0;
/// let loss = SiSnrLoss::new().forward(estimate, target, Reduction::Mean);
/// assert!((loss.into_scalar() + 20.0).abs() < 1e-3);
/// ```
#[derive(Module, Clone, Debug, Default)]
pub struct SiSnrLoss;

impl SiSnrLoss {
    /// The loss.
    pub fn new() -> Self {
        Self
    }

    /// The loss of `[batch, samples]`.
    pub fn forward<B: Backend>(
        &self,
        estimate: Tensor<B, 2>,
        target: Tensor<B, 2>,
        reduction: Reduction,
    ) -> Tensor<B, 1> {
        reduce(self.forward_no_reduction(estimate, target), reduction)
    }

    /// The loss of each signal: `[batch]`.
    pub fn forward_no_reduction<B: Backend>(
        &self,
        estimate: Tensor<B, 2>,
        target: Tensor<B, 2>,
    ) -> Tensor<B, 1> {
        expect_comparable("SiSnrLoss", &estimate, &target);
        of_each_sample("SiSnrLoss", [estimate, target], |signals| {
            let [estimate, target] = signals.map(|signal| signal - signal.mean());
            let projection = target * ((estimate * target).sum() / energy(target));
            (energy(estimate - projection).log() - energy(projection).log()).times(10.0 / LN_10)
        })
    }
}

fn energy(signal: Value<'_>) -> Value<'_> {
    const EPSILON: f64 = 1e-8;
    signal.square().sum().plus(EPSILON)
}
