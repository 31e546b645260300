//! The Cholesky factor, by elimination without pivoting. A pivot that is not positive makes its column and
//! all later ones non-finite.

use cubecl::prelude::*;

use super::team::{Grid, Team};
use crate::kernel::Revision;
use crate::kernel::complex::Value;
use crate::kernel::view::View;

#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn cholesky<F: Float>(
    a: &View<F>,
    factor: &mut View<F>,
    grid: Grid,
    #[comptime] shared_len: usize,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if CUBE_POS * grid.per_cube >= grid.count {
        terminate!();
    }
    let mut team = Team::<F>::of_thread(grid, shared_len);
    let (n, lane) = (grid.rows, team.lane);
    team.load(a, n, n);
    sync_cube();
    for step in 0..n - 1 {
        let scale = F::new(1.0) / team.get(step, step).re.sqrt();
        for column in range_stepped(step + 1 + lane.x, n, lane.across) {
            let weight = team.get(column, step).conj().scaled(scale).scaled(scale);
            team.subtract(lane, step + 1, n, step, column, weight);
        }
        sync_cube();
    }
    for column in range_stepped(lane.x, n, lane.across) {
        let pivot = Value::<F>::real(team.get(column, column).re);
        let scale = F::new(1.0) / pivot.re.sqrt();
        for row in range_stepped(lane.y, n, lane.down) {
            let value = team.get(row, column).replaced_if(row == column, pivot);
            team.store(factor, row, column, value.scaled(scale).kept_if(row >= column));
        }
    }
}
