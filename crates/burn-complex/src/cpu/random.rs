//! Random floats from a fast generator for each task, so that the values do not depend on the core count.

use alloc::vec::Vec;

use burn_backend::Distribution;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::CpuFloat;
use super::fill::{TASK_LEN, run_lens, write_runs};
use crate::plan::storage::Format;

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
            if size_of::<F>() == size_of::<f32>() { fill!(f32) } else { fill!(f64) }
        },
    );
    floats.into_first()
}
