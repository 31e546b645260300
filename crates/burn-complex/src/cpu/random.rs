//! Random floats from a fast generator for each task, so that the values do not depend on the core count.

use alloc::vec::Vec;
use core::f32::consts::PI;

use burn_backend::Distribution;
use num_traits::Float;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use super::fill::{TASK_LEN, run_lens, write_runs};
use super::fused::single::{log, sine};
use super::{CpuFloat, vectorised};
use crate::plan::storage::Format;

/// The pairs of normal values that are made together.
const PAIRS: usize = 64;

/// `seeds` are four uniform draws from 0 to 1.
pub(crate) fn draw<F: CpuFloat>(seeds: &[F], distribution: Distribution, len: usize) -> Vec<F> {
    let key = seeds.iter().fold(0, |key, seed| key << 16 | (seed.elem::<f64>() * 65536.0) as u64);
    let floats = write_runs(
        Format::Real,
        run_lens(len, TASK_LEN),
        || (),
        |(), start, run| {
            let mut generator =
                Xoshiro256PlusPlus::seed_from_u64(key.wrapping_add((start / TASK_LEN) as u64));
            // Each dtype has its own sampler, since rounding an f64 could reach the excluded upper end.
            macro_rules! fill {
                ($float:ty) => {{
                    let mut sampler = distribution.sampler::<_, $float>(&mut generator);
                    run.into_first().fill_with(|| F::from_elem(sampler.sample()))
                }};
            }
            match distribution {
                _ if size_of::<F>() == size_of::<f64>() => fill!(f64),
                // Burn's sampler refuses any other.
                Distribution::Normal(mean, std) if std.is_finite() => vectorised(
                    #[inline(always)]
                    || fill_normal(run.into_first(), &mut generator, [mean, std].map(F::from_elem)),
                ),
                _ => fill!(f32),
            }
        },
    );
    floats.into_first()
}

/// The Box–Muller transform in f32. It rejects no draw, and so becomes vector code.
#[inline(always)]
fn fill_normal<F: CpuFloat>(run: &mut [F], generator: &mut impl Rng, [mean, std]: [F; 2]) {
    const STEP: f32 = 1.0 / (1_u32 << 31) as f32;
    let (mut draws, mut normals) = ([0; PAIRS], [[0.0; PAIRS]; 2]);
    for block in run.chunks_mut(2 * PAIRS) {
        for draw in &mut draws {
            *draw = generator.next_u64();
        }
        for (at, &draw) in draws.iter().enumerate() {
            // Half a step keeps the logarithm finite, and lets the tails reach 6.6 standard deviations.
            let uniform = ((draw >> 33) as i32 as f32 + 0.5) * STEP;
            let (radius, angle) =
                (Float::sqrt(-2.0 * log(uniform)), draw as i32 as f32 * STEP * PI);
            normals[0][at] = radius * sine(angle, 0);
            normals[1][at] = radius * sine(angle, 1);
        }
        for (value, &normal) in block.iter_mut().zip(normals.as_flattened()) {
            *value = mean + std * F::from_elem(normal);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It ends inside a block.
    const LEN: usize = (1 << 19) + 77;

    fn standardised() -> Vec<f64> {
        let values = draw(&[0.1_f32, 0.2, 0.3, 0.4], Distribution::Normal(3.0, 2.0), LEN);
        values.into_iter().map(|value| (f64::from(value) - 3.0) / 2.0).collect()
    }

    #[test]
    fn normal_values_have_their_distribution_out_to_the_tails() {
        let values = standardised();
        assert!(values.iter().all(|value| value.abs() < 6.7));
        for bound in (-8..=8).map(|half| f64::from(half) / 2.0) {
            let share = libm::erfc(-bound * core::f64::consts::FRAC_1_SQRT_2) / 2.0;
            let (expected, count) =
                (share * LEN as f64, values.iter().filter(|&&x| x < bound).count());
            let spread = libm::sqrt(expected * (1.0 - share));
            assert!((count as f64 - expected).abs() < 4.0 * spread, "{count} lie below {bound}");
        }
    }

    #[test]
    fn normal_values_that_share_a_radius_are_independent() {
        let values = standardised();
        let correlation = |of: fn(f64) -> f64| {
            let products = values.iter().zip(&values[PAIRS..]).map(|(&a, &b)| of(a) * of(b));
            products.sum::<f64>() / LEN as f64
        };
        assert!(correlation(|x| x).abs() < 0.006);
        assert!(correlation(|x| x * x - 1.0).abs() < 0.012);
    }
}
