//! Chooses, by rule, how a GPU runs a contraction.

use super::calibration::choose;
use super::contraction::Contraction;
use super::cost::{
    Weights, moving_nanoseconds, nanoseconds, resident_cubes, tile_count, values_moved,
};
use super::limits::Limits;
use super::tile::{Multiplier, SLAB, Tile, Tiling};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Each thread streams the operands of a few outputs of one column.
    Direct { rows_per_thread: usize },
    /// Cubes multiply tiles, each over `slabs_per_split` of the depth. If that is not all of it, a
    /// second kernel adds their results in a fixed order.
    Tiled { tiling: Tiling, slabs_per_split: usize },
}

/// Products of fewer multiplications than this never take tensor cores, which would save no time.
const LEAST_ON_TENSOR_CORES: usize = 1 << 22;
/// Matrices of at most this many multiplications each are memory-bound, and never take tensor cores.
const SMALL_MATRIX: usize = 16 * 16 * 16;
/// The fewest slabs per split of the depth that repay the second pass.
const FEWEST_SLABS: usize = 4;
/// The most slabs per split. This keeps a long sum accurate, and within the loop limit of Mesa's drivers.
const MOST_SLABS: usize = (1 << 14) / SLAB;

const fn tile(blocks: [usize; 2], warps: [usize; 2]) -> Tile {
    Tile { blocks, warps }
}

/// The candidate tiles, from 128 × 128 down to 8 × 8. Most have more rows, which are adjacent in memory.
pub const TILES: [Tile; 12] = [
    tile([4, 8], [4, 2]),
    tile([4, 8], [4, 1]),
    tile([4, 4], [2, 2]),
    tile([4, 4], [4, 1]),
    tile([4, 4], [2, 1]),
    tile([2, 4], [4, 1]),
    tile([2, 3], [4, 1]),
    tile([2, 2], [4, 1]),
    tile([2, 1], [4, 1]),
    tile([2, 2], [2, 2]),
    tile([1, 2], [1, 1]),
    tile([1, 1], [1, 1]),
];

/// A kernel that ends before the host has queued the next gains nothing from being faster. Such work
/// shares a few short kernels, so that a small network's first step compiles few.
const COMMON_TILES: [Tile; 2] = [tile([2, 2], [2, 2]), tile([1, 1], [1, 1])];
const LAUNCH_NANOSECONDS: f64 = 50_000.0;
const LIGHT_VALUES: usize = 1 << 22;

/// The most blocks per warp in a memory-bound contraction. Smaller warps raise occupancy, which keeps more
/// loads in flight.
const STREAMING_BLOCKS: usize = 8;

/// The only tile on an emulated device: the shortest kernel that still has several warps.
const EMULATED_TILE: Tile = tile([1, 1], [2, 2]);

