//! The noises of training, which have many colours so that the network cannot learn one by heart.

use std::f32::consts::{PI, TAU};

use burn::backend::Flex;
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::audio::{rms, scaled};
use crate::noise::{PINK_CORNER_HERTZ, noise};

const NOISES: u64 = 128;
/// Of each four noises, one is white, one is pink, and the others have random colours.
const KINDS: u64 = 4;
/// In decibels for each octave: from brown noise to blue.
const SLOPES: std::ops::Range<f32> = -6.0..3.0;
/// Cosines over the octaves, which add broad peaks and dips to the slope.
const RIPPLES: usize = 4;
const LARGEST_RIPPLE_DECIBELS: f32 = 5.0;

/// Noises of `len` samples and unit power, the same on every call.
pub fn noise_bank(len: usize, sample_rate: u32) -> Vec<Vec<f32>> {
    // Seeds that no test file gets.
    let seeds = u64::MAX - (NOISES - 1)..=u64::MAX;
    let noises = seeds.map(|seed| match seed % KINDS {
        0 | 1 => noise(len, sample_rate, seed),
        _ => {
            let mut rng = StdRng::seed_from_u64(seed);
            let colour = Colour::random(&mut rng);
            colour.filter(rng.sample_iter(StandardNormal).take(len).collect(), sample_rate)
        }
    });
    noises.collect()
}

/// A smooth spectral envelope. Like that of pink noise, it is flat below a corner.
struct Colour {
    slope: f32,
    /// The height and the phase of each.
    ripples: [(f32, f32); RIPPLES],
}

impl Colour {
    fn random(rng: &mut StdRng) -> Self {
        let ripples = [(); RIPPLES]
            .map(|()| (rng.random_range(0.0..LARGEST_RIPPLE_DECIBELS), rng.random_range(0.0..TAU)));
        Self { slope: rng.random_range(SLOPES), ripples }
    }

    /// The amplitude `octave` octaves above the corner, in a band of `octaves`.
    fn gain(&self, octave: f32, octaves: f32) -> f32 {
        let ripples = (1..).zip(self.ripples).map(|(order, (height, phase))| {
            height * (PI * order as f32 * octave / octaves + phase).cos()
        });
        10f32.powf((self.slope * octave + ripples.sum::<f32>()) / 20.0)
    }

    /// `white` in this colour, at unit power.
    fn filter(&self, white: Vec<f32>, sample_rate: u32) -> Vec<f32> {
        let (len, device) = (white.len(), Default::default());
        let octave = |bin: usize| {
            let hertz = bin as f64 * f64::from(sample_rate) / len as f64;
            (hertz / PINK_CORNER_HERTZ).max(1.0).log2() as f32
        };
        let octaves = octave(len / 2).max(1.0);
        let gains: Vec<_> = (0..=len / 2).map(|bin| self.gain(octave(bin), octaves)).collect();
        let [white, gains] =
            [white, gains].map(|values| Tensor::<Flex, 1>::from_floats(values.as_slice(), &device));
        let coloured = irfft(rfft(white, 0).mul_real(gains), FftOptions::dim(0).n(len));
        let samples: Vec<f32> = coloured.into_data().iter().collect();
        scaled(&samples, rms(&samples).recip())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEN: usize = 8192;
    const SAMPLE_RATE: u32 = 8000;

    /// The mean power of a bin in each of the five octaves from 125 Hz up, in decibels.
    fn octave_levels(samples: &[f32]) -> [f32; 5] {
        let spectrum = rfft(Tensor::<Flex, 1>::from_floats(samples, &Default::default()), 0);
        let power = spectrum.magnitude_squared();
        [64, 32, 16, 8, 4].map(|fraction| {
            10.0 * power
                .clone()
                .narrow(0, LEN / fraction, LEN / fraction)
                .mean()
                .into_scalar()
                .log10()
        })
    }

    #[test]
    fn noises_have_unit_power_and_are_repeatable() {
        let bank = noise_bank(LEN, SAMPLE_RATE);
        assert!(bank.iter().all(|noise| noise.len() == LEN && (rms(noise) - 1.0).abs() < 1e-4));
        assert!(bank == noise_bank(LEN, SAMPLE_RATE));
    }

    #[test]
    fn noises_differ_in_colour() {
        let bank = noise_bank(LEN, SAMPLE_RATE);
        let levels: Vec<_> = bank.iter().map(|noise| octave_levels(noise)).collect();
        let share = |holds: &dyn Fn(&[f32; 5]) -> bool| {
            levels.iter().filter(|levels| holds(levels)).count() as f32 / levels.len() as f32
        };
        let has_slope = |levels: &[f32; 5], slope: f32| {
            levels.windows(2).all(|pair| (pair[1] - pair[0] - slope).abs() < 1.5)
        };
        assert!(share(&|levels| has_slope(levels, 0.0)) > 0.2, "white");
        assert!(share(&|levels| has_slope(levels, -3.0)) > 0.2, "pink");
        assert!(share(&|levels| levels[4] < levels[0] - 16.0) > 0.05, "darker than pink");
        assert!(share(&|levels| levels[4] > levels[0] + 4.0) > 0.05, "brighter than white");
        let bend = |levels: &[f32; 5]| levels[2] - (levels[0] + levels[4]) / 2.0;
        assert!(share(&|levels| bend(levels) > 3.0) > 0.05, "a peak");
        assert!(share(&|levels| bend(levels) < -3.0) > 0.05, "a dip");
    }
}
