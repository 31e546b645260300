//! A layer and a loss that hold Fourier transforms, with their gradients. Both take real tensors.

use burn::nn::loss::Reduction;
use burn::prelude::*;
use burn_complex_fft::FftBackend;
use burn_complex_nn::loss::MultiResolutionStftLossConfig;
use burn_complex_nn::{SpectralConv2d, SpectralConvConfig};
use serde::Deserialize;

use crate::data::Pool;
use crate::passes::{Answer, Passes, WEIGHT, complex_parameter};

#[derive(Deserialize)]
pub struct Workload {
    /// In each timed run.
    calls: usize,
    shape: Vec<usize>,
    #[serde(flatten)]
    op: Op,
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
enum Op {
    Conv2d { modes: usize },
    StftLoss { resolutions: Vec<[usize; 3]> },
}

impl Workload {
    pub fn measure<B: FftBackend>(&self, pool: &mut Pool<B>) -> Answer {
        let passes = Passes { calls: self.calls, shape: &self.shape, pool };
        match &self.op {
            &Op::Conv2d { modes } => {
                let config = SpectralConvConfig::new([self.shape[1]; 2], vec![modes; 2]);
                let mut conv: SpectralConv2d<_> = config.init(&Default::default());
                conv.weight = complex_parameter(passes.pool, WEIGHT, &conv.weight.dims());
                passes.of_real(&[&conv.weight], |fields| conv.forward(fields))
            }
            Op::StftLoss { resolutions } => {
                let config = MultiResolutionStftLossConfig::new();
                let loss = config.with_resolutions(resolutions.clone()).init();
                let target = Tensor::from_inner(passes.pool.real(2 * WEIGHT, &self.shape));
                passes.of_real(&[], |estimate| {
                    loss.forward(estimate, target.clone(), Reduction::Mean)
                })
            }
        }
    }
}
