//! The matrix exponential by scaling and squaring: the Taylor series of `A / 2ˢ`, squared `s` times.
//!
//! The block holds `A` and, below it, two matrices that alternate as the result: the `E` of the
//! [op](crate::ops::linalg::Exponential). After the series, the first row holds the op's `D`.

use cubecl::prelude::*;

use super::team::{Grid, Team};
use crate::kernel::Revision;
use crate::kernel::complex::{Value, constant};
use crate::kernel::view::View;
use crate::plan::linalg::{MOST_SQUARINGS, NEAR_ONE, series_degree};

/// One entry of a product: block row `lhs_row` times `column` of the matrix that starts at block row `rhs`.
#[cube]
fn product<F: Float>(
    team: &Team<F>,
    n: usize,
    lhs_row: usize,
    rhs: usize,
    column: usize,
) -> Value<F> {
    let mut sum = Value::<F>::zero().pair();
    for inner in 0..n {
        sum += team.get(lhs_row, inner).times(team.get(rhs + inner, column)).pair();
    }
    Value::<F>::from_pair(sum)
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn exponential<F: Float>(
    a: &View<F>,
    result: &mut View<F>,
    grid: Grid,
    n: usize,
    nan: InputScalar,
    #[comptime] shared_len: usize,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if CUBE_POS * grid.per_cube >= grid.count {
        terminate!();
    }
    let mut team = Team::<F>::of_thread(grid, shared_len);
    let lane = team.lane;
    team.load(a, n, n);
    for column in range_stepped(lane.x, n, lane.across) {
        let mut sum = F::new(0.0);
        for row in range_stepped(lane.y, n, lane.down) {
            sum += team.get(row, column).power().sqrt();
            team.set(n + row, column, Value::<F>::real(F::new(1.0)).kept_if(row == column));
        }
        team.note(column, Value::<F>::real(sum));
    }
    sync_cube();
    let (mut norm, mut scale, mut squarings) = (F::new(0.0), F::new(1.0), 0usize);
    for column in 0..n {
        norm = max(norm, team.noted_sum(column).re);
    }
    while squarings < MOST_SQUARINGS && norm * scale > F::new(1.0) {
        scale *= F::new(0.5);
        squarings += 1;
    }
    scale = select(norm * scale > F::new(1.0), nan.get::<F>(), scale);

    let (bytes, mut latest) = (F::type_size(), n);
    let degree = comptime![series_degree(bytes)];
    for done in 0..degree {
        let weight = scale / F::cast_from((degree - done) as u32);
        let one = Value::<F>::real(F::new(1.0)).kept_if(done + 1 < degree);
        for column in range_stepped(lane.x, n, lane.across) {
            for row in range_stepped(lane.y, n, lane.down) {
                let term = product::<F>(&team, n, row, latest, column).scaled(weight);
                team.set(3 * n - latest + row, column, term.plus(one.kept_if(row == column)));
            }
        }
        latest = 3 * n - latest;
        sync_cube();
    }
    let mut done = 0usize;
    while done <= MOST_SQUARINGS {
        let is_due = done < squarings;
        if lane.y == 0 && done <= squarings {
            for step in range_stepped(lane.x, n, lane.across) {
                let entry = team.get(latest + step, step);
                let held =
                    Value::<F>::real(F::new(1.0)).replaced_if(done > 0, team.get(0usize, step));
                let stays = is_due && entry.size() <= constant::<F>(NEAR_ONE);
                team.set(latest + step, step, entry.plus(held.kept_if(!stays)));
                team.set(0usize, step, held.kept_if(stays));
            }
        }
        sync_cube();
        done = select(team.may_stop(is_due), MOST_SQUARINGS, done) + 1;
        if is_due {
            for column in range_stepped(lane.x, n, lane.across) {
                for row in range_stepped(lane.y, n, lane.down) {
                    let ones = team.get(0usize, row).re + team.get(0usize, column).re;
                    let square = product::<F>(&team, n, latest + row, latest, column);
                    let entry = square.plus(team.get(latest + row, column).scaled(ones));
                    team.set(3 * n - latest + row, column, entry);
                }
            }
            latest = 3 * n - latest;
        }
        sync_cube();
    }
    for column in range_stepped(lane.x, n, lane.across) {
        for row in range_stepped(lane.y, n, lane.down) {
            team.store(result, row, column, team.get(latest + row, column));
        }
    }
}
