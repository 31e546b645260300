//! Trains a linear recurrent unit to repeat a few symbols after a thousand others.

mod plot;
mod task;

use std::f64::consts::PI;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use backend_choice::{BackendName, on_backend};
use burn::backend::Autodiff;
use burn::module::AutodiffModule;
use burn::nn::loss::CrossEntropyLossConfig;
use burn::nn::{Linear, LinearConfig};
use burn::optim::{GradientsParams, Optimizer};
use burn::prelude::*;
use burn_complex_nn::{FusedAdamConfig, Lru, LruConfig};
use clap::Parser;

use task::{Batch, SHOWN, SYMBOLS, TOKENS, Task};

const WIDTH: usize = 24;
const STATES: usize = 32;
const BATCH: usize = 16;
const PEAK_RATE: f64 = 0.01;
/// How often the model is scored, and on how many batches at the end.
const READINGS: usize = 20;
const TEST_BATCHES: usize = 32;

/// Shows a model four symbols and then many distractors, and trains it to name the four in order.
#[derive(Parser)]
struct Arguments {
    /// Where the plot is written
    #[arg(long, value_name = "DIR", default_value = "recall-out")]
    out: PathBuf,
    #[arg(long, value_enum, default_value = "flex")]
    backend: BackendName,
    /// The distractors between the last symbol and the answer
    #[arg(long, default_value = "1000")]
    delay: NonZeroUsize,
    /// Training steps
    #[arg(long, default_value = "4000")]
    steps: NonZeroUsize,
}

#[derive(Module, Debug)]
struct Model<B: Backend> {
    embedding: Linear<B>,
    memory: Lru<B>,
    head: Linear<B>,
}

impl<B: Backend> Model<B> {
    fn new(delay: usize, device: &B::Device) -> Self {
        // States start out able to last the delay, and turning fast enough to tell neighbours apart.
        let [r_min, r_max] = [1.0, 0.1].map(|decay| (-decay / delay as f64).exp());
        Self {
            embedding: LinearConfig::new(TOKENS, WIDTH).with_bias(false).init(device),
            memory: LruConfig::new(WIDTH, STATES)
                .with_r_min(r_min)
                .with_r_max(r_max)
                .with_max_phase(PI)
                .init(device),
            head: LinearConfig::new(WIDTH, SHOWN * SYMBOLS).init(device),
        }
    }

    /// Scores of `[batch·SHOWN, SYMBOLS]`, from the last step alone.
    fn forward(&self, tokens: Tensor<B, 3>) -> Tensor<B, 2> {
        let (outputs, _) = self.memory.forward(self.embedding.forward(tokens), None);
        self.head
            .forward(outputs.slice_dim(1, -1..).squeeze_dim::<2>(1))
            .reshape([-1, SYMBOLS as i32])
    }

    /// The share of symbols that it names rightly.
    fn accuracy(&self, task: &mut Task, batches: usize, device: &B::Device) -> f64 {
        let shares = (0..batches).map(|_| {
            let Batch { tokens, answers } = task.batch::<B>(BATCH, device);
            self.forward(tokens)
                .argmax(1)
                .squeeze_dim(1)
                .equal(answers)
                .float()
                .mean()
                .into_scalar()
                .elem::<f64>()
        });
        shares.sum::<f64>() / batches as f64
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    on_backend!(arguments.backend, run(&arguments))
}

fn run<B: Backend>(arguments: &Arguments) -> Result<()> {
    let (device, out) = (B::Device::default(), &arguments.out);
    let (delay, steps) = (arguments.delay.get(), arguments.steps.get());
    std::fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
    B::seed(&device, 1);
    let (mut training, mut test) = (Task::new(delay, 1), Task::new(delay, 2));
    let (mut model, mut optimizer) =
        (Model::<Autodiff<B>>::new(delay, &device), FusedAdamConfig::new().init());
    let loss = CrossEntropyLossConfig::new().init(&device);
    println!(
        "Training {} parameters to recall {SHOWN} symbols after {delay} steps",
        model.num_params()
    );

    let mut curve = Vec::new();
    for step in 0..steps {
        if step % steps.div_ceil(READINGS) == 0 {
            curve.push((step, model.valid().accuracy(&mut test, 4, &device)));
            println!("step {step:5}  accuracy {:5.1}%", 100.0 * curve[curve.len() - 1].1);
        }
        let Batch { tokens, answers } = training.batch(BATCH, &device);
        let grads = GradientsParams::from_grads(
            loss.forward(model.forward(tokens), answers).backward(),
            &model,
        );
        let rate = PEAK_RATE * (0.5 + 0.5 * (PI * step as f64 / steps as f64).cos());
        model = optimizer.step(rate, model, grads);
    }

    let (accuracy, chance, plot) = (
        model.valid().accuracy(&mut test, TEST_BATCHES, &device),
        1.0 / SYMBOLS as f64,
        out.join("accuracy.svg"),
    );
    curve.push((steps, accuracy));
    plot::save_curve(&curve, chance, &plot)
        .with_context(|| format!("cannot write {}", plot.display()))?;
    println!("Saved a plot of the accuracy in {}", out.display());
    println!("chance: {:.1}%", 100.0 * chance);
    println!("accuracy: {:.1}%", 100.0 * accuracy);
    Ok(())
}
