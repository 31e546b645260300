//! Whole training steps of the examples' models.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use burn::backend::Autodiff;
use burn::module::AutodiffModule;
use burn::nn::loss::Reduction;
use burn::optim::{AdamConfig, GradientsParams, Optimizer};
use burn::prelude::*;
use burn_complex_fft::FftBackend;
use burn_complex_nn::PyTorchWeights;
use burn_complex_nn::loss::{RelativeL2Loss, SiSnrLoss};
use denoise::dccrn::DccrnConfig;
use denoise::framing::Framing;
use fno::model::FnoConfig;
use serde::{Deserialize, Serialize};

use crate::data::{Pool, Sampled};
use crate::timing::{sync, time_calls};

#[derive(Deserialize)]
pub struct Workload {
    /// In each timed run.
    calls: usize,
    model: Model,
    shape: [usize; 2],
    width: usize,
    weights: PathBuf,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Model {
    Fno,
    Denoiser,
}

#[derive(Serialize)]
pub struct Answer {
    microseconds: f64,
    /// Until the end of the first step, which compiles the kernels.
    first_seconds: f64,
    /// Of the first output, before any step.
    samples: Vec<[f32; 2]>,
}

type Signals<B> = Tensor<Autodiff<B>, 2>;

impl Workload {
    pub fn measure<B: FftBackend>(&self, pool: &mut Pool<B>) -> Result<Answer> {
        let device = Default::default();
        match self.model {
            Model::Fno => self.step(
                FnoConfig::new().with_width(self.width).init(&device),
                pool,
                |model, input| model.forward(input),
                |output, target| RelativeL2Loss::new().forward(output, target, Reduction::Mean),
            ),
            Model::Denoiser => {
                let framing = Framing { sample_rate: 8000 };
                let window = framing.window(&device);
                self.step(
                    DccrnConfig::new(framing.sample_rate, self.width).init(&device),
                    pool,
                    |model, input| framing.filter(input, &window, |noisy| model.forward(noisy)),
                    |output, target| SiSnrLoss::new().forward(output, target, Reduction::Mean),
                )
            }
        }
    }

    /// Forward, backward and Adam.
    fn step<B: Backend, M: AutodiffModule<Autodiff<B>>>(
        &self,
        mut model: M,
        pool: &mut Pool<B>,
        forward: impl Fn(&M, Signals<B>) -> Signals<B>,
        loss: impl Fn(Signals<B>, Signals<B>) -> Tensor<Autodiff<B>, 1>,
    ) -> Result<Answer> {
        PyTorchWeights::open(&self.weights)?.load_into(&mut model)?;
        let [input, target] =
            [0, 1].map(|stream| Tensor::from_inner(pool.real(stream, &self.shape)));
        let untrained = model.clone();
        let (mut optimizer, mut model) = (AdamConfig::new().init(), Some(model));
        let mut train = |()| {
            model = model.take().map(|model| {
                let grads = loss(forward(&model, input.clone()), target.clone()).backward();
                let grads = GradientsParams::from_grads(grads, &model);
                optimizer.step(1e-4, model, grads)
            });
        };
        let start = Instant::now();
        train(());
        sync::<B>();
        let first_seconds = start.elapsed().as_secs_f64();
        let microseconds = time_calls(self.calls, || (), train, sync::<B>);
        Ok(Answer {
            microseconds,
            first_seconds,
            samples: forward(&untrained, input).inner().samples(),
        })
    }
}
