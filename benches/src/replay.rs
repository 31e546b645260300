//! Recorded training steps, and two recorded functions.

use std::time::Instant;

use anyhow::{Result, ensure};
use backend_choice::BackendName;
use burn::backend::Autodiff;
use burn::module::AutodiffModule;
use burn::optim::{GradientsParams, Optimizer};
use burn::prelude::*;
use burn::tensor::activation::sigmoid;
use burn_complex::prelude::*;
use burn_complex::replay::{Recorded, Tensors};
use burn_complex_fft::prelude::*;
use burn_complex_nn::{FusedAdamConfig, PyTorchWeights, Trainer};
use serde::{Deserialize, Serialize};

use crate::data::{Pool, Sampled, Samples};
use crate::memory::{Gauge, Usage};
use crate::models::{Loss, Signals, Trial};
use crate::steps::{self, RATE, memory_after, peak_memory};
use crate::timing::{sync, time};

/// Steps take these in turn.
const BATCHES: usize = 4;
/// By this call, whatever can be replayed has been.
const OPENING_CALLS: usize = 16;

#[derive(Deserialize)]
#[serde(tag = "function", rename_all = "lowercase")]
pub enum Workload {
    Step(steps::Workload),
    /// One hop of a stream through the STFT, a mask and the inverse.
    Hop {
        n_fft: usize,
        hop: usize,
    },
    /// Split steps of the nonlinear Schrödinger equation on a square.
    Field {
        side: usize,
        steps: usize,
        dt: f64,
    },
}

#[derive(Default, Serialize)]
pub struct Answer {
    microseconds: f64,
    /// Of the same work on the same backend, with no recording.
    unrecorded_microseconds: f64,
    /// Until the end of the first call, and of the first replay.
    first_seconds: [f64; 2],
    status: String,
    samples: Samples,
    /// The largest readings, with and without a recording.
    peak_memory: Option<[Usage; 2]>,
    memory_after: Vec<(usize, Usage)>,
}

pub fn serve<B: FftBackend>(workload: &Workload, backend: BackendName) -> Result<Answer> {
    let (mut pool, device) = (Pool::<B>::default(), Default::default());
    match *workload {
        Workload::Step(ref step) => {
            step.model.undergo(Replayed(step, pool, Gauge::of_recording(backend)))
        }
        Workload::Hop { n_fft, hop } => {
            let (window, options) = (
                Window::hamming(n_fft, true, &device),
                StftOptions::new(n_fft).hop_length(hop).center(false),
            );
            let stream = (
                StreamingStft::<B, 1>::new(&window, options),
                StreamingIstft::<B, 2>::new(&window, options),
            );
            Ok(of_function(
                stream,
                pool.real(0, &[hop]),
                false,
                |(mut analysis, mut synthesis), chunk: Tensor<B, 1>| {
                    let masked = analysis
                        .push::<2>(chunk.clone())
                        .map(|z| z.clone().mul_real(sigmoid(z.magnitude())));
                    let output = masked.and_then(|z| synthesis.push(z)).unwrap_or(chunk);
                    ((analysis, synthesis), output)
                },
            ))
        }
        Workload::Field { side, steps, dt } => {
            let dispersion = Tensor::<B, 2, Complex>::from_angle(pool.real(2, &[side; 2]) * dt);
            Ok(of_function(
                pool.complex(0, &[side; 2]),
                (),
                true,
                move |field: Tensor<B, 2, Complex>, ()| {
                    let field = (0..steps).fold(field, |u, _| {
                        let turned = u.clone() * Tensor::from_angle(u.magnitude_squared() * dt);
                        ifft2(fft2(turned, [0, 1]) * dispersion.clone(), [0, 1])
                    });
                    (field.clone(), field)
                },
            ))
        }
    }
}

/// Makes the opening calls, each of which says whether it was replayed.
fn first_seconds<B: Backend>(mut call: impl FnMut() -> bool) -> [f64; 2] {
    let start = Instant::now();
    let ends = [(); OPENING_CALLS].map(|()| (call(), sync::<B>(), start.elapsed().as_secs_f64()));
    [ends[0].2, ends.iter().find(|end| end.0).map_or(0.0, |end| end.2)]
}

/// The samples are of a call from the first state if `restarts`, and else of the last call.
fn of_function<
    B: Backend,
    S: Tensors<B> + Clone,
    I: Tensors<B> + Clone,
    O: Tensors<B> + Sampled,