impl Method {
    pub fn new(contraction: &Contraction, allows_tf32: bool, limits: &Limits) -> Self {
        if is_thin(contraction) {
            let rows_per_thread = match contraction.rows {
                _ if limits.emulated => 1,
                128.. => 4,
                rows => rows.min(2),
            };
            return Self::Direct { rows_per_thread };
        }
        let Contraction { batch, rows, columns, depth, .. } = *contraction;
        let work = (rows * columns).saturating_mul(depth);
        let tensor_cores = limits.tensor_cores
            && work > SMALL_MATRIX
            && work.saturating_mul(batch) >= LEAST_ON_TENSOR_CORES;
        let multiplier = match (tensor_cores, allows_tf32) {
            (false, _) => Multiplier::Plain,
            (true, true) => Multiplier::Tf32,
            (true, false) => Multiplier::SplitTf32,
        };
        let fastest = |tilings: &mut dyn Iterator<Item = Tiling>| {
            let choices = tilings.flat_map(|tiling| {
                split_lens(&tiling, contraction, limits).map(|slabs| {
                    (
                        nanoseconds(&Weights::FITTED, &tiling, slabs, contraction, limits),
                        (tiling, slabs),
                    )
                })
            });
            choose(choices.collect(), limits.trial, |&(tiling, slabs)| {
                let (contraction, limits) = (contraction.clone(), *limits);
                Weights::prediction(move |weights| {
                    nanoseconds(weights, &tiling, slabs, &contraction, &limits)
                })
            })
        };
        let fitting = |&tile: &Tile| fit(tile, contraction, multiplier, limits);
        let common = |tiles: &[Tile]| {
            fastest(&mut tiles.iter().filter_map(fitting).map(Tiling::for_any_size))
        };
        let moved = values_moved(contraction);
        let memory_time = moving_nanoseconds(moved, limits);
        let any = |most_blocks: usize| {
            let tiles = TILES.iter().filter(|tile| tile.blocks[0] * tile.blocks[1] <= most_blocks);
            fastest(&mut tiles.filter_map(fitting))
        };
        let choice = match limits.emulated {
            true => common(&[EMULATED_TILE]),
            false if limits.trial.is_some() => any(usize::MAX),
            false => (common(&COMMON_TILES))
                .filter(|(time, _)| *time < LAUNCH_NANOSECONDS && moved < LIGHT_VALUES)
                .or_else(|| any(STREAMING_BLOCKS).filter(|(time, _)| *time < memory_time))
                .or_else(|| any(usize::MAX)),
        };
        let tiled = |(_, (tiling, slabs_per_split))| Self::Tiled { tiling, slabs_per_split };
        choice.map_or(Self::Direct { rows_per_thread: 1 }, tiled)
    }
}

/// Whether to use the direct kernel: tiles would be mostly empty, and either the depth is short or the direct
/// kernel's reads coalesce and its threads fill the device.
fn is_thin(contraction: &Contraction) -> bool {
    let Contraction { batch, rows, columns, depth, .. } = *contraction;
    let long = if rows >= columns { &contraction.lhs } else { &contraction.rhs };
    let streams = !long.runs_across() && depth <= 1024 && batch * rows * columns >= 1 << 18;
    depth == 0
        || (rows * columns).saturating_mul(depth) <= 256
        || rows.min(columns) <= 2 && (depth <= 64 || streams)
}

/// The tiling with two slabs if shared memory allows, or else one. `None` if memory or registers run out.
fn fit(
    tile: Tile,
    contraction: &Contraction,
    multiplier: Multiplier,
    limits: &Limits,
) -> Option<Tiling> {
    let tiling = Tiling { multiplier, ..Tiling::new(tile, contraction, limits.float_bytes) };
    // Scalar loads along the depth keep an address for each line in registers.
    let has_many_lines =
        [tiling.lhs, tiling.rhs].iter().any(|pattern| pattern.along_depth && pattern.width == 1);
    let most_blocks = match limits.float_bytes {
        8.. => 8,
        _ if has_many_lines || multiplier != Multiplier::Tf32 => 16,
        _ => 32,
    };
    let mut tilings = [2, 1].map(|slabs| Tiling { slabs, ..tiling }).into_iter();
    let fitting = tilings.find(|tiling| tiling.fits(limits));
    fitting.filter(|_| tile.blocks[0] * tile.blocks[1] <= most_blocks)
}

/// Two candidates for the slabs per split: with the fewest splits, and with enough to fill the device once.
fn split_lens(tiling: &Tiling, contraction: &Contraction, limits: &Limits) -> [usize; 2] {
    let Contraction { batch, rows, columns, depth, fills_output, .. } = *contraction;
    let slabs = depth.div_ceil(SLAB);
    let output_bytes = batch * rows * columns * 2 * limits.float_bytes;
    let most = match fills_output {
        true => (slabs / FEWEST_SLABS).min(limits.buffer_bytes / output_bytes).max(1),
        false => 1,
    };
    let fewest = slabs.div_ceil(MOST_SLABS).min(most);
    let filling = match limits.emulated {
        true => fewest,
        false => limits.multiprocessors * resident_cubes(tiling) / tile_count(tiling, contraction),
    };
    [fewest, filling.clamp(fewest, most)].map(|splits| slabs.div_ceil(splits))
}

#[cfg(test)]
mod tests;
