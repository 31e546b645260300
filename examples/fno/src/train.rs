//! Training with Burn's `Learner`.

use std::path::Path;

use anyhow::Result;
use burn::data::dataloader::DataLoaderBuilder;
use burn::data::dataloader::batcher::Batcher;
use burn::data::dataset::InMemDataset;
use burn::lr_scheduler::cosine::CosineAnnealingLrSchedulerConfig;
use burn::nn::loss::Reduction;
use burn::prelude::*;
use burn::train::metric::LossMetric;
use burn::train::{
    InferenceStep, Learner, RegressionOutput, SupervisedTraining, TrainOutput, TrainStep,
};
use burn_complex_fft::{AutodiffFftBackend, FftBackend};
use burn_complex_nn::FusedAdamConfig;
use burn_complex_nn::loss::RelativeL2Loss;

use crate::model::{Fno, FnoConfig};
use crate::progress::Progress;

const SEED: u64 = 1;
const BATCH: usize = 8;
const PEAK_RATE: f64 = 0.01;

/// A field at time 0, and at time 1.
pub type Pair = [Vec<f32>; 2];
/// The same as `[batch, points]`.
pub type Batch<B> = [Tensor<B, 2>; 2];

#[derive(Clone)]
pub struct Stack;

impl<B: Backend> Batcher<B, Pair, Batch<B>> for Stack {
    fn batch(&self, pairs: Vec<Pair>, device: &B::Device) -> Batch<B> {
        [0, 1].map(|time| {
            let values = pairs.iter().flat_map(|pair| pair[time].iter().copied()).collect();
            Tensor::from_data(TensorData::new(values, [pairs.len(), pairs[0][time].len()]), device)
        })
    }
}

impl<B: FftBackend> InferenceStep for Fno<B> {
    type Input = Batch<B>;
    type Output = RegressionOutput<B>;

    fn step(&self, [start, end]: Batch<B>) -> RegressionOutput<B> {
        let prediction = self.forward(start);
        let loss = RelativeL2Loss::new().forward(prediction.clone(), end.clone(), Reduction::Mean);
        RegressionOutput::new(loss, prediction, end)
    }
}

impl<B: AutodiffFftBackend> TrainStep for Fno<B> {
    type Input = Batch<B>;
    type Output = RegressionOutput<B>;

    fn step(&self, batch: Batch<B>) -> TrainOutput<RegressionOutput<B>> {
        let output = InferenceStep::step(self, batch);
        TrainOutput::new(self, output.loss.backward(), output)
    }
}

/// The validation pairs are only reported on. The `Learner` keeps its logs in `logs`.
pub fn train<B: AutodiffFftBackend>(
    training: Vec<Pair>,
    validation: Vec<Pair>,
    epochs: usize,
    logs: &Path,
    device: &B::Device,
) -> Result<Fno<B::InnerBackend>> {
    B::seed(device, SEED);
    let steps = epochs * training.len().div_ceil(BATCH);
    let rates = CosineAnnealingLrSchedulerConfig::new(PEAK_RATE, steps)
        .init()
        .map_err(anyhow::Error::msg)?;
    let model = FnoConfig::new().init::<B>(device);
    println!(
        "Training {} parameters on {} for {epochs} epochs",
        model.num_params(),
        B::name(device)
    );

    let training = DataLoaderBuilder::new(Stack)
        .batch_size(BATCH)
        .shuffle(SEED)
        .build(InMemDataset::new(training));
    let validation = DataLoaderBuilder::new(Stack)
        .batch_size(validation.len())
        .build(InMemDataset::new(validation));
    let result = SupervisedTraining::new(logs, training, validation)
        .metric_valid_numeric(LossMetric::new())
        .renderer(Progress::new(epochs))
        .with_application_logger(None)
        .num_epochs(epochs)
        .launch(Learner::new(model, FusedAdamConfig::new().init(), rates));
    Ok(result.model)
}
