//! How many cubes share a multiprocessor, and how well they hide each other's waits.

use super::request::{Shape, TileRequest, WARP};
use super::weights::Weights;

/// What the cubes on one multiprocessor share. Their shared memory is as much as one cube may have: NVIDIA's
/// Vulkan driver gives them 48 KB in all, where CUDA gives 227.
pub(super) const REGISTERS: f64 = 65536.0;
const THREADS: usize = 2048;
const CUBES: usize = 32;
/// A device that allows a cube less shared memory than this still has as much.
const LEAST_BYTES: usize = 48 << 10;

#[derive(Clone, Copy, Debug)]
pub(super) struct Occupancy {
    /// The most that a thread holds, in registers.
    pub floats: usize,
    /// The shared memory that a cube can take without pushing another out.
    pub share: usize,
    threads: usize,
    /// A mean, since a compiler's use of registers is not known.
    cubes: f64,
    /// The most shared memory that they may take together.
    peak_bytes: f64,
}

impl Occupancy {
    /// For cubes that take so many `bytes` of shared memory, and whose threads have `held` values each.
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

    /// How much longer than its instructions a cube takes.
    pub fn stalls(&self, weights: &Weights) -> f64 {
        let (cubes, warps) = (self.cubes, self.threads.div_ceil(WARP));
        let waits = weights.cube_stall / cubes + weights.warp_stall / (cubes * warps as f64);
        // Warps run four at a time, and only other cubes can fill the gaps.
        let gaps = weights.idle_scheduler * (warps.next_multiple_of(4) as f64 / warps as f64 - 1.0)
            / cubes.powi(2);
        (1.0 + waits) * (1.0 + gaps)
    }

    /// How much slower than at its best global memory is.
    pub fn delays(&self, weights: &Weights) -> f64 {
        let excess = (self.peak_bytes / weights.harmless_bytes - 1.0).max(0.0);
        1.0 + weights.cube_delay / self.cubes + weights.cache_delay * excess
    }
}
