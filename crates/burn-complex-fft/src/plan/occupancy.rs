//! How many cubes share a multiprocessor, and how well they hide each other's waits.

use super::shape::Shape;
use super::tile::{PLANE, TileRequest};

/// What the cubes on one multiprocessor share. Their shared memory is as much as one cube may have: NVIDIA's
/// Vulkan driver gives them 48 KB in all, where CUDA gives 227.
pub(super) const REGISTERS: f64 = 65536.0;
const UNITS: usize = 2048;
const CUBES: usize = 32;
/// A device that allows a cube less shared memory than this still has as much.
const LEAST_BYTES: usize = 48 << 10;

#[derive(Clone, Copy, Debug)]
pub(super) struct Occupancy {
    /// The most that a unit holds, in registers.
    pub floats: usize,
    /// The shared memory that a cube can take without pushing another out.
    pub share: usize,
    units: usize,
    /// A mean, since a compiler's use of registers is not known.
    cubes: f64,
    /// The most shared memory that they may take together.
    peak_bytes: f64,
}

impl Occupancy {
    /// For cubes that take so many `bytes` of shared memory, and whose units have `held` values each.
    pub fn new(request: &TileRequest, shape: &Shape, bytes: usize, held: usize) -> Self {
        let (limits, units) = (request.limits, shape.units);
        let (floats, convolves) = (held * limits.value_bytes / 4, f64::from(request.convolves));
        let all_bytes = limits.shared_bytes.max(LEAST_BYTES);
        let room = (all_bytes / bytes.max(1)).min(UNITS / units).min(CUBES) as f64;
        let by_registers = |spare: f64, per_float: f64| {
            REGISTERS / ((spare + per_float * floats as f64) * units as f64)
        };
        let likely = (by_registers(12.7, 1.38 + 0.2 * convolves) - 0.5).min(room).max(1.0);
        let most = by_registers(16.0, 1.0 + 0.5 * convolves).floor().min(room).max(1.0);
        Self {
            floats,
            share: all_bytes / likely.ceil() as usize,
            units,
            cubes: likely,
            peak_bytes: most * bytes as f64,
        }
    }

    /// How much longer than its instructions a cube takes.
    pub fn stalls(&self) -> f64 {
        let (cubes, planes) = (self.cubes, self.units.div_ceil(PLANE));
        let waits = 0.71 / cubes + 5.4 / (cubes * planes as f64);
        // Planes run four at a time, and only other cubes can fill the gaps.
        let gaps = 0.4 * (planes.next_multiple_of(4) as f64 / planes as f64 - 1.0) / cubes.powi(2);
        (1.0 + waits) * (1.0 + gaps)
    }

    /// How much slower than at its best global memory is.
    pub fn delays(&self) -> f64 {
        /// Shared memory is taken from a cache, in which loads also wait for their data.
        const HARMLESS_BYTES: f64 = 150.0 * 1024.0;
        1.0 + 0.04 / self.cubes + 0.2 * (self.peak_bytes / HARMLESS_BYTES - 1.0).max(0.0)
    }
}
