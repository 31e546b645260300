//! The models whose training steps are timed.

use burn::backend::Autodiff;
use burn::module::AutodiffModule;
use burn::nn::loss::Reduction;
use burn::prelude::*;
use burn_complex_fft::FftBackend;
use burn_complex_nn::loss::{RelativeL2Loss, SiSnrLoss};
use denoise::dccrn::DccrnConfig;
use denoise::framing::Framing;
use fno::model::FnoConfig;
use serde::Deserialize;

use crate::dccrn::Dccrn;

pub type Signals<B> = Tensor<Autodiff<B>, 2>;
/// From the output and the target.
pub type Loss<B> = fn(Signals<B>, Signals<B>) -> Tensor<Autodiff<B>, 1>;

#[derive(Clone, Copy, Deserialize)]
#[serde(tag = "model", rename_all = "lowercase")]
pub enum Model {
    Fno { width: usize },
    Denoiser { width: usize },
    Dccrn,
}

/// Something to measure on any of them.
pub trait Trial<B: Backend> {
    type Answer;

    fn run<M: AutodiffModule<Autodiff<B>> + 'static>(
        self,
        model: M,
        forward: impl Fn(&M, Signals<B>) -> Signals<B> + Clone + Send + 'static,
        loss: Loss<B>,
    ) -> Self::Answer;
}

impl Model {
    pub fn undergo<B: FftBackend, T: Trial<B>>(self, trial: T) -> T::Answer {
        let device = Default::default();
        let si_snr = |output, target| SiSnrLoss::new().forward(output, target, Reduction::Mean);
        match self {
            Self::Fno { width } => trial.run(
                FnoConfig::new().with_width(width).init(&device),
                |model, input| model.forward(input),
                |output, target| RelativeL2Loss::new().forward(output, target, Reduction::Mean),
            ),
            Self::Denoiser { width } => {
                let framing = Framing { sample_rate: 8000 };
                let window = framing.window(&device);
                trial.run(
                    DccrnConfig::new(framing.sample_rate, width).init(&device),
                    move |model, input| {
                        framing.filter(input, &window, |noisy| model.forward(noisy))
                    },
                    si_snr,
                )
            }
            Self::Dccrn => {
                let window = Dccrn::window(&device);
                trial.run(
                    Dccrn::new(&device),
                    move |model, input| model.forward(input, &window),
                    si_snr,
                )
            }
        }
    }
}
