//! The powers of two that balance a matrix. They lie in the two rows below it, which take turns.

use cubecl::prelude::*;

use super::team::{Grid, Team};
use crate::kernel::Revision;
use crate::kernel::complex::{Value, constant};
use crate::kernel::scaling::{largest_exponent, normalised, power_of_two};
use crate::kernel::view::View;

/// Tests the exponent, since some shader compilers assume that all floats are finite.
#[cube]
fn is_moderate<F: Float>(size: F) -> bool {
    let exponent = normalised::<F>(Value::<F>::real(size)).1;
    size > F::new(0.0) && exponent < largest_exponent::<F>()
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn balance<F: Float>(
    a: &View<F>,
    powers: &mut View<F>,
    grid: Grid,
    n: usize,
    rounds: usize,
    #[comptime] shared_len: usize,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if CUBE_POS * grid.per_cube >= grid.count {
        terminate!();
    }
    let mut team = Team::<F>::of_thread(grid, shared_len);
    let single = team.lane.regrouped(1usize);
    team.load(a, n, n);
    for own in range_stepped(single.y, n, single.down) {
        team.set(n, own, Value::<F>::real(F::new(1.0)));
    }
    sync_cube();
    for round in 0..rounds {
        let old = n + round % 2;
        for own in range_stepped(single.y, n, single.down) {
            let (d, mut row, mut column) = (team.get(old, own).re, F::new(0.0), F::new(0.0));
            for other in 0..n {
                row += team.get(own, other).size() * (team.get(old, other).re / d);
                column += team.get(other, own).size() * (d / team.get(old, other).re);
            }
            let step = row.sqrt().sqrt() / column.sqrt().sqrt();
            let is_usable = is_moderate::<F>(row) && is_moderate::<F>(column);
            team.set(2 * n + 1 - old, own, Value::<F>::real(select(is_usable, d * step, d)));
        }
        sync_cube();
    }
    for own in range_stepped(single.y, n, single.down) {
        let d = team.get(n + rounds % 2, own).scaled(constant::<F>(core::f64::consts::SQRT_2));
        team.store(powers, own, 0usize, Value::<F>::real(power_of_two::<F>(normalised::<F>(d).1)));
    }
}
