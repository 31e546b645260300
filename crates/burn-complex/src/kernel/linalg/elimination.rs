//! Gaussian elimination with partial pivoting, and what follows from it: solutions, inverses,
//! determinants, and the factors themselves.

use cubecl::prelude::*;

use super::team::{Grid, Team};
use crate::kernel::complex::{Pair, Value};
use crate::kernel::scaling::{shifted, times_normalised};
use crate::kernel::view::View;
use crate::kernel::{Revision, logarithm};
use crate::plan::linalg::System;

/// The pivot's inverse, or zero for a zero pivot: that has only zeros below it, which need no elimination.
#[cube]
fn pivot_inverse<F: Float>(team: &Team<F>, step: usize) -> Value<F> {
    let pivot = team.get(step, step);
    pivot.recip().replaced_if(pivot.size() == F::new(0.0), Value::<F>::zero())
}

/// The candidate with the larger size, which is its real part, or else `best`.
#[cube]
fn larger<F: Float>(best: Pair<F>, candidate: Value<F>) -> Pair<F> {
    Value::<F>::from_pair(best).replaced_if(candidate.re > best[0], candidate).pair()
}

/// The threads of a row of the team repeat one search, unless the matrix `is_tall` enough to repay another barrier.
#[cube]
fn pivot_row<F: Float>(
    team: &mut Team<F>,
    step: usize,
    rows: usize,
    #[comptime] is_tall: bool,
) -> usize {
    let lane = team.lane;
    let searcher = if is_tall { lane.regrouped(1usize) } else { lane };
    let (mut largest, mut chosen) = (F::new(0.0), step);
    for row in range_stepped(step + searcher.y, rows, searcher.down) {
        let size = team.get(row, step).size();
        chosen = select(size > largest, row, chosen);
        largest = select(size > largest, size, largest);
    }
    if is_tall || lane.x == 0 {
        team.note(lane.x, Value::<F>::new(largest, F::cast_from(chosen as u32)));
    }
    sync_cube();
    // Every thread reads the candidates in the same order, so that all break a tie the same way.
    let mut best = Value::<F>::real(F::new(-1.0)).pair();
    if is_tall {
        if lane.y == 0 {
            let mut own = best;
            for y in 0..lane.down {
                own = larger::<F>(own, team.noted(y, lane.x));
            }
            team.note(lane.x, Value::<F>::from_pair(own));
        }
        sync_cube();
        for x in 0..lane.across {
            best = larger::<F>(best, team.noted(0usize, x));
        }
    } else {
        for y in 0..lane.down {
            best = larger::<F>(best, team.noted(y, 0usize));
        }
    }
    u32::cast_from(best[1]) as usize
}

/// Makes the first `n` columns upper triangular, and returns the permutation's sign. Each column of `L` stays
/// below its pivot, not yet divided by it. Columns `updated..swapped` get the row swaps only.
#[cube]
fn eliminate<F: Float>(
    team: &mut Team<F>,
    rows: usize,
    n: usize,
    updated: usize,
    swapped: usize,
    #[comptime] is_tall: bool,
) -> F {
    let lane = team.lane;
    let mut sign = F::new(1.0);
    for step in 0..n {
        let chosen = pivot_row::<F>(team, step, rows, is_tall);
        sign = select(chosen == step, sign, -sign);
        if lane.y == 0 && chosen != step {
            for column in range_stepped(lane.x, swapped, lane.across) {
                let (upper, lower) = (team.get(step, column), team.get(chosen, column));
                team.set(step, column, lower);
                team.set(chosen, column, upper);
            }
        }
        sync_cube();
        let inverse = pivot_inverse::<F>(team, step);
        for column in range_stepped(step + 1 + lane.x, updated, lane.across) {
            let factor = team.get(step, column).times(inverse);
            team.subtract(lane, step + 1, rows, step, column, factor);
        }
        sync_cube();
    }
    sign
}

/// The columns of `B`, of which each team takes a strip.
#[derive(CubeLaunch, CubeType, Clone, Copy)]
pub(super) struct Strips {
    pub columns: usize,
    pub width: usize,
    pub count: usize,
    /// The threads across a strip.
    pub across: usize,
}

/// Reversing rows and columns makes a lower triangle an upper one.
#[cube]
fn place(index: usize, n: usize, #[comptime] system: System) -> usize {
    if comptime![system.runs_forwards()] { n - 1 - index } else { index }
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn solve<F: Float>(
    a: &View<F>,
    b: &View<F>,
    x: &mut View<F>,
    grid: Grid,
    strips: Strips,
    #[comptime] system: System,
    #[comptime] inverts: bool,
    #[comptime] shared_len: usize,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if CUBE_POS * grid.per_cube >= grid.count {
        terminate!();
    }
    let mut team = Team::<F>::of_thread(grid, shared_len);
    let (n, lane, narrow) = (grid.rows, team.lane, team.lane.regrouped(strips.across));
    let first = team.index % strips.count * strips.width;
    let width = min(strips.width, strips.columns - first);
    team.index /= strips.count;

    let (one, start) = (Value::<F>::real(F::new(1.0)), a.outer.offset(team.index));
    for column in range_stepped(lane.x, n, lane.across) {
        for row in range_stepped(lane.y, n, lane.down) {
            let value = a.read(start + row * a.down + column * a.across);
            let is_unit = comptime![system.triangle.is_some_and(|triangle| triangle.is_unit())];
            let value = if is_unit { value.replaced_if(row == column, one) } else { value };
            if system.adjoint {
                team.set(place(column, n, system), place(row, n, system), value.conj());
            } else {
                team.set(place(row, n, system), place(column, n, system), value);
            }
        }
    }
    let start = b.outer.offset(team.index);
    for column in range_stepped(narrow.x, width, narrow.across) {
        for row in range_stepped(narrow.y, n, narrow.down) {
            let value = if inverts {
                one.kept_if(row == first + column)
            } else {
                b.read(start + row * b.down + (first + column) * b.across)
            };
            team.set(place(row, n, system), n + column, value);
        }
    }
    sync_cube();

    if comptime![system.triangle.is_none()] {
        eliminate::<F>(&mut team, n, n, n + width, n + width, false);
    }
    for done in 0..n {
        let step = n - 1 - done;
        let inverse = team.get(step, step).recip();
        for column in range_stepped(narrow.x, width, narrow.across) {
            let found = team.get(step, n + column).times(inverse);
            team.subtract(narrow, 0usize, step, step, n + column, found);
            if narrow.y == 0 {
                team.store(x, place(step, n, system), first + column, found);
            }
        }
        sync_cube();
    }
}

