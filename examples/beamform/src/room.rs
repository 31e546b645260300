//! A ring of microphones that hears one talker and two sources of noise, each from a random direction.

use std::f32::consts::{PI, TAU};

use burn::prelude::*;
use burn_complex_fft::prelude::*;
use denoise::corpus::Corpus;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

pub const SAMPLE_RATE: usize = 8000;
pub const MICROPHONES: usize = 6;
const SAMPLES: usize = 2 * SAMPLE_RATE;
const NOISES: usize = 2;
/// The time that sound takes over the ring's radius of 5 cm, in samples.
const RADIUS: f32 = 0.05 / 343.0 * SAMPLE_RATE as f32;
/// Of each impulse response: its length, where the direct sound is, and the size of the echoes after it.
const TAPS: usize = 512;
const ARRIVAL: usize = 16;
const ECHO: f32 = 0.1;
/// Each microphone's own hiss, beside speech of unit power.
const HISS: f32 = 0.05;

/// What each microphone hears of the talker and of everything else, as `[batch, microphones, samples]`.
pub struct Scene<B: Backend> {
    pub speech: Tensor<B, 3>,
    pub noise: Tensor<B, 3>,
}

impl<B: Backend> Scene<B> {
    pub fn mixture(&self) -> Tensor<B, 3> {
        self.speech.clone() + self.noise.clone()
    }
}

pub struct Room {
    /// Every clip, end to end.
    speech: Vec<f32>,
    rng: StdRng,
}

fn unit_power(mut samples: Vec<f32>) -> Vec<f32> {
    let power = samples.iter().map(|sample| sample * sample).sum::<f32>() / samples.len() as f32;
    samples.iter_mut().for_each(|sample| *sample /= power.sqrt().max(1e-6));
    samples
}

impl Room {
    pub fn new(clips: &[Vec<f32>], sample_rate: u32, seed: u64) -> Self {
        let joined = Tensor::<burn::backend::Flex, 1>::from_floats(
            clips.concat().as_slice(),
            &Default::default(),
        );
        let speech: Vec<f32> =
            resample(joined, [sample_rate as usize, SAMPLE_RATE]).into_data().iter().collect();
        let len = speech.len().max(SAMPLES);
        Self {
            speech: speech.into_iter().cycle().take(len).collect(),
            rng: StdRng::seed_from_u64(seed),
        }
    }

    /// Rooms for training, and for testing on the last fifth of the clips.
    pub fn pair(Corpus { clips, sample_rate }: &Corpus) -> [Self; 2] {
        let (training, test) = clips.split_at(clips.len() - clips.len().div_ceil(5));
        [Self::new(training, *sample_rate, 1), Self::new(test, *sample_rate, 2)]
    }

    /// Noise of a random colour, from dark to bright.
    fn noise(&mut self) -> Vec<f32> {
        let (pole, mut state) = (self.rng.random_range(-0.3..0.95), 0.0);
        let samples = (0..SAMPLES).map(|_| {
            state = pole * state + self.rng.random_range(-1.0..1.0);
            state
        });
        unit_power(samples.collect())
    }

    /// A distant source's direct sound at each microphone, and then echoes that die away.
    fn responses(&mut self, gain: f32) -> Vec<f32> {
        let bearing = self.rng.random_range(0.0..TAU);
        let taps = (0..MICROPHONES * TAPS).map(|at| {
            let facing = (bearing - TAU * (at / TAPS) as f32 / MICROPHONES as f32).cos();
            let late = (at % TAPS) as f32 - ARRIVAL as f32 + RADIUS * facing;
            let window = (PI / 2.0 * (late / ARRIVAL as f32).clamp(-1.0, 1.0)).cos().powi(2);
            let direct = if late == 0.0 { 1.0 } else { window * (PI * late).sin() / (PI * late) };
            let echo = ECHO * self.rng.random_range(-1.0..1.0) * (-7.0 * late / TAPS as f32).exp();
            gain * (direct + if late > 2.0 { echo } else { 0.0 })
        });
        taps.collect()
    }

    /// New scenes on every call, in which the noises together are about as loud as the talker.
    pub fn scene<B: FftBackend>(&mut self, batch: usize, device: &B::Device) -> Scene<B> {
        let (mut sources, mut responses) = (Vec::new(), Vec::new());
        for _ in 0..batch {
            let start = self.rng.random_range(0..=self.speech.len() - SAMPLES);
            sources.extend(unit_power(self.speech[start..][..SAMPLES].into()));
            responses.extend(self.responses(1.0));
            for _ in 0..NOISES {
                let gain = self.rng.random_range(0.5..1.0);
                sources.extend(self.noise());
                responses.extend(self.responses(gain));
            }
        }
        let hiss = (0..batch * MICROPHONES * SAMPLES)
            .map(|_| HISS * self.rng.random_range(-1.0f32..1.0))
            .collect();
        let tensor = |values, dims: [usize; 4]| {
            Tensor::<B, 4>::from_data(TensorData::new(values, dims), device)
        };
        let sources = tensor(sources, [batch, 1 + NOISES, 1, SAMPLES]);
        let heard = fft_convolve(
            sources,
            tensor(responses, [batch, 1 + NOISES, MICROPHONES, TAPS]),
            -1,
            ConvolveMode::Causal,
        );
        let source = |index: usize| heard.clone().narrow(1, index, 1);
        let noise = (1..=NOISES)
            .fold(tensor(hiss, [batch, 1, MICROPHONES, SAMPLES]), |sum, index| sum + source(index));
        Scene { speech: source(0).squeeze_dim(1), noise: noise.squeeze_dim(1) }
    }
}
