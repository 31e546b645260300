//! Losses. As in Burn, each has `forward`, which reduces to one value, and `forward_no_reduction`.
//! [`Reduction::Auto`] is the mean.

mod elementwise;
mod relative_l2;
mod si_snr;
#[cfg(feature = "fft")]
mod stft;

use burn::nn::loss::Reduction;
use burn::prelude::*;
use burn::tensor::BasicOps;
use burn_complex::contract::expect_same_device;

pub use elementwise::{ComplexL1Loss, ComplexMseLoss};
pub use relative_l2::RelativeL2Loss;
pub use si_snr::SiSnrLoss;
#[cfg(feature = "fft")]
pub use stft::{MultiResolutionStftLoss, MultiResolutionStftLossConfig};

use crate::sums::total;

/// `losses` must be at least f32.
fn reduce<B: Backend, const D: usize>(losses: Tensor<B, D>, reduction: Reduction) -> Tensor<B, 1> {
    let count = match reduction {
        Reduction::Mean | Reduction::Auto => losses.shape().num_elements(),
        Reduction::Sum => return total(losses),
        Reduction::BatchMean => losses.dims()[0],
    };
    total(losses) / count as f64
}

/// Broadcasting would hide a mistake, so the shapes must be equal.
fn expect_comparable<B: Backend, const D: usize, K: BasicOps<B>>(
    loss: &str,
    prediction: &Tensor<B, D, K>,
    target: &Tensor<B, D, K>,
) {
    expect_same_device(loss, [prediction.device(), target.device()]);
    let (prediction, target) = (prediction.dims(), target.dims());
    assert!(
        prediction == target,
        "{loss}: the prediction is {prediction:?} and the target is {target:?}; reshape or crop one"
    );
    assert!(!target.contains(&0), "{loss}: the tensors are {target:?}; skip empty batches");
}

/// The root of a sum of squares, with a gradient of zero where it is zero.
fn norm_from_energy<B: Backend, const D: usize>(energy: Tensor<B, D>) -> Tensor<B, D> {
    let is_zero = energy.clone().equal_elem(0.0);
    energy.mask_fill(is_zero.clone(), 1.0).sqrt().mask_fill(is_zero, 0.0)
}
