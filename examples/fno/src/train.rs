//! The training loop.

use std::f64::consts::PI;
use std::time::Instant;

use burn::module::AutodiffModule;
use burn::nn::loss::Reduction;
use burn::prelude::*;
use burn_complex_fft::{AutodiffFftBackend, FftBackend};
use burn_complex_nn::loss::RelativeL2Loss;
use burn_complex_nn::{FusedAdamConfig, Trainer};
use indicatif::ProgressBar;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use crate::model::{Fno, FnoConfig};

const SEED: u64 = 1;
const BATCH: usize = 8;
const PEAK_RATE: f64 = 0.01;
/// How many times the validation error is printed.
const REPORTS: usize = 10;

/// A field at time 0, and at time 1.
pub type Pair = [Vec<f32>; 2];
/// The same as `[batch, points]`.
pub type Batch<B> = [Tensor<B, 2>; 2];

pub fn stack<B: Backend>(pairs: &[Pair], device: &B::Device) -> Batch<B> {
    [0, 1].map(|time| {
        let values = pairs.iter().flat_map(|pair| pair[time].iter().copied()).collect();
        Tensor::from_data(TensorData::new(values, [pairs.len(), pairs[0][time].len()]), device)
    })
}

/// The mean relative L2 error.
pub fn error<B: FftBackend>(model: &Fno<B>, [start, end]: Batch<B>) -> Tensor<B, 1> {
    RelativeL2Loss::new().forward(model.forward(start), end, Reduction::Mean)
}

/// The validation pairs are only reported on.
pub fn train<B: AutodiffFftBackend>(
    mut training: Vec<Pair>,
    validation: &[Pair],
    epochs: usize,
    device: &B::Device,
) -> Fno<B::InnerBackend> {
    B::seed(device, SEED);
    let model = FnoConfig::new().init::<B>(device);
    println!(
        "Training {} parameters on {} for {epochs} epochs",
        model.num_params(),
        B::name(device)
    );
    let mut trainer = Trainer::new(model, FusedAdamConfig::new().init(), error);

    let (per_epoch, mut rng) = (training.len().div_ceil(BATCH), StdRng::seed_from_u64(SEED));
    let (bar, start) = (ProgressBar::new(epochs as u64), Instant::now());
    for epoch in bar.wrap_iter(1..=epochs) {
        training.shuffle(&mut rng);
        for (step, pairs) in ((epoch - 1) * per_epoch..).zip(training.chunks(BATCH)) {
            let progress = step as f64 / (epochs * per_epoch) as f64;
            trainer.step(PEAK_RATE * (0.5 + 0.5 * (PI * progress).cos()), stack(pairs, device));
        }
        if epoch.is_multiple_of(epochs.div_ceil(REPORTS)) {
            let error = error(&trainer.model().valid(), stack(validation, device))
                .into_scalar()
                .elem::<f64>();
            let seconds = start.elapsed().as_secs_f64();
            bar.suspend(|| {
                println!("epoch {epoch:4}  {seconds:5.1} s  validation error {error:.4}")
            });
        }
    }
    bar.finish_and_clear();
    trainer.into_model().valid()
}
