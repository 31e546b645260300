use burn::nn::loss::Reduction;
use burn::prelude::*;
use burn_complex::ops::fused::{Arithmetic, Operand};
use burn_complex::prelude::*;
use burn_complex_fft::levels_by_frame;
use burn_complex_fft::prelude::*;

use super::relative_l2::relative_error;
use super::{expect_comparable, of_operands, reduce};
use crate::display::show_settings;
use crate::formula::{Z, real_operand};
use crate::precision::widened;
use crate::shape::expect_positive;
use crate::storage::{stored, stored_real};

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
        let [batch, samples] = estimate.dims();
        expect_comparable(LOSS, &estimate, &target);
        let longest = self.resolutions.iter().map(|[n_fft, ..]| *n_fft).max().unwrap_or(0);
        assert!(
            samples > longest / 2,
            "{LOSS}: {samples} samples are too few for n_fft = {longest}; use longer signals, or \
             shorter resolutions"
        );
        let [estimate, target] = widened([estimate, target]);
        let count = self.resolutions.len() as f64;

        // Each resolution's formula adds to the total so far, since a small batch goes at the pace of launches.
        let add = |total: Option<Tensor<B, 1>>, &[n_fft, hop, win_length]: &[usize; 3]| {
            let window = Window::hann_in_frame(win_length, n_fft, &estimate);
            let options = StftOptions::new(n_fft).hop_length(hop);
            // The gradient needs the estimate's phases, and seldom the target's.
            let spectrum: Tensor<B, 3, Complex<Interleaved>> =
                stft_as(estimate.clone(), &window, options);
            let powers: Tensor<B, 3> = levels_by_frame(target.clone(), &window, options, 2.0);
            let spectra = [stored(spectrum.transpose()), stored_real(powers)].map(Operand::of);
            let total = total.map(|total| real_operand(total, &[batch, 1, 1]));
            Some(of_operands(LOSS, spectra.into_iter().chain(total).collect(), |floats| {
                let (z, floor) = (Z::of(&floats[0]), floats[0][0].scalar(self.floor));
                let levels = [z.dot(z), floats[1][0]].map(|power| power.at_least(floor).sqrt());
                let loss =
                    relative_error(levels) + (levels[0].log() - levels[1].log()).abs().mean();
                let share = loss / floor.scalar(count);
                floats.get(2).map_or(share, |total| total[0] + share)
            }))
        };
        self.resolutions.iter().fold(None, add).expect("`init` refuses an empty list")
    }
}

show_settings!([] MultiResolutionStftLoss, |layer| { resolutions: layer.resolutions, floor: layer.floor });
