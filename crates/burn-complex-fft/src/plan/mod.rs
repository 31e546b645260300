//! Decides how a transform runs on a GPU. A plan is plain data, with no tensors or CubeCL types in it.
//!
//! A transform is a list of passes over global memory, one kernel each. In a pass, a cube takes a
//! tile of lines through a few stages of butterflies held in registers, and exchanges them through
//! shared memory between stages. Everything else (layout, padding, windows, scaling, real packing,
//! chirps) is a choice of how the first pass loads and how the last one stores.
//! The book's glossary has the terms.

mod banks;
mod budget;
mod choice;
mod cost;
mod ends;
mod factors;
mod occupancy;
mod pass;
mod problem;
mod recipe;
mod request;
mod shape;
mod tables;
mod tile;
mod transfer;
mod weights;

pub(crate) use budget::Budget;
pub(crate) use factors::has_codelets;
pub(crate) use pass::*;
pub(crate) use problem::*;
pub(crate) use recipe::Recipe;
pub(crate) use transfer::*;

use num_complex::Complex64;

use recipe::Step;
use request::TileRequest;
use tables::Tables;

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
    let mut request = TileRequest::new(recipe, step, (load, store), problem.limits);
    let columns = request.columns;
    if let Task::Matrix { rows } = problem.task {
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
