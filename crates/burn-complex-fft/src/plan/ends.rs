//! How the first pass of a plan loads, and how the last one stores.

use super::tables::Tables;
use super::{Load, Planes, Problem, Reading, RealSide, Recipe, Store, Task, Writing};

pub(super) fn ends(problem: &Problem, recipe: &Recipe, tables: &mut Tables) -> (Load, Store) {
    let is_real = problem.input.planes == Planes::Real;
    let (before, after) = match problem.task {
        Task::FilterSpectrum if is_real => (Some(tables.twist(recipe.len, false)), None),
        Task::Convolution if is_real => {
            (Some(tables.twist(recipe.len, false)), Some(tables.twist(recipe.len, true)))
        }
        _ => {
            let chirp = recipe.is_padded().then(|| tables.chirp(recipe.len));
            (chirp, chirp)
        }
    };
    (load(problem, recipe, before, tables), store(problem, recipe, after, tables))
}

fn load(problem: &Problem, recipe: &Recipe, chirp: Option<usize>, tables: &mut Tables) -> Load {
    let Problem { n, input, boundary, framed, has_gains, .. } = *problem;
    let (planes, reading) = match (problem.real_side, recipe.packed) {
        _ if input.folded => (input.planes, Reading::Folded),
        (RealSide::Input, true) if input.pairable => (Planes::Paired, Reading::Plain),
        (RealSide::Input, true) => (input.planes, Reading::Packed),
        (RealSide::Output, true) => {
            (input.planes, Reading::Tangled { twiddles: tables.half_turn(n) })
        }
        (RealSide::Output, false) => (input.planes, Reading::Mirrored),
        _ => (input.planes, Reading::Plain),
    };
    Load {
        planes,
        reading,
        unit_step: input.unit_step,
        boundary,
        framed,
        has_gains,
        len: recipe.len,
        chirp,
    }
}

fn store(problem: &Problem, recipe: &Recipe, chirp: Option<usize>, tables: &mut Tables) -> Store {
    let Problem { n, output, finish, .. } = *problem;
    let (planes, writing) = match (problem.overlap, problem.real_side, recipe.packed) {
        _ if output.folded => (output.planes, Writing::Unfolded),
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
    Store { planes, writing, unit_step: output.unit_step, cropped, finish, len: recipe.len, chirp }
}
