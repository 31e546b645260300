//! Decides how a transform runs on a GPU, as plain data that knows neither Burn nor CubeCL.
//!
//! A transform is a list of passes over global memory, one kernel each. In a pass, a cube takes a
//! tile of lines through a few stages of butterflies held in registers, and exchanges them through
//! shared memory between stages. Everything else (layout, padding, windows, scaling, real packing,
//! chirps) is a choice of how the first pass loads and how the last one stores.

mod banks;
mod factors;
mod pass;
mod recipe;
mod tables;
mod tile;

pub(crate) use pass::*;
pub(crate) use recipe::Recipe;

use num_complex::Complex64;

use tables::Tables;
use tile::TileRequest;

/// What the device allows one cube.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Limits {
    pub shared_bytes: usize,
    pub units: usize,
    /// The size of one complex value.
    pub value_bytes: usize,
    /// Whether a CPU stands in for the GPU. Such drivers take seconds over a long kernel.
    pub emulated: bool,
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
    /// Whether real data can be moved as aligned pairs of samples.
    pub pairable: bool,
}

/// Everything that a plan depends on. Batch sizes, strides, direction and scale are left to run
/// time, so that one kernel serves them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Problem {
    pub n: usize,
    pub real_side: RealSide,
    pub input: Buffer,
    pub output: Buffer,
    pub boundary: Boundary,
    /// Whether the lines are windowed frames of a signal.
    pub framed: bool,
    /// Whether fewer outputs are wanted than the transform has.
    pub cropped: bool,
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
        let recipe = Recipe::new(problem.n, problem.real_side, &problem.limits);
        let mut tables = Tables::default();
        let chirp = recipe.is_bluestein().then(|| tables.chirp(recipe.len));
        let (first_load, last_store) = ends(problem, &recipe, chirp, &mut tables);

        let steps = recipe.steps();
        let passes = (steps.iter().enumerate())
            .map(|(index, step)| {
                let (is_first, is_last) = (index == 0, index + 1 == steps.len());
                let load = if is_first { first_load } else { Load::scratch(recipe.padded_len) };
                let store = if is_last { last_store } else { Store::scratch(recipe.padded_len) };
                let columns = recipe.padded_len / step.len;
                let request = TileRequest {
                    len: step.len,
                    load_across: columns > 1 || problem.input.across,
                    store_across: if columns > 1 {
                        step.store_span > 1
                    } else {
                        problem.output.across
                    },
                    spectrum: step
                        .convolves
                        .then(|| tables.chirp_spectrum(recipe.len, recipe.padded_len)),
                    load: &load,
                    store: &store,
                    limits: &problem.limits,
                };
                let tile = request.plan(&mut tables);
                let rotation = (step.load_span > 1)
                    .then(|| tables.rotation(step.load_span, step.len, tile.stages[0].radix));
                Pass { tile, columns, rotation, store_span: step.store_span, load, store }
            })
            .collect();
        Self { passes, table: tables.into_values() }
    }
}

/// How the first pass loads, and how the last one stores.
fn ends(
    problem: &Problem,
    recipe: &Recipe,
    chirp: Option<usize>,
    tables: &mut Tables,
) -> (Load, Store) {
    let Problem { n, input, output, real_side, .. } = *problem;
    let (planes, reading) = match (real_side, recipe.packed) {
        (RealSide::Input, true) if input.pairable => (Planes::Paired, Reading::Plain),
        (RealSide::Input, true) => (input.planes, Reading::Packed),
        (RealSide::Output, true) => {
            (input.planes, Reading::Tangled { twiddles: tables.half_turn(n) })
        }
        (RealSide::Output, false) => (input.planes, Reading::Mirrored),
        _ => (input.planes, Reading::Plain),
    };
    let (boundary, framed) = (problem.boundary, problem.framed);
    let load = Load {
        planes,
        reading,
        unit_step: input.unit_step,
        boundary,
        framed,
        len: recipe.len,
        chirp,
    };

    let (planes, writing) = match (problem.overlap, real_side, recipe.packed) {
        (Some(overlap), _, packed) => (output.planes, Writing::Overlapped { overlap, packed }),
        (_, RealSide::Input, true) => {
            (output.planes, Writing::Untangled { twiddles: tables.half_turn(n) })
        }
        (_, RealSide::Input, false) => (output.planes, Writing::Half),
        (_, RealSide::Output, true) if output.pairable => (Planes::Paired, Writing::Plain),
        (_, RealSide::Output, true) => (output.planes, Writing::Unpacked),
        _ => (output.planes, Writing::Plain),
    };
    let cropped = problem.cropped || writing == Writing::Half;
    (load, Store { planes, writing, unit_step: output.unit_step, cropped, len: recipe.len, chirp })
}

#[cfg(test)]
mod tests;
