//! How many cubes share a multiprocessor, and how well they hide each other's latency.

use super::request::{Shape, TileRequest, WARP};
use super::weights::Weights;

/// The registers of one multiprocessor, followed by its thread and cube limits. Its shared memory is taken to
/// be the limit for one cube: NVIDIA's Vulkan driver gives all cubes 48 KB in total, where CUDA gives 227.
pub(super) const REGISTERS: f64 = 65536.0;
const THREADS: usize = 2048;
const CUBES: usize = 32;
/// The least shared memory assumed for a multiprocessor, even if the limit for one cube is lower.
const LEAST_BYTES: usize = 48 << 10;

#[derive(Clone, Copy, Debug)]
pub(super) struct Occupancy {
    /// The most 32-bit registers that a thread's values occupy.
    pub floats: usize,
    /// The bytes of shared memory that a cube can use without lowering occupancy.
    pub share: usize,
    threads: usize,
    /// The expected number of resident cubes. It is fractional, since register use is only estimated.
    cubes: f64,
    /// The most shared memory that the resident cubes may use together.
    peak_bytes: f64,
}

impl Occupancy {
    /// The occupancy of cubes that use `bytes` of shared memory and hold `held` values per thread.
    pub fn new(
        request: &TileRequest,
        shape: &Shape,
        bytes: usize,
        held: usize,
        weights: &Weights,
    ) -> Self {
        let (limits, threads) = (request.limits, shape.threads);
        let (floats, convolves) = (held * limits.value_bytes() / 4, f64::from(request.convolves));
        let all_bytes = limits.device.shared_bytes.max(LEAST_BYTES);
        let room = (all_bytes / bytes.max(1)).min(THREADS / threads).min(CUBES) as f64;
        let by_registers = |spare: f64, per_float: f64| {
            REGISTERS / ((spare + per_float * floats as f64) * threads as f64)
        };
        let per_float = weights.likely_per_float + weights.likely_convolving * convolves;
        let likely = (by_registers(weights.likely_registers, per_float) - 0.5).min(room).max(1.0);
        let per_float = 1.0 + weights.least_convolving * convolves;
        let most = by_registers(weights.least_registers, per_float).floor().min(room).max(1.0);
        Self {
            floats,
            share: all_bytes / likely.ceil() as usize,
            threads,
            cubes: likely,
            peak_bytes: most * bytes as f64,
        }
    }

    /// The factor by which stalls lengthen a cube's compute time.
    pub fn stalls(&self, weights: &Weights) -> f64 {
        let (cubes, warps) = (self.cubes, self.threads.div_ceil(WARP));
        let waits = weights.cube_stall / cubes + weights.warp_stall / (cubes * warps as f64);
        // Warps run four at a time, and only other cubes can fill the gaps.
        let gaps = weights.idle_scheduler * (warps.next_multiple_of(4) as f64 / warps as f64 - 1.0)
            / cubes.powi(2);
        (1.0 + waits) * (1.0 + gaps)
    }

    /// The factor by which global memory is slower than its peak.
    pub fn delays(&self, weights: &Weights) -> f64 {
        let excess = (self.peak_bytes / weights.harmless_bytes - 1.0).max(0.0);
        1.0 + weights.cube_delay / self.cubes + weights.cache_delay * excess
    }
}
