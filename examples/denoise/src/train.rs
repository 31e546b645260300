//! The training loop.

use std::f64::consts::PI;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use burn::module::AutodiffModule;
use burn::nn::loss::Reduction;
use burn::prelude::*;
use burn_complex_fft::AutodiffFftBackend;
use burn_complex_nn::loss::SiSnrLoss;
use burn_complex_nn::{FusedAdamConfig, Trainer};
use indicatif::{ProgressBar, ProgressStyle};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::audio::{centred, rms, scaled};
use crate::colours::noise_bank;
use crate::corpus::Corpus;
use crate::dccrn::{Dccrn, DccrnConfig};
use crate::framing::Framing;
use crate::noise::mix;

const SEED: u64 = 1;
/// Crops that share a noise level and are scored as one, so that their gains must agree.
const CROPS_PER_MIXTURE: usize = 2;
const PEAK_RATE: f64 = 4e-3;
/// The share of training over which the rate rises to its peak.
const WARM_UP: f64 = 0.02;
/// The length of each noise, in crops.
const CROPS_PER_NOISE: usize = 4;
/// Reading the loss waits for the device, so it is not done on every step.
const STEPS_PER_READING: u64 = 10;
/// On a GPU these compile every kernel and record the step, which is not training.
const OPENING_STEPS: u64 = 5;

#[derive(Clone, Copy)]
pub enum Budget {
    Time(Duration),
    Steps(u64),
}

/// Random crops of speech, mixed with fresh crops of noise.
struct Mixer {
    /// Every clip at unit power, end to end.
    speech: Vec<f32>,
    noises: Vec<Vec<f32>>,
    crop: usize,
    rng: StdRng,
}

impl Mixer {
    fn new(corpus: &Corpus, crop: usize) -> Self {
        let clips = corpus.clips.iter().map(|clip| centred(clip));
        let mut speech: Vec<_> = clips.flat_map(|clip| scaled(&clip, rms(&clip).recip())).collect();
        speech.resize(speech.len().max(crop), 0.0);
        let noises = noise_bank(CROPS_PER_NOISE * crop, corpus.sample_rate);
        Self { speech, noises, crop, rng: StdRng::seed_from_u64(SEED) }
    }

    /// Clean and noisy `[batch, crop]`.
    fn batch<B: Backend>(&mut self, batch: usize, device: &B::Device) -> [Tensor<B, 2>; 2] {
        let (mut clean, mut noisy) = (Vec::new(), Vec::new());
        for _ in 0..batch / CROPS_PER_MIXTURE {
            let starts = [(); CROPS_PER_MIXTURE]
                .map(|()| self.rng.random_range(0..=self.speech.len() - self.crop));
            let speech = &starts.map(|start| &self.speech[start..][..self.crop]).concat();
            let noise = &self.noises[self.rng.random_range(0..self.noises.len())];
            let noise = &noise[self.rng.random_range(0..=noise.len() - speech.len())..];
            let mixture = mix(speech, noise, 1.0, self.rng.random_range(0.0..10.0));
            let gain = rms(&mixture).recip();
            clean.extend(scaled(speech, gain));
            noisy.extend(scaled(&mixture, gain));
        }
        [clean, noisy]
            .map(|samples| Tensor::from_data(TensorData::new(samples, [batch, self.crop]), device))
    }
}

pub fn train<B: AutodiffFftBackend>(
    config: &DccrnConfig,
    corpus: &Corpus,
    batch: usize,
    budget: Budget,
    device: &B::Device,
) -> Result<Dccrn<B::InnerBackend>> {
    B::seed(device, SEED);
    let (model, framing) = (config.init::<B>(device), Framing { sample_rate: config.sample_rate });
    let mut mixer = Mixer::new(corpus, framing.crop());
    println!("Training {} parameters on {}", model.num_params(), B::name(device));
    let window = framing.window(device);
    let loss = move |model: &Dccrn<B>, [clean, noisy]: [Tensor<B, 2>; 2]| {
        let estimate = framing.filter(noisy, &window, |noisy| model.forward(noisy));
        let [estimate, target] = [estimate, clean].map(|crops| {
            crops.reshape([batch / CROPS_PER_MIXTURE, CROPS_PER_MIXTURE * framing.crop()])
        });
        SiSnrLoss::new().forward(estimate, target, Reduction::Mean)
    };
    let mut trainer = Trainer::new(model, FusedAdamConfig::new().init(), loss);
    let mut crops = mixer.batch::<B>(batch, device);

    let bar =
        ProgressBar::new(100).with_style(ProgressStyle::with_template("{bar:40} {pos}% {msg}")?);
    let (mut start, mut readings) = (Instant::now(), Vec::new());
    for step in 0.. {
        let progress = match budget {
            Budget::Time(_) if step < OPENING_STEPS => 0.0,
            Budget::Time(limit) => start.elapsed().as_secs_f64() / limit.as_secs_f64(),
            Budget::Steps(limit) => step as f64 / limit as f64,
        };
        let percent = (100.0 * progress.min(1.0)) as u64;
        if percent / 10 > bar.position() / 10 && !readings.is_empty() {
            let mean = readings.iter().sum::<f64>() / readings.len() as f64;
            bar.suspend(|| println!("{percent:3}%  step {step:6}  training SI-SNR {mean:5.2} dB"));
            readings.clear();
        }
        bar.set_position(percent);
        if progress >= 1.0 {
            break;
        }

        let rate =
            PEAK_RATE * (0.1 + progress / WARM_UP).min(1.0) * (0.5 + 0.5 * (PI * progress).cos());
        let loss = trainer.step(rate, crops);
        // The device is busy meanwhile.
        crops = mixer.batch::<B>(batch, device);
        if step % STEPS_PER_READING == 0 {
            let score = -loss.into_scalar().elem::<f64>();
            ensure!(score.is_finite(), "training diverged at step {step}");
            bar.set_message(format!("{score:.1} dB"));
            readings.push(score);
        }
        if step + 1 == OPENING_STEPS {
            B::sync(device)?;
            let (seconds, status) = (start.elapsed().as_secs_f64(), trainer.status());
            let how = if status.is_replayed() {
                format!(", and the rest are {status}")
            } else {
                String::new()
            };
            bar.suspend(|| println!("The first {OPENING_STEPS} steps took {seconds:.1} s{how}"));
            start = Instant::now();
        }
    }
    bar.finish_and_clear();
    Ok(trainer.into_model().valid())
}
