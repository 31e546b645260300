//! The matrix exponential: Taylor's series of the matrix over a power of two, squared that many times.
//!
//! The block holds the matrix, and under it two more that take turns as the result.

use cubecl::prelude::*;

use super::team::{Grid, Team};
use crate::kernel::Release;
use crate::kernel::complex::Value;
use crate::kernel::view::View;
use crate::plan::linalg::{MOST_SQUARINGS, series_degree};

/// `diagonal·I + weight·lhs·rhs`, where each matrix is named by its first row.
#[cube]
fn multiply<F: Float>(
    team: &mut Team<F>,
    n: usize,
    lhs: usize,
    rhs: usize,
    result: usize,
    weight: F,
    diagonal: F,
) {
    let lane = team.lane;
    for column in range_stepped(lane.x, n, lane.across) {
        for row in range_stepped(lane.y, n, lane.down) {
            let mut sum = Value::<F>::zero().pair();
            for inner in 0..n {
                sum += team.get(lhs + row, inner).times(team.get(rhs + inner, column)).pair();
            }
            let identity = Value::<F>::real(diagonal).kept_if(row == column);
            team.set(
                result + row,
                column,
                Value::<F>::from_pair(sum).scaled(weight).plus(identity),
            );
        }
    }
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
    #[comptime] _release: Release,
    #[define(F)] _dtype: StorageType,
) {
    if CUBE_POS * grid.per_cube >= grid.count {
        terminate!();
    }
    let mut team = Team::<F>::of_unit(grid, shared_len);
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
        multiply::<F>(&mut team, n, 0usize, latest, 3 * n - latest, weight, F::new(1.0));
        latest = 3 * n - latest;
        sync_cube();
    }
    for done in 0..MOST_SQUARINGS {
        if team.may_stop(done < squarings) {
            break;
        }
        if done < squarings {
            multiply::<F>(&mut team, n, latest, latest, 3 * n - latest, F::new(1.0), F::new(0.0));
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
