//! Whole training steps of the examples' models, and of DCCRN.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use burn::backend::Autodiff;
use burn::module::AutodiffModule;
use burn::optim::{AdamConfig, GradientsParams, Optimizer};
use burn::prelude::*;
use burn_complex_nn::{FusedAdamConfig, PyTorchWeights};
use serde::{Deserialize, Serialize};

use crate::data::{Pool, Sampled, Samples};
use crate::memory::{Gauge, Usage};
use crate::models::{Loss, Model, Signals, Trial};
use crate::timing::{sync, time_calls};

/// A timed run makes fewer calls than were asked for, if they would take longer than this.
const LONGEST_RUN: Duration = Duration::from_millis(500);
pub const RATE: f64 = 1e-4;
/// By this step, the optimiser's state and every cache exist.
const SETTLED_STEP: usize = 10;

#[derive(Deserialize)]
pub struct Workload {
    /// The most in each timed run.
    calls: usize,
    #[serde(flatten)]
    pub model: Model,
    pub shape: [usize; 2],
    pub weights: PathBuf,
    /// The length of an untimed run, which shows whether memory grows.
    pub steps: Option<usize>,
}

#[derive(Serialize)]
pub struct Answer {
    /// With `FusedAdam`.
    microseconds: f64,
    /// With Burn's own Adam.
    stock_microseconds: f64,
    /// Until the end of the first step, which compiles the kernels.
    first_seconds: f64,
    /// Of the first output, before any step.
    samples: Samples,
    /// The largest readings during a step.
    peak_memory: Option<Usage>,
    /// The readings after two steps of the untimed run, by the step's number.
    memory_after: Vec<(usize, Usage)>,
}

/// Steps as a loop of one's own takes them.
pub struct ByHand<'a, B: Backend>(pub &'a Workload, pub &'a mut Pool<B>, pub Option<Gauge>);

impl<B: Backend> Trial<B> for ByHand<'_, B> {
    type Answer = Result<Answer>;

    fn run<M: AutodiffModule<Autodiff<B>>>(
        self,
        model: M,
        forward: impl Fn(&M, Signals<B>) -> Signals<B>,
        loss: Loss<B>,
    ) -> Result<Answer> {
        self.0.train(model, self.1, self.2, forward, loss)
    }
}

impl Workload {
    /// A step is the forward pass, the backward pass and Adam.
    fn train<B: Backend, M: AutodiffModule<Autodiff<B>>>(
        &self,
        mut model: M,
        pool: &mut Pool<B>,
        gauge: Option<Gauge>,
        forward: impl Fn(&M, Signals<B>) -> Signals<B>,
        loss: Loss<B>,
    ) -> Result<Answer> {
        let weights = PyTorchWeights::open(&self.weights)?;
        weights.load_into(&mut model)?;
        let [input, target] =
            [0, 1].map(|stream| Tensor::from_inner(pool.real(stream, &self.shape)));
        let gradients = |model: &M, after_forward: &mut dyn FnMut()| {
            let loss = loss(forward(model, input.clone()), target.clone());
            after_forward();
            GradientsParams::from_grads(loss.backward(), model)
        };
        let (mut fused, mut model) = (FusedAdamConfig::new().init(), Some(model));
        let mut step_with = |after_forward: &mut dyn FnMut()| {
            model = model.take().map(|model| {
                let grads = gradients(&model, after_forward);
                fused.step(RATE, model, grads)
            });
        };
        let mut step = || step_with(&mut || ());

        let first_seconds = time_once::<B>(&mut step).as_secs_f64();
        let memory_after = (gauge.zip(self.steps))
            .map_or_else(Vec::new, |(gauge, steps)| memory_after::<B>(gauge, steps, &mut step));
        let microseconds = self.time::<B>(step);
        let peak_memory = gauge.map(|gauge| peak_memory::<B>(gauge, step_with));

        let mut stock = AdamConfig::new().init().load_record(fused.to_record());
        let stock_microseconds = self.time::<B>(|| {
            model = model.take().map(|model| {
                let grads = gradients(&model, &mut || ());
                stock.step(RATE, model, grads)
            });
        });

        // A copy of the untrained model would have counted as memory.
        let mut model = model.expect("each step puts the model back");
        weights.load_into(&mut model)?;
        let samples = forward(&model, input).inner().samples();
        Ok(Answer {
            microseconds,
            stock_microseconds,
            first_seconds,
            samples,
            peak_memory,
            memory_after,
        })
    }

    pub fn time<B: Backend>(&self, mut step: impl FnMut()) -> f64 {
        // This step compiles the kernels that read the optimiser's state.
        time_once::<B>(&mut step);
        let affordable = LONGEST_RUN.div_duration_f64(time_once::<B>(&mut step)) as usize;
        time_calls(affordable.clamp(1, self.calls), || (), |()| step(), sync::<B>)
    }
}

pub fn time_once<B: Backend>(step: impl FnOnce()) -> Duration {
    let start = Instant::now();
    step();
    sync::<B>();
    start.elapsed()
}

/// Goes on from the second step to the last, and reads the gauge once settled and at the end.
pub fn memory_after<B: Backend>(
    gauge: Gauge,
    last: usize,
    mut step: impl FnMut(),
) -> Vec<(usize, Usage)> {
    let mut readings = Vec::new();
    for number in 2..=last {
        step();
        if number == SETTLED_STEP || number == last {
            sync::<B>();
            readings.push((number, gauge.read()));
        }
    }
    readings
}

/// Watches two steps. One stops after its forward pass, so that the moment at which every
/// activation is alive cannot be missed.
pub fn peak_memory<B: Backend>(gauge: Gauge, mut step_with: impl FnMut(&mut dyn FnMut())) -> Usage {
    let mut after_forward = gauge.read();
    let watched = gauge.watch(|| {
        step_with(&mut || ());
        step_with(&mut || {
            sync::<B>();
            after_forward = gauge.read();
        });
        sync::<B>();
    });
    watched.max(after_forward)
}
