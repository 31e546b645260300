//! Layers, and whole training steps of the examples' models.

use std::path::{Path, PathBuf};

use anyhow::Result;
use burn::backend::Autodiff;
use burn::module::AutodiffModule;
use burn::nn::conv::Conv1dConfig;
use burn::nn::loss::Reduction;
use burn::optim::{AdamConfig, GradientsParams, Optimizer};
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_fft::FftBackend;
use burn_complex_nn::loss::{RelativeL2Loss, SiSnrLoss};
use burn_complex_nn::{ComplexConv1dConfig, PyTorchWeights};
use denoise::dccrn::DccrnConfig;
use denoise::framing::Framing;
use fno::model::FnoConfig;
use serde::{Deserialize, Serialize};

use crate::data::{Pool, Sampled};
use crate::timing::{Measurement, measure, sync, time};

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Workload {
    Matmul { shape: [usize; 2] },
    Conv1d { shape: [usize; 3], kernel_size: usize, weights: PathBuf },
    Fno { shape: [usize; 2], width: usize, weights: PathBuf },
    Denoiser { shape: [usize; 2], width: usize, sample_rate: u32, weights: PathBuf },
}

#[derive(Serialize)]
pub struct Answer {
    ours: Measurement,
    /// For a layer, the microseconds of the real ops that it calls, run alone.
    real_ops: Option<f64>,
}

fn loaded<B: Backend, M: Module<B>>(mut module: M, weights: &Path) -> Result<M> {
    PyTorchWeights::open(weights)?.load_into(&mut module)?;
    Ok(module)
}

impl Workload {
    pub fn measure<B: FftBackend>(&self, pool: &mut Pool<B>) -> Result<Answer> {
        let device = Default::default();
        Ok(match *self {
            Self::Matmul { shape } => {
                let [a, b] = [0, 1].map(|operand| pool.complex::<2, Split>(operand, &shape));
                let real = || a.clone().real().matmul(b.clone().real());
                let ours = measure::<B, _>(|| a.clone().matmul(b.clone()));
                Answer { ours, real_ops: Some(4.0 * time(real, sync::<B>)) }
            }
            Self::Conv1d { shape: shape @ [batch, channels, length], kernel_size, ref weights } => {
                let layer = ComplexConv1dConfig::new(channels, channels, kernel_size);
                let layer = loaded(layer.init::<Autodiff<B>>(&device), weights)?;
                let z = pool.complex::<3, Split>(0, &shape);
                let ours = measure::<B, _>(|| {
                    let z = Tensor::<Autodiff<B>, 3, Complex>::from_inner(z.clone()).require_grad();
                    let grads = layer.forward(z.clone()).magnitude_squared().sum().backward();
                    (z.grad(&grads).expect("the input is tracked"), grads)
                });
                let real = Conv1dConfig::new(2 * channels, 2 * channels, kernel_size)
                    .init::<Autodiff<B>>(&device);
                let x = pool.real::<3>(0, &[batch, 2 * channels, length]);
                let real = || real.forward(Tensor::from_inner(x.clone()).require_grad()).backward();
                Answer { ours, real_ops: Some(time(real, sync::<B>)) }
            }
            Self::Fno { shape, width, ref weights } => {
                let model = loaded(FnoConfig::new().with_width(width).init(&device), weights)?;
                let loss =
                    |output, target| RelativeL2Loss::new().forward(output, target, Reduction::Mean);
                step(model, pool, shape, |model, input| model.forward(input), loss)
            }
            Self::Denoiser { shape, width, sample_rate, ref weights } => {
                let model = loaded(DccrnConfig::new(sample_rate, width).init(&device), weights)?;
                let framing = Framing { sample_rate };
                let window = framing.window(&device);
                let loss =
                    |output, target| SiSnrLoss::new().forward(output, target, Reduction::Mean);
                step(
                    model,
                    pool,
                    shape,
                    |model, input| framing.filter(input, &window, |noisy| model.forward(noisy)),
                    loss,
                )
            }
        })
    }
}

type Signals<B> = Tensor<Autodiff<B>, 2>;

/// Forward, backward and Adam. The samples are of the first output, before any step.
fn step<B: Backend, M: AutodiffModule<Autodiff<B>>>(
    model: M,
    pool: &mut Pool<B>,
    shape: [usize; 2],
    forward: impl Fn(&M, Signals<B>) -> Signals<B>,
    loss: impl Fn(Signals<B>, Signals<B>) -> Tensor<Autodiff<B>, 1>,
) -> Answer {
    let [input, target] = [0, 1].map(|stream| Tensor::from_inner(pool.real(stream, &shape)));
    let samples = forward(&model, input.clone()).inner().samples();
    let (mut optimizer, mut model) = (AdamConfig::new().init(), Some(model));
    let train = || {
        model = model.take().map(|model| {
            let grads = loss(forward(&model, input.clone()), target.clone()).backward();
            let grads = GradientsParams::from_grads(grads, &model);
            optimizer.step(1e-4, model, grads)
        });
    };
    Answer { ours: Measurement { microseconds: time(train, sync::<B>), samples }, real_ops: None }
}
