//! Scans along the middle axis, and a log-mel front end.

use burn::backend::Autodiff;
use burn::prelude::*;
use burn_complex::linear_recurrence;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use serde::Deserialize;

use crate::cotangent::backward_from;
use crate::data::{Pool, Sampled};
use crate::passes::{Answer, GRADIENT, INPUT, TRACKED, WEIGHT, forward_only};
use crate::timing::{sync, time_calls};

/// As in `sequences.py`.
const GATE_SCALE: f64 = 0.7;

#[derive(Deserialize)]
pub struct Scan {
    /// In each timed run.
    calls: usize,
    /// Whether that layout is timed too.
    pub interleaved: bool,
    op: Op,
    shape: [usize; 3],
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Op {
    StepGates,
    ChannelGates,
    Cumsum,
    Cumprod,
}

impl Scan {
    pub fn measure<B: Backend, L: Layout<B> + Layout<Autodiff<B>>>(
        &self,
        pool: &mut Pool<B>,
    ) -> Answer {
        let x = pool.complex::<3, L>(INPUT, &self.shape);
        let gates = match self.op {
            Op::Cumsum => return forward_only::<B, _>(self.calls, || x.clone().cumsum(1)),
            Op::Cumprod => {
                let turns = Tensor::<B, 3, Complex<L>>::from_angle(x.real());
                return forward_only::<B, _>(self.calls, || turns.clone().cumprod(1));
            }
            Op::StepGates => self.shape,
            Op::ChannelGates => [1, 1, self.shape[2]],
        };
        let (gate, grad) = (
            pool.complex::<3, L>(WEIGHT, &gates) * GATE_SCALE,
            pool.complex::<3, L>(GRADIENT, &self.shape),
        );
        let call = |()| {
            let [x, gate] = [&x, &gate].map(|z| {
                Tensor::<Autodiff<B>, 3, Complex<L>>::from_inner(z.clone()).require_grad()
            });
            let states = linear_recurrence(gate.clone(), x.clone(), None, 1);
            let grads = backward_from(states.clone(), grad.clone());
            [states.inner(), x.grad(&grads).expect(TRACKED), gate.grad(&grads).expect(TRACKED)]
        };
        Answer {
            microseconds: time_calls(self.calls, || (), call, sync::<B>),
            samples: call(()).map(Sampled::samples).into(),
        }
    }
}

#[derive(Deserialize)]
pub struct LogMel {
    /// In each timed run.
    calls: usize,
    shape: [usize; 2],
    sample_rate: usize,
    n_fft: usize,
    hop: usize,
    mels: usize,
}

impl LogMel {
    pub fn measure<B: FftBackend>(&self, pool: &mut Pool<B>) -> Answer {
        let (audio, window) = (
            pool.real::<2>(2 * INPUT, &self.shape),
            Window::hann(self.n_fft, true, &Default::default()),
        );
        let (options, mel) = (
            StftOptions::new(self.n_fft).hop_length(self.hop),
            MelOptions::new(self.sample_rate, self.mels).log(1e-10),
        );
        forward_only::<B, _>(self.calls, || {
            mel_spectrogram::<B, 2, 3>(audio.clone(), &window, options, mel)
        })
    }
}
