//! Householder reflections `I − τ·v·vᴴ`, each of which zeroes one column of a tall matrix below the diagonal.

use cubecl::prelude::*;

use super::team::{Grid, Team, range_factor};
use crate::kernel::Revision;
use crate::kernel::complex::Value;
use crate::kernel::view::View;

/// Each column of `vectors` gets a `v`, with `1 / τ` in the place of its leading one.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn reflect<F: Float>(
    a: &View<F>,
    vectors: &mut View<F>,
    triangle: &mut View<F>,
    grid: Grid,
    n: usize,
    #[comptime] shared_len: usize,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if CUBE_POS * grid.per_cube >= grid.count {
        terminate!();
    }
    let mut team = Team::<F>::of_thread(grid, shared_len);
    let (rows, lane, single) = (grid.rows, team.lane, team.lane.regrouped(1usize));
    team.load(a, rows, n);
    sync_cube();
    for step in 0..n {
        let mut size = F::new(0.0);
        for row in range_stepped(step + single.y, rows, single.down) {
            size += team.get(row, step).size();
        }
        let scale = range_factor::<F>(team.total(Value::<F>::real(size)).re);
        for column in range_stepped(step + lane.x, n, lane.across) {
            let mut dot = Value::<F>::zero().pair();
            for row in range_stepped(step + 1 + lane.y, rows, lane.down) {
                dot += team.get(row, step).scaled(scale).conj().times(team.get(row, column)).pair();
            }
            team.note(column, Value::<F>::from_pair(dot));
        }
        sync_cube();

        // Reflect onto the sign opposite to the diagonal entry's real part, to avoid cancellation.
        let head = team.get(step, step).scaled(scale);
        let norm = (head.power() + team.noted_sum(step).re * scale).sqrt();
        let is_zero = norm == F::new(0.0);
        let image = select(head.re < F::new(0.0), norm, -norm);
        let inverse =
            head.minus(Value::<F>::real(image)).recip().replaced_if(is_zero, Value::<F>::zero());
        let weight = inverse.scaled(-image).replaced_if(is_zero, Value::<F>::real(F::new(0.5)));
        for column in range_stepped(lane.x, n, lane.across) {
            let mut entry = Value::<F>::real(image / scale).kept_if(column == step).pair();
            if column > step {
                let dot = team.get(step, column).plus(inverse.conj().times(team.noted_sum(column)));
                let share = dot.times(weight.recip().conj());
                team.subtract(
                    lane,
                    step + 1,
                    rows,
                    step,
                    column,
                    share.times(inverse).scaled(scale),
                );
                entry = team.get(step, column).minus(share).pair();
            }
            if lane.y == 0 {
                team.store(triangle, step, column, Value::<F>::from_pair(entry));
            }
        }
        for row in range_stepped(single.y, rows, single.down) {
            let entry = team.get(row, step).scaled(scale).times(inverse).kept_if(row > step);
            team.store(vectors, row, step, entry.replaced_if(row == step, weight));
        }
        sync_cube();
    }
}
