//! A model of the tiled kernel's time, by which tiles are ranked.
//!
//! The constants are nanoseconds of one multiprocessor, fitted to timings of every tile on products
//! and convolutions of many shapes on an H100. Only their ratios matter.

use super::contraction::{Contraction, View};
use super::limits::Limits;
use super::tile::{Multiplier, SLAB, Sweep, Tiling};

pub fn tile_count(tiling: &Tiling, contraction: &Contraction) -> usize {
    let [rows, columns] = tiling.tile.sides();
    contraction.batch * contraction.rows.div_ceil(rows) * contraction.columns.div_ceil(columns)
}

/// How many cubes the registers of one multiprocessor hold.
pub fn resident_cubes(tiling: &Tiling) -> usize {
    let ([down, across], teams) = (tiling.tile.blocks, tiling.tile.teams[0] * tiling.tile.teams[1]);
    let in_flight = |sweep: Sweep| sweep.lines * if sweep.width > 1 { 2 } else { 3 } / (2 * teams);
    let remainders = if tiling.multiplier == Multiplier::SplitTf32 { 6 * across + 4 } else { 0 };
    let held = 4 * (down * across + down + across) + remainders;
    let registers = 40 + held + in_flight(tiling.lhs) + in_flight(tiling.rhs);
    (2048 / registers.min(255) / teams).clamp(1, 32)
}

pub fn nanoseconds(
    tiling: &Tiling,
    slabs_per_split: usize,
    contraction: &Contraction,
    limits: &Limits,
) -> f64 {
    let blocks = (tiling.tile.blocks[0] * tiling.tile.blocks[1]) as f64;
    let teams = (tiling.tile.teams[0] * tiling.tile.teams[1]) as f64;
    let load = |sweep: Sweep, view: &View| {
        let line = if sweep.width > 1 { 0.83 } else { 1.07 + 0.13 * view.windows.len() as f64 };
        sweep.lines as f64 * line
    };
    let block = match tiling.multiplier {
        Multiplier::Plain => 18.0,
        Multiplier::Tf32 => 3.3,
        Multiplier::SplitTf32 => 12.0,
    };
    let multiply = teams * (14.4 + blocks * block);
    let slab = multiply + load(tiling.lhs, &contraction.lhs) + load(tiling.rhs, &contraction.rhs);
    let cube = slabs_per_split as f64 * slab + teams * (16.7 + 13.6 * blocks);

    let splits = contraction.depth.div_ceil(slabs_per_split * SLAB);
    let in_turn = (tile_count(tiling, contraction) * splits).div_ceil(limits.multiprocessors);
    // Few teams, or little work for each, leave the waits for memory exposed.
    let waiting = 56.0 / (in_turn.min(resident_cubes(tiling)) as f64 * teams) / (blocks + 8.0);
    let partials = splits * contraction.batch * contraction.rows * contraction.columns;
    let second_pass = match splits {
        1 => 0.0,
        _ => 8400.0 + 0.1 * partials as f64 / limits.multiprocessors as f64,
    };
    in_turn as f64 * cube * (1.0 + waiting) + second_pass
}

/// The values that must pass through memory. An operand with a window comes mostly from the cache.
pub fn values_moved(contraction: &Contraction) -> usize {
    let Contraction { batch, rows, columns, depth, ref lhs, ref rhs, .. } = *contraction;
    let read = |view: &View, lines: usize| if view.windows.is_empty() { lines * depth } else { 0 };
    batch * (read(lhs, rows) + read(rhs, columns) + rows * columns)
}

/// The least time in which so many values can be read or written.
pub fn moving_nanoseconds(values: usize, limits: &Limits) -> f64 {
    (values * 2 * limits.float_bytes) as f64 / (22.0 * limits.multiprocessors as f64)
}
