//! Seeded Gaussian noise.

use burn::backend::Flex;
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::audio::{rms, scaled};

/// Below this, pink noise is flat.
pub const PINK_CORNER_HERTZ: f64 = 100.0;

/// Noise of unit power: white if `seed` is even, and pink if it is odd.
pub fn noise(len: usize, sample_rate: u32, seed: u64) -> Vec<f32> {
    let mut samples: Vec<f32> =
        StdRng::seed_from_u64(seed).sample_iter(StandardNormal).take(len).collect();
    if seed % 2 == 1 {
        let device = Default::default();
        let hertz = rfftfreq::<Flex>(len, 1.0 / f64::from(sample_rate), &device);
        let white = rfft(Tensor::<Flex, 1>::from_floats(samples.as_slice(), &device), 0);
        let pink = white.mul_real(hertz.clamp_min(PINK_CORNER_HERTZ).powf_scalar(-0.5));
        samples = irfft(pink, FftOptions::dim(0).n(len)).into_data().iter().collect();
    }
    scaled(&samples, rms(&samples).recip())
}

/// `speech` plus unit-power `noise`, `snr` decibels below a speech level of `speech_rms`.
pub fn mix(speech: &[f32], noise: &[f32], speech_rms: f32, snr: f32) -> Vec<f32> {
    let gain = speech_rms * 10f32.powf(-snr / 20.0);
    speech.iter().zip(noise).map(|(speech, noise)| speech + gain * noise).collect()
}
