//! Decides how a transform runs on a GPU, as plain data that knows neither Burn nor CubeCL.
//!
//! A transform is a list of passes over global memory, one kernel each. In a pass, a cube takes a
//! tile of lines through a few stages of butterflies held in registers, and exchanges them through
//! shared memory between stages. Everything else (layout, padding, windows, scaling, real packing,
//! chirps) is a choice of how the first pass loads and how the last one stores.
//!
//! | Term | Meaning |
//! |---|---|
//! | line | the values of one transform, along its axis |
//! | cube, unit | CubeCL's words for a block of threads, and for one thread |
//! | tile | the lines that one cube holds |
//! | factor | the share of a line's length that one pass transforms |
//! | stage, radix | one layer of short DFTs (butterflies), and their length |
//! | codelet | a butterfly as straight-line code |
//! | twiddle | the root of unity that multiplies a value between stages or passes |
//! | sweep | how a tile's items are dealt to its units: along each line, or across the lines |
//! | staging | a copy through shared memory, where a stage cannot load or store by itself |
//! | turn | a trip through shared memory; a tile that takes turns sends each part alone, in half the room |
//! | sector | the 32 bytes that global memory moves at once; a write to part of one is slow |
//! | run | a tile whose lines lie back to back, and that is staged as one stretch of memory |
//! | pitch | the distance between lines in shared memory, padded to spread them over its banks |
//! | chirp | the factors by which Bluestein's algorithm turns a DFT into a convolution |
//! | twist | the factors that turn a real convolution into a complex one of half its length |
//! | recipe | the factors and steps of a length, before any tile is shaped |
//! | shape | a tile's radices, its numbers of lines and units, and whether it takes turns |

mod banks;
mod choice;
mod cost;
mod ends;
mod factors;
mod occupancy;
mod pass;
mod recipe;
mod shape;
mod tables;
mod tile;
mod transfer;

pub(crate) use factors::has_codelets;
pub(crate) use pass::*;
pub(crate) use recipe::Recipe;
pub(crate) use transfer::*;

use num_complex::Complex64;

use recipe::Step;
use tables::Tables;
use tile::TileRequest;

/// Global memory moves in sectors of this many floats, in f32.
pub(crate) const SECTOR: usize = 8;

/// What the device allows one cube.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Limits {
    pub shared_bytes: usize,
    pub units: usize,
    /// The size of one complex value.
    pub value_bytes: usize,
    /// How many values a unit may hold at once.
    pub values_per_unit: usize,
    /// Whether a CPU stands in for the GPU. Such drivers take seconds over a long kernel.
    pub emulated: bool,
    /// Set if the planner is not to choose whether tiles take turns.
    pub takes_turns: Option<bool>,
}

impl Limits {
    /// From what a device offers to any kernel.
    pub fn new(shared_bytes: usize, units: usize, float_bytes: usize) -> Self {
        Self {
            shared_bytes,
            units: units.min(1024),
            value_bytes: 2 * float_bytes,
            // Devices with little shared memory, and f64, have fewer registers to spare.
            values_per_unit: if float_bytes <= 4 && shared_bytes >= 48 << 10 { 32 } else { 16 },
            emulated: false,
            takes_turns: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RealSide {
    Neither,
    Input,
    Output,
}

/// How the input or the output lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Buffer {
    pub planes: Planes,
    /// Whether a line's values are adjacent.
    pub unit_step: bool,
    /// Whether neighbouring lines are closer together than a line's values.
    pub across: bool,
    /// Whether each line starts where the one before it ends, and the transform has all of it.
    pub dense: bool,
    /// Whether real data can be moved as aligned pairs of samples.
    pub pairable: bool,
    /// Whether the real lines of a convolution are longer than its complex transform.
    pub folded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Task {
    Transform,
    /// Each line is a plane of this many rows, which fits in a tile.
    Plane {
        rows: usize,
    },
    /// The transform that [`Task::Convolution`] needs of its filter.
    FilterSpectrum,
    /// A transform, a product and the transform back.
    ///
    /// Real lines of `2n` samples are polynomials modulo `x²ⁿ + 1`, which are the same as complex
    /// ones modulo `xⁿ − i`. A twist turns those into a cyclic convolution of `n` points, so real
    /// data needs no untangling, and what wraps around changes sign.
    Convolution,
}

/// Everything that a plan depends on. Batch sizes, strides, direction and scale are left to run
/// time, so that one kernel serves them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Problem {
    pub task: Task,
    pub n: usize,
    pub real_side: RealSide,
    pub input: Buffer,
    pub output: Buffer,
    pub boundary: Boundary,
    /// Whether the lines are windowed frames of a signal.
    pub framed: bool,
    pub has_gains: bool,
    /// Whether fewer outputs are wanted than the transform has.
    pub cropped: bool,
    pub finish: Finish,
    /// Set if the lines are to be windowed and overlap-added on chip.
    pub overlap: Option<Overlap>,
    pub limits: Limits,
}

pub(crate) struct Plan {
    pub passes: Vec<Pass>,
    /// Every twiddle and chirp. The passes hold offsets into it.
    pub table: Vec<Complex64>,
}

impl Plan {
    pub fn new(problem: &Problem) -> Self {
        let recipe = Recipe::cached(problem.n, problem.real_side, &problem.limits);
        let mut tables = Tables::default();
        let (first_load, last_store) = ends::ends(problem, &recipe, &mut tables);

        let steps = recipe.steps(problem.task == Task::Convolution);
        let passes = (steps.iter().enumerate())
            .map(|(index, step)| {
                let (is_first, is_last) = (index == 0, index + 1 == steps.len());
                let load = if is_first { first_load } else { Load::scratch(recipe.padded_len) };
                let store = if is_last { last_store } else { Store::scratch(recipe.padded_len) };
                plan_pass(problem, &recipe, step, (load, store), &mut tables)
            })
            .collect();
        Self { passes, table: tables.into_values() }
    }
}

fn plan_pass(
    problem: &Problem,
    recipe: &Recipe,
    step: &Step,
    (load, store): (Load, Store),
    tables: &mut Tables,
) -> Pass {
    let Step { factor, load_span, store_span, convolves } = *step;
    let spectrum = match problem.task {
        _ if factor.is_bluestein() => {
            Some(Spectrum::Even(tables.chirp_spectrum(factor.points, factor.len)))
        }
        _ if factor.is_rader() => Some(Spectrum::OfTile(tables.rader_spectrum(factor.points))),
        _ if !convolves => None,
        Task::Convolution => Some(Spectrum::Filter),
        _ => Some(Spectrum::OfLine(tables.chirp_spectrum(recipe.len, recipe.padded_len))),
    };
    let mut request = TileRequest::new(recipe, step, (load, store), &problem.limits);
    let columns = request.columns;
    if let Task::Plane { rows } = problem.task {
        request.rows = rows;
    } else if columns == 1 {
        (request.load_across, request.store_across) = (problem.input.across, problem.output.across);
        // Tiles of frames to be summed reach past both ends of their axis.
        request.load_dense = problem.input.dense && load.is_verbatim() && problem.overlap.is_none();
        request.store_dense = problem.output.dense && store.is_verbatim();
    }
    let tile = request.plan(spectrum, tables);
    let rotation =
        (load_span > 1).then(|| tables.rotation(load_span, factor.points, &tile.stages[0]));
    Pass { tile, columns, rotation, store_span, load, store }
}

#[cfg(test)]
pub(crate) mod tests;
