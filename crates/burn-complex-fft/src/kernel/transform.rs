//! The kernel of a pass: load a tile, transform it, store it.

use burn_complex::contract::cube::Release;
use cubecl::prelude::*;

use super::blueprint::Blueprint;
use super::complex::Pair;
use super::first_stage::first_inputs;
use super::grid::{Grid, Lines};
use super::last_stage::store_tile;
use super::load::{Constants, Source};
use super::overlap::overlap_tile;
use super::rader::put_back;
use super::staging::unstage_outputs;
use super::stockham::{free_shared, run_stages};
use super::store::Target;
use crate::plan::Writing;

#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn transform<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    target: &mut Target<F>,
    grid: &Grid,
    #[comptime] blueprint: Blueprint,
    #[comptime] _release: Release,
    #[define(F)] _dtype: StorageType,
) {
    // A count that is spread over several axes is rounded up.
    if CUBE_POS >= grid.cubes {
        terminate!();
    }
    let pass = comptime![blueprint.pass()];
    let lines = Lines::of_cube(grid, pass);
    let mut shared = SharedMemory::<Pair<F>>::new(pass.tile.shared_len);

    let inputs = first_inputs::<F>(source, constants, &mut shared, lines, pass);
    let outputs = run_stages::<F>(inputs, &mut shared, constants, lines, 0usize, pass);

    if comptime![pass.tile.staged_store.is_some()] {
        free_shared(comptime![pass.tile.stages.len() - 1], pass);
    }
    if comptime![pass.tile.rader.is_some()] {
        put_back::<F>(&mut shared, pass);
    }
    store_tile::<F>(outputs, target, &mut shared, constants, lines, pass);
    if comptime![pass.tile.staged_store.is_some()] {
        sync_cube();
        match comptime![pass.store.writing] {
            Writing::Overlapped { overlap, .. } => {
                overlap_tile::<F>(&shared, constants, target, lines, overlap, pass)
            }
            _ => unstage_outputs::<F>(&shared, target, &constants.table, lines, pass),
        }
    }
}
