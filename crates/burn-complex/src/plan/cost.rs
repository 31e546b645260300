//! A model of the tiled kernel's time, by which tiles are ranked.

use super::contraction::{Contraction, View};
use super::limits::Limits;
use super::tile::{LoadPattern, Multiplier, SLAB, Tiling};

crate::cost_weights! {
    /// Costs in nanoseconds on one multiprocessor, fitted to timings of every tile on products and
    /// convolutions of many shapes on an H100.
    Weights {
        /// Loading one line of a slab as vectors.
        vector_line: 0.83,
        /// Loading one line of a slab value by value.
        scalar_line: 1.07,
        /// Bounds-checking one line of a slab against one axis's padding.
        line_window: 0.13,
        /// Multiplying one block over a slab, in plain arithmetic.
        plain_block: 18.0,
        /// Multiplying one block over a slab, on tensor cores in TF32.
        tf32_block: 3.3,
        /// Multiplying one block over a slab, on tensor cores in split TF32.
        split_block: 12.0,
        /// A warp's overhead for each slab.
        warp_slab: 14.4,
        /// Starting a warp.
        warp_start: 16.7,
        /// Storing one block.
        block_store: 13.6,
        /// The memory latency that warps must hide, in blocks.
        latency: 56.0,
        /// The latency that a warp hides apart from its blocks, in blocks.
        least_cover: 8.0,
        /// Launching the kernel that adds a split depth's partial sums.
        reduction_launch: 8400.0,
        /// Adding one partial sum.
        partial_sum: 0.1,
    }
}

pub fn tile_count(tiling: &Tiling, contraction: &Contraction) -> usize {
    let [rows, columns] = tiling.tile.sides();
    contraction.batch * contraction.rows.div_ceil(rows) * contraction.columns.div_ceil(columns)
}

/// The estimated occupancy: how many cubes fit in the registers of one multiprocessor.
pub fn resident_cubes(tiling: &Tiling) -> usize {
    let ([down, across], warps) = (tiling.tile.blocks, tiling.tile.warps[0] * tiling.tile.warps[1]);
    let in_flight =
        |pattern: LoadPattern| pattern.lines * if pattern.width > 1 { 2 } else { 3 } / (2 * warps);
    let remainders = if tiling.multiplier == Multiplier::SplitTf32 { 6 * across + 4 } else { 0 };
    let held = 4 * (down * across + down + across) + remainders;
    let registers = 40 + held + in_flight(tiling.lhs) + in_flight(tiling.rhs);
    (2048 / registers.min(255) / warps).clamp(1, 32)
}

pub fn nanoseconds(
    weights: &Weights,
    tiling: &Tiling,
    slabs_per_split: usize,
    contraction: &Contraction,
    limits: &Limits,
) -> f64 {
    let blocks = (tiling.tile.blocks[0] * tiling.tile.blocks[1]) as f64;
    let warps = (tiling.tile.warps[0] * tiling.tile.warps[1]) as f64;
    let load = |pattern: LoadPattern, view: &View| {
        let scalar_line = weights.scalar_line + weights.line_window * view.windows.len() as f64;
        pattern.lines as f64 * if pattern.width > 1 { weights.vector_line } else { scalar_line }
    };
    let block = match tiling.multiplier {
        Multiplier::Plain => weights.plain_block,
        Multiplier::Tf32 => weights.tf32_block,
        Multiplier::SplitTf32 => weights.split_block,
    };
    let multiply = warps * (weights.warp_slab + blocks * block);
    let slab = multiply + load(tiling.lhs, &contraction.lhs) + load(tiling.rhs, &contraction.rhs);
    let cube =
        slabs_per_split as f64 * slab + warps * (weights.warp_start + weights.block_store * blocks);

    let splits = contraction.depth.div_ceil(slabs_per_split * SLAB);
    let in_turn = (tile_count(tiling, contraction) * splits).div_ceil(limits.multiprocessors);
    // With few resident warps, or little work per warp, memory latency is not hidden.
    let resident = in_turn.min(resident_cubes(tiling)) as f64 * warps;
    let waiting = weights.latency / resident / (blocks + weights.least_cover);
    let partials = splits * contraction.batch * contraction.rows * contraction.columns;
    let reduction = match splits {
        1 => 0.0,
        _ => {
            weights.reduction_launch
                + weights.partial_sum * partials as f64 / limits.multiprocessors as f64
        }
    };
    in_turn as f64 * cube * (1.0 + waiting) + reduction
}

/// The values that must pass through memory. An operand with a window comes mostly from the cache.
pub fn values_moved(contraction: &Contraction) -> usize {
    let Contraction { batch, rows, columns, depth, ref lhs, ref rhs, .. } = *contraction;
    let read = |view: &View, lines: usize| if view.windows.is_empty() { lines * depth } else { 0 };
    batch * (read(lhs, rows) + read(rhs, columns) + rows * columns)
}

/// The time that memory bandwidth needs to read or write `values` complex values.
pub fn moving_nanoseconds(values: usize, limits: &Limits) -> f64 {
    (values * 2 * limits.float_bytes) as f64 / (22.0 * limits.multiprocessors as f64)
}
