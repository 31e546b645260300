//! A synthetic voice: syllables of gliding harmonics, shaped by three formants.

use std::f32::consts::{PI, TAU};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::corpus::Corpus;

const SAMPLE_RATE: f32 = 8000.0;
const SYLLABLES: usize = 6;

/// Seeded clips of a few syllables each, at 8 kHz.
pub fn corpus(clips: usize, seed: u64) -> Corpus {
    let mut rng = StdRng::seed_from_u64(seed);
    let mut clip = || {
        let pitch = rng.random_range(100.0..240.0);
        (0..SYLLABLES).flat_map(|_| syllable(pitch, &mut rng)).collect()
    };
    Corpus { sample_rate: SAMPLE_RATE as u32, clips: (0..clips).map(|_| clip()).collect() }
}

/// A vowel, and the pause after it.
fn syllable(voice_pitch: f32, rng: &mut StdRng) -> Vec<f32> {
    let len = (rng.random_range(0.12..0.35) * SAMPLE_RATE) as usize;
    let pause = (rng.random_range(0.02..0.2) * SAMPLE_RATE) as usize;
    let [start, end] = [(); 2].map(|()| voice_pitch * rng.random_range(0.85..1.15));
    let formants =
        [300.0..850.0, 900.0..2200.0, 2300.0..3200.0].map(|hertz| rng.random_range(hertz));
    let loudness = rng.random_range(0.05..0.15);

    let resonance = |hertz: f32| -> f32 {
        formants
            .iter()
            .map(|formant: &f32| 500.0 / formant / (1.0 + ((hertz - formant) / 120.0).powi(2)))
            .sum()
    };
    let harmonics = (0.48 * SAMPLE_RATE / start.max(end)) as usize;
    let strengths: Vec<_> = (1..=harmonics).map(|k| resonance(k as f32 * start)).collect();
    let mut phase = 0.0;
    let vowel = (0..len).map(|at| {
        let progress = at as f32 / len as f32;
        phase = (phase + TAU * (start + (end - start) * progress) / SAMPLE_RATE) % TAU;
        let tone: f32 =
            (1..).zip(&strengths).map(|(k, strength)| strength * (k as f32 * phase).sin()).sum();
        loudness * (PI * progress).sin() * tone
    });
    vowel.chain(std::iter::repeat_n(0.0, pause)).collect()
}
