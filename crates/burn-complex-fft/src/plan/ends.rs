//! How the first pass of a plan loads, and how the last one stores.

use super::problem::{Problem, RealSide, Task};
use super::recipe::Recipe;
use super::tables::Tables;
use super::transfer::{Format, Load, Overlap, Reading, Store, Writing};

pub(super) fn ends(problem: &Problem, recipe: &Recipe, tables: &mut Tables) -> (Load, Store) {
    let is_twisted = problem.input.format == Format::Real
        && matches!(problem.task, Task::FilterSpectrum | Task::Convolution);
    let twist = is_twisted.then(|| tables.twist(recipe.len));
    let untwist = twist.filter(|_| problem.task == Task::Convolution);
    let chirp = recipe.is_padded().then(|| tables.chirp(recipe.len));
    (
        Load { chirp, twist, ..load(problem, recipe, tables) },
        Store { chirp, twist: untwist, ..store(problem, recipe, tables) },
    )
}

fn load(problem: &Problem, recipe: &Recipe, tables: &mut Tables) -> Load {
    let Problem { n, input, boundary, framed, has_gains, .. } = *problem;
    let (format, reading) = match (problem.real_side, recipe.packed) {
        _ if input.folded => (input.format, Reading::Folded),
        (RealSide::Input, true) if input.pairable && framed => {
            (Format::Interleaved, Reading::Packed)
        }
        (RealSide::Input, true) if input.pairable => (Format::Interleaved, Reading::Plain),
        (RealSide::Input, true) => (input.format, Reading::Packed),
        (RealSide::Output, true) => {
            (input.format, Reading::Tangled { twiddles: tables.half_turn(n) })
        }
        (RealSide::Output, false) => (input.format, Reading::Mirrored),
        _ => (input.format, Reading::Plain),
    };
    let unit_step = input.unit_step;
    Load { format, reading, unit_step, boundary, framed, has_gains, ..Load::scratch(recipe.len) }
}

fn store(problem: &Problem, recipe: &Recipe, tables: &mut Tables) -> Store {
    let Problem { n, output, finish, .. } = *problem;
    let (format, writing) = match (problem.overlap, problem.real_side, recipe.packed) {
        _ if output.folded => (output.format, Writing::Unfolded),
        (Some(overlap), _, true) if output.pairable => {
            let overlap = Overlap { n: overlap.n / 2, hop: overlap.hop / 2, ..overlap };
            (Format::Interleaved, Writing::Overlapped { overlap, packed: true })
        }
        (Some(overlap), _, packed) => (output.format, Writing::Overlapped { overlap, packed }),
        (_, RealSide::Input, true) => {
            (output.format, Writing::Untangled { twiddles: tables.half_turn(n) })
        }
        (_, RealSide::Input, false) => (output.format, Writing::Half),
        (_, RealSide::Output, true) if output.pairable => (Format::Interleaved, Writing::Plain),
        (_, RealSide::Output, true) => (output.format, Writing::Unpacked),
        _ => (output.format, Writing::Plain),
    };
    let cropped = problem.cropped || writing == Writing::Half;
    let unit_step = output.unit_step;
    Store { format, writing, unit_step, cropped, finish, ..Store::scratch(recipe.len) }
}
