//! Scores a model on whole test clips, and saves a few to listen to and to look at.

use std::path::Path;

use anyhow::Result;
use burn::backend::Flex;
use burn::prelude::*;
use burn_complex_fft::FftBackend;
use burn_complex_nn::loss::SiSnrLoss;
use indicatif::ProgressIterator;

use crate::audio::{Recording, rms, scaled};
use crate::corpus::Corpus;
use crate::enhance::enhance;
use crate::model::Denoiser;
use crate::noise::{mix, noise};
use crate::picture::save_spectrograms;

const PICTURE: &str = "spectrogram.png";
const SAMPLES_SAVED: usize = 3;
/// Its multiples spread the clips' noise levels evenly.
const GOLDEN_FRACTION: f64 = 0.618034;

fn sample_names(index: usize) -> [String; 2] {
    ["noisy", "cleaned"].map(|kind| format!("sample-{index}-{kind}.wav"))
}

/// What [`evaluate`] may write.
pub fn files() -> impl Iterator<Item = String> {
    (0..SAMPLES_SAVED).flat_map(sample_names).chain([PICTURE.into()])
}

fn score(estimate: &[f32], target: &[f32]) -> f64 {
    let [estimate, target] =
        [estimate, target].map(|samples| Tensor::<Flex, 1>::from(samples).unsqueeze());
    -f64::from(SiSnrLoss::new().forward_no_reduction(estimate, target).into_scalar())
}

/// The mean gain in SI-SNR. Clip `i` gets white noise if `i` is even and pink if not, at 0 to 10 dB.
pub fn evaluate<B: FftBackend>(model: &Denoiser<B>, test: &Corpus, out: &Path) -> Result<f64> {
    let (rate, mut total) = (test.sample_rate, 0.0);
    for (index, speech) in test.clips.iter().enumerate().progress() {
        let snr = 10.0 * (GOLDEN_FRACTION * index as f64).fract();
        let noisy = mix(speech, &noise(speech.len(), rate, index as u64), rms(speech), snr as f32);
        let cleaned = enhance(model, &noisy)?;
        total += score(&cleaned, speech) - score(&noisy, speech);

        if index == 0 {
            save_spectrograms(model.framing, [&noisy, &cleaned, speech], &out.join(PICTURE))?;
        }
        if index < SAMPLES_SAVED {
            // Added noise can exceed full scale, so the pair is turned down together.
            let peak =
                noisy.iter().chain(&cleaned).fold(1.0, |peak: f32, sample| peak.max(sample.abs()));
            for (name, samples) in sample_names(index).iter().zip([&noisy, &cleaned]) {
                Recording::mono(scaled(samples, peak.recip()), rate).write(&out.join(name))?;
            }
        }
    }
    Ok(total / test.clips.len() as f64)
}