>(
    start: S,
    input: I,
    restarts: bool,
    function: impl Fn(S, I) -> (S, O) + Clone + Send + 'static,
) -> Answer {
    let (mut recorded, mut state) =
        (Recorded::new(start.clone(), function.clone()), Some(start.clone()));
    let first_seconds =
        first_seconds::<B>(|| (recorded.call(input.clone()), recorded.status().is_replayed()).1);
    let microseconds = time(|| recorded.call(input.clone()), sync::<B>);
    let plain = || {
        let (next, output) = function(state.take().expect("each call puts it back"), input.clone());
        state = Some(next);
        output
    };
    let unrecorded_microseconds = time(plain, sync::<B>);
    if restarts {
        recorded.set_state(start);
    }
    let (status, samples) = (recorded.status().to_string(), recorded.call(input).samples());
    Answer {
        microseconds,
        unrecorded_microseconds,
        first_seconds,
        status,
        samples,
        ..Default::default()
    }
}

struct Replayed<'a, B: Backend>(&'a steps::Workload, Pool<B>, Option<Gauge>);

impl<B: Backend> Trial<B> for Replayed<'_, B> {
    type Answer = Result<Answer>;

    fn run<M: AutodiffModule<Autodiff<B>> + 'static>(
        self,
        mut model: M,
        forward: impl Fn(&M, Signals<B>) -> Signals<B> + Clone + Send + 'static,
        loss: Loss<B>,
    ) -> Result<Answer> {
        let Self(workload, mut pool, gauge) = self;
        let weights = PyTorchWeights::open(&workload.weights)?;
        weights.load_into(&mut model)?;
        let batches: [[Signals<B>; 2]; BATCHES] = std::array::from_fn(|batch| {
            [0, 1].map(|stream| {
                Tensor::from_inner(pool.real((2 * batch + stream) as u32, &workload.shape))
            })
        });
        let in_turn = || {
            let mut batches = batches.iter().cloned().cycle();
            move || batches.next().expect("a cycle never ends")
        };
        let own = forward.clone();
        let loss =
            move |model: &M, [input, target]: [Signals<B>; 2]| loss(own(model, input), target);

        let (mut trainer, mut next) =
            (Trainer::new(model, FusedAdamConfig::new().init(), loss.clone()), in_turn());
        let mut replayed_loss = None;
        let first_seconds = first_seconds::<B>(|| {
            replayed_loss = Some(trainer.step(RATE, next()));
            trainer.status().is_replayed()
        });
        let status = trainer.status().to_string();
        let mut step = || drop(trainer.step(RATE, next()));
        // These steps include a check of the recording.
        let replayed_peak = gauge
            .map(|gauge| gauge.watch(|| ((0..OPENING_CALLS).for_each(|_| step()), sync::<B>()).1));
        let microseconds = workload.time::<B>(&mut step);
        let memory_after = (gauge.zip(workload.steps))
            .map_or_else(Vec::new, |(gauge, steps)| memory_after::<B>(gauge, steps, step));

        let mut model = trainer.into_model();
        weights.load_into(&mut model)?;
        let samples = forward(&model, batches[0][0].clone()).inner().samples();
        let (mut adam, mut model, mut next) =
            (FusedAdamConfig::new().init(), Some(model), in_turn());
        let mut step_with = |after_forward: &mut dyn FnMut()| {
            let before = model.take().expect("each step puts it back");
            let loss = loss(&before, next());
            after_forward();
            let gradients = GradientsParams::from_grads(loss.backward(), &before);
            model = Some(adam.step(RATE, before, gradients));
            loss.inner()
        };
        let plain_loss = (0..OPENING_CALLS).map(|_| step_with(&mut || ())).reduce(|_, last| last);
        let losses = [replayed_loss, plain_loss]
            .map(|loss| loss.map(|loss| loss.into_scalar().elem::<f32>()));
        ensure!(
            losses[0] == losses[1],
            "the losses with and without a recording differ: {losses:?}"
        );
        let unrecorded_microseconds = workload.time::<B>(|| drop(step_with(&mut || ())));
        let plain_peak = gauge.map(|gauge| peak_memory::<B>(gauge, |after| drop(step_with(after))));
        let peak_memory = replayed_peak.zip(plain_peak).map(Into::into);
        Ok(Answer {
            microseconds,
            unrecorded_microseconds,
            first_seconds,
            status,
            samples,
            peak_memory,
            memory_after,
        })
    }
}
