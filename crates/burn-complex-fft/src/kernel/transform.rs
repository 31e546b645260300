//! The kernel of a pass: load a tile, transform it, store it.

use burn_complex::contract::cube::Revision;
use cubecl::prelude::*;

use super::blueprint::Blueprint;
use super::first_stage::first_inputs;
use super::grid::{Grid, Lines};
use super::last_stage::last_outputs;
use super::load::{Constants, Source};
use super::shared::Shared;
use super::stockham::run_stages;
use super::store::Target;

#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn transform<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    target: &mut Target<F>,
    grid: &Grid,
    #[comptime] blueprint: Blueprint,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    // The cube count is rounded up when it is spread over several axes, so surplus cubes exit.
    if CUBE_POS >= grid.cubes {
        terminate!();
    }
    let pass = comptime![blueprint.pass()];
    let lines = Lines::of_cube(grid, pass);
    let mut shared = Shared::<F>::new(pass);

    let inputs = first_inputs::<F>(source, constants, &mut shared, lines, pass);
    let outputs = run_stages::<F>(inputs, &mut shared, constants, lines, 0usize, pass);
    last_outputs::<F>(&outputs, target, &mut shared, constants, lines, pass);
}
