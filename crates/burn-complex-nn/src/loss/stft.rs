use burn::nn::loss::Reduction;
use burn::prelude::*;
use burn_complex::contract::floats::divide_tensor;
use burn_complex::ops::fused::Arithmetic;
use burn_complex_fft::prelude::*;

use super::relative_l2::relative_error;
use super::{expect_comparable, of_each_sample, reduce};
use crate::display::show_settings;
use crate::precision::widened;
use crate::shape::expect_positive;

/// The configuration of a [`MultiResolutionStftLoss`].
#[derive(Config, Debug)]
pub struct MultiResolutionStftLossConfig {
    /// `[n_fft, hop_length, win_length]` of each STFT. The defaults are Parallel WaveGAN's.
    #[config(default = "vec![[1024, 120, 600], [2048, 240, 1200], [512, 50, 240]]")]
    pub resolutions: Vec<[usize; 3]>,
    /// The least power of a bin, which keeps its logarithm finite.
    #[config(default = 1e-7)]
    pub floor: f64,
}

/// The mean, over several STFTs with Hann windows, of the relative L2 error of each signal's
/// magnitudes plus the mean absolute error of their logarithms. Signals are centred by reflection,
/// so they must be longer than half the largest `n_fft`.
///
/// ```
/// # use burn::{backend::Flex, nn::loss::Reduction, prelude::*, tensor::Distribution};
/// # use burn_complex_nn::loss::MultiResolutionStftLossConfig;
/// let target = Tensor::<Flex, 2>::random([2, 4000], Distribution::Normal(0.0, 1.0), &Default::default());
/// let loss = MultiResolutionStftLossConfig::new().init().forward(target.clone() * 2.0, target, Reduction::Mean);
/// assert!((loss.into_scalar() - (1.0 + 2f32.ln())).abs() < 1e-3);
/// ```
#[derive(Module, Clone, Debug)]
#[module(custom_display)]
pub struct MultiResolutionStftLoss {
    resolutions: Vec<[usize; 3]>,
    floor: f64,
}

const LOSS: &str = "MultiResolutionStftLoss";

impl MultiResolutionStftLossConfig {
    /// The loss.
    pub fn init(&self) -> MultiResolutionStftLoss {
        let Self { ref resolutions, floor } = *self;
        expect_positive(LOSS, &[("the number of resolutions", resolutions.len())]);
        for &[n_fft, hop, window] in resolutions {
            expect_positive(LOSS, &[("hop_length", hop), ("win_length", window)]);
            assert!(
                window <= n_fft,
                "{LOSS}: win_length = {window} must be at most n_fft = {n_fft}"
            );
        }
        assert!(floor > 0.0, "{LOSS}: floor must be positive, got {floor}");
        MultiResolutionStftLoss { resolutions: resolutions.clone(), floor }
    }
}

impl MultiResolutionStftLoss {
    /// The loss of `[batch, samples]`.
    pub fn forward<B: FftBackend>(
        &self,
        estimate: Tensor<B, 2>,
        target: Tensor<B, 2>,
        reduction: Reduction,
    ) -> Tensor<B, 1> {
        reduce(self.forward_no_reduction(estimate, target), reduction)
    }

    /// The loss of each signal: `[batch]`.
    pub fn forward_no_reduction<B: FftBackend>(
        &self,
        estimate: Tensor<B, 2>,
        target: Tensor<B, 2>,
    ) -> Tensor<B, 1> {
        let ([_, samples], device) = (estimate.dims(), estimate.device());
        expect_comparable(LOSS, &estimate, &target);
        let longest = self.resolutions.iter().map(|[n_fft, ..]| *n_fft).max().unwrap_or(0);
        assert!(
            samples > longest / 2,
            "{LOSS}: {samples} samples are too few for n_fft = {longest}; use longer signals, or \
             shorter resolutions"
        );
        let signals = widened([estimate, target]);

        let losses = self.resolutions.iter().map(|&[n_fft, hop, win_length]| {
            let window = Window::hann_in_frame(win_length, n_fft, (&device, signals[0].dtype()));
            let options = StftOptions::new(n_fft).hop_length(hop);
            let powers = signals.clone().map(|signal| -> Tensor<B, 3> {
                burn_complex_fft::levels_by_frame(signal, &window, options, 2.0)
            });
            of_each_sample(LOSS, powers, |powers| {
                let levels = powers.map(|power| power.at_least(power.scalar(self.floor)).sqrt());
                relative_error(levels) + (levels[0].log() - levels[1].log()).abs().mean()
            })
        });
        let total = losses.reduce(|sum, loss| sum + loss).expect("`init` refuses an empty list");
        divide_tensor(total, self.resolutions.len() as f64)
    }
}

show_settings!([] MultiResolutionStftLoss, |layer| { resolutions: layer.resolutions, floor: layer.floor });