/// Writes the determinant, or else its direction and the logarithm of its magnitude.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn determinant<F: Float>(
    a: &View<F>,
    result: &mut View<F>,
    logarithms: &mut View<F>,
    grid: Grid,
    #[comptime] is_logarithmic: bool,
    #[comptime] shared_len: usize,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if CUBE_POS * grid.per_cube >= grid.count {
        terminate!();
    }
    let (mut team, n) = (Team::<F>::of_thread(grid, shared_len), grid.rows);
    team.load(a, n, n);
    sync_cube();
    let mut product = Value::<F>::real(eliminate::<F>(&mut team, n, n, n, n, false)).pair();
    if team.lane.is_first() {
        let (mut sum, mut exponent) = (F::new(0.0), 0i32);
        for step in 0..n {
            let pivot = team.get(step, step);
            if is_logarithmic {
                let direction = pivot.direction();
                let magnitude = pivot.times(direction.conj()).re.abs();
                let turned = Value::<F>::from_pair(product).times(direction);
                product = turned.replaced_if(magnitude == F::new(0.0), Value::<F>::zero()).pair();
                sum += logarithm::<F>(magnitude);
            } else {
                let (mantissa, gain) = times_normalised::<F>(Value::<F>::from_pair(product), pivot);
                product = mantissa.pair();
                exponent += gain;
            }
        }
        team.store(result, 0usize, 0usize, shifted::<F>(Value::<F>::from_pair(product), exponent));
        team.store(logarithms, 0usize, 0usize, Value::<F>::real(sum));
    }
}

/// Inverts beside the matrix, by the portable body's rule for a zero pivot, and multiplies by the other pivots.
#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn adjugate<F: Float>(
    a: &View<F>,
    result: &mut View<F>,
    grid: Grid,
    #[comptime] shared_len: usize,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if CUBE_POS * grid.per_cube >= grid.count {
        terminate!();
    }
    let (mut team, n) = (Team::<F>::of_thread(grid, shared_len), grid.rows);
    let (single, one) = (team.lane.regrouped(1usize), Value::<F>::real(F::new(1.0)));
    team.load(a, n, n);
    for column in range_stepped(single.y, n, single.down) {
        for row in 0..n {
            team.set(row, n + column, one.kept_if(row == column));
        }
    }
    sync_cube();
    let sign = eliminate::<F>(&mut team, n, n, 2 * n, 2 * n, false);
    for column in range_stepped(n + single.y, 2 * n, single.down) {
        let (mut product, mut exponent) = (Value::<F>::real(sign).pair(), 0i32);
        for done in 0..n {
            let step = n - 1 - done;
            let pivot = team.get(step, step);
            let is_zero = pivot.size() == F::new(0.0);
            let divisor = pivot.replaced_if(is_zero, one);
            let found = team.get(step, column).times(divisor.recip());
            if is_zero {
                for row in 0..n {
                    team.set(row, column, team.get(row, column).times(pivot));
                }
            }
            for row in 0..step {
                let rest = team.get(row, column).minus(team.get(row, step).times(found));
                team.set(row, column, rest);
            }
            team.set(step, column, found);
            let (mantissa, gain) = times_normalised::<F>(Value::<F>::from_pair(product), divisor);
            product = mantissa.pair();
            exponent += gain;
        }
        for row in 0..n {
            let entry = team.get(row, column).times(Value::<F>::from_pair(product));
            team.store(result, row, column - n, shifted::<F>(entry, exponent));
        }
    }
}

/// Writes a tall matrix's `L` and `U` packed into `factors`, and the input row of each row into `order`.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn factor<F: Float>(
    a: &View<F>,
    factors: &mut View<F>,
    order: &mut View<F>,
    grid: Grid,
    n: usize,
    #[comptime] is_tall: bool,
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
    for row in range_stepped(single.y, rows, single.down) {
        team.set(row, n, Value::<F>::real(F::cast_from(row as u32)));
    }
    sync_cube();
    eliminate::<F>(&mut team, rows, n, n, n + 1, is_tall);
    for column in range_stepped(lane.x, n, lane.across) {
        let inverse = pivot_inverse::<F>(&team, column);
        for row in range_stepped(lane.y, rows, lane.down) {
            let value = team.get(row, column);
            team.store(factors, row, column, value.replaced_if(row > column, value.times(inverse)));
        }
    }
    for row in range_stepped(single.y, rows, single.down) {
        team.store(order, row, 0usize, team.get(row, n));
    }
}
