//! How the first pass of a plan loads, and how the last one stores.

use super::tables::Tables;
use super::{Load, Overlap, Planes, Problem, Reading, RealSide, Recipe, Store, Task, Writing};

pub(super) fn ends(problem: &Problem, recipe: &Recipe, tables: &mut Tables) -> (Load, Store) {
    let is_twisted = problem.input.planes == Planes::Real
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
    let (planes, reading) = match (problem.real_side, recipe.packed) {
        _ if input.folded => (input.planes, Reading::Folded),
        (RealSide::Input, true) if input.pairable && framed => (Planes::Paired, Reading::Packed),
        (RealSide::Input, true) if input.pairable => (Planes::Paired, Reading::Plain),
        (RealSide::Input, true) => (input.planes, Reading::Packed),
        (RealSide::Output, true) => {
            (input.planes, Reading::Tangled { twiddles: tables.half_turn(n) })
        }
        (RealSide::Output, false) => (input.planes, Reading::Mirrored),
        _ => (input.planes, Reading::Plain),
    };
    let unit_step = input.unit_step;
    Load { planes, reading, unit_step, boundary, framed, has_gains, ..Load::scratch(recipe.len) }
}

fn store(problem: &Problem, recipe: &Recipe, tables: &mut Tables) -> Store {
    let Problem { n, output, finish, .. } = *problem;
    let (planes, writing) = match (problem.overlap, problem.real_side, recipe.packed) {
        _ if output.folded => (output.planes, Writing::Unfolded),
        (Some(overlap), _, true) if output.pairable => {
            let overlap = Overlap { n: overlap.n / 2, hop: overlap.hop / 2, ..overlap };
            (Planes::Paired, Writing::Overlapped { overlap, packed: true })
        }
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
    let unit_step = output.unit_step;
    Store { planes, writing, unit_step, cropped, finish, ..Store::scratch(recipe.len) }
}
