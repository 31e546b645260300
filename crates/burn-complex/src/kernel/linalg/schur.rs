//! The Schur form `A = Z·T·Zᴴ`: rotations to a Hessenberg matrix, and then QR sweeps with one shift each.
//!
//! The block holds the matrix, then `Z`, and then three rows with each rotation of the current sweep. A thread
//! takes whole columns when the rotations act on rows, and whole rows when they act on columns.

use cubecl::prelude::*;

use super::team::{Grid, Team, is_finite, range_factor};
use crate::kernel::Revision;
use crate::kernel::complex::{Value, constant, epsilon, least_normal};
use crate::kernel::view::View;
use crate::plan::linalg::{NUDGE, NUDGE_PERIOD};

/// The unitary matrix with the first column `[p, q]`, whose adjoint takes a pair to `[length, 0]`.
#[derive(CubeType, Clone, Copy)]
struct Givens<F: Float> {
    p: Value<F>,
    q: Value<F>,
    length: Value<F>,
}

#[cube]
impl<F: Float> Givens<F> {
    /// It is the identity if `below` is zero already.
    fn of(above: Value<F>, below: Value<F>) -> Givens<F> {
        let (size, turns) = (above.size() + below.size(), below.size() >= least_normal::<F>());
        let (p, q) = (above.scaled(F::new(1.0) / size), below.scaled(F::new(1.0) / size));
        let norm = (p.power() + q.power()).sqrt();
        Givens::<F> {
            p: Value::<F>::real(F::new(1.0)).replaced_if(turns, p.scaled(F::new(1.0) / norm)),
            q: q.scaled(F::new(1.0) / norm).kept_if(turns),
            length: above.replaced_if(turns, Value::<F>::real(norm * size)),
        }
    }

    /// The rotation of rows `k` and `k + 1`.
    fn read(team: &Team<F>, n: usize, k: usize) -> Givens<F> {
        let row = 2 * n;
        Givens::<F> { p: team.get(row, k), q: team.get(row + 1, k), length: team.get(row + 2, k) }
    }

    fn write(self, team: &mut Team<F>, n: usize, k: usize) {
        team.set(2 * n, k, self.p);
        team.set(2 * n + 1, k, self.q);
        team.set(2 * n + 2, k, self.length);
    }

    fn turn_rows(self, team: &mut Team<F>, k: usize, column: usize) {
        let (x, y) = (team.get(k, column), team.get(k + 1, column));
        team.set(k, column, x.times(self.p.conj()).plus(y.times(self.q.conj())));
        team.set(k + 1, column, y.times(self.p).minus(x.times(self.q)));
    }

    fn turn_columns(self, team: &mut Team<F>, row: usize, k: usize) {
        let (x, y) = (team.get(row, k), team.get(row, k + 1));
        team.set(row, k, x.times(self.p).plus(y.times(self.q)));
        team.set(row, k + 1, y.times(self.p.conj()).minus(x.times(self.q.conj())));
    }
}

/// Zeroes each column below its subdiagonal, from the bottom up.
#[cube]
fn reduce<F: Float>(team: &mut Team<F>, n: usize) {
    let lane = team.lane.regrouped(1usize);
    for first in 1..max(n, 2) - 1 {
        let count = n - 1 - first;
        if lane.y == 0 {
            for done in 0..count {
                let k = n - 2 - done;
                let turn = Givens::<F>::of(team.get(k, first - 1), team.get(k + 1, first - 1));
                turn.write(team, n, k);
                team.set(k, first - 1, turn.length);
                team.set(k + 1, first - 1, Value::<F>::zero());
            }
        }
        sync_cube();
        for column in range_stepped(first + lane.y, n, lane.down) {
            for done in 0..count {
                Givens::<F>::read(team, n, n - 2 - done).turn_rows(team, n - 2 - done, column);
            }
        }
        sync_cube();
        for row in range_stepped(lane.y, 2 * n, lane.down) {
            for done in 0..count {
                Givens::<F>::read(team, n, n - 2 - done).turn_columns(team, row, n - 2 - done);
            }
        }
        sync_cube();
    }
}

/// The first and the last row of the lowest block, up to row `end`, that is not triangular yet. Both are zero if
/// there is none.
#[cube]
fn active_block<F: Float>(team: &Team<F>, end: usize, size: F) -> (usize, usize) {
    let (mut first, mut last, mut start) = (0usize.runtime(), 0usize.runtime(), 0usize.runtime());
    for row in 1..end + 1 {
        let beside = team.get(row - 1, row - 1).size() + team.get(row, row).size();
        let is_small = team.get(row, row - 1).size() <= epsilon::<F>() * max(beside, size);
        start = select(is_small, row, start);
        first = select(is_small, first, start);
        last = select(is_small, last, row);
    }
    (first, last)
}

/// The eigenvalue of the 2 × 2 block that ends at `last`, nearer to its last entry.
#[cube]
fn wilkinson<F: Float>(team: &Team<F>, last: usize) -> Value<F> {
    let (before, corner) = (max(last, 1) - 1, team.get(last, last));
    let half = team.get(before, before).minus(corner).scaled(F::new(0.5));
    let product = team.get(before, last).times(team.get(last, before));
    let root = half.times(half).plus(product).root();
    let agrees = root.re * half.re + root.im * half.im >= F::new(0.0);
    let sum = half.minus(root).replaced_if(agrees, half.plus(root));
    corner.minus(product.times(sum.recip()).kept_if(sum.size() >= least_normal::<F>()))
}

/// `T − shift = Q·R`, and then `R·Q + shift`, within the block from `first` to `last`.
#[cube]
fn sweep<F: Float>(team: &mut Team<F>, n: usize, first: usize, last: usize, shift: Value<F>) {
    let (lane, end) = (team.lane.regrouped(1usize), select(last > 0, last + 1, 0));
    for row in range_stepped(first + lane.y, end, lane.down) {
        let entry = team.get(row, row).minus(shift);
        team.set(row, row, entry);
    }
    sync_cube();
    for k in 0..n - 1 {
        if k >= first && k < last {
            // Column `k` is left as it is, since every thread reads it.
            let turn = Givens::<F>::of(team.get(k, k), team.get(k + 1, k));
            for column in range_stepped(k + 1 + lane.y, n, lane.down) {
                turn.turn_rows(team, k, column);
            }
            if lane.y == 0 {
                turn.write(team, n, k);
            }
        }
        sync_cube();
    }
    for row in range_stepped(lane.y, 2 * n, lane.down) {
        let is_inside = row >= first && row < end;
        if is_inside && row > 0 {
            team.set(row, row - 1, Value::<F>::zero());
        }
        if is_inside && row < last {
            let length = Givens::<F>::read(team, n, row).length;
            team.set(row, row, length);
        }
        if row < end || row >= n {
            for k in select(row < n, max(row, first + 1) - 1, first)..last {
                Givens::<F>::read(team, n, k).turn_columns(team, row, k);
            }
        }
        if is_inside {
            let entry = team.get(row, row).plus(shift);
            team.set(row, row, entry);
        }
    }
    sync_cube();
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn triangularise<F: Float>(
    a: &View<F>,
    triangle: &mut View<F>,
    vectors: &mut View<F>,
    grid: Grid,
    n: usize,
    most_sweeps: usize,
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
    let mut own = F::new(0.0);
    for column in range_stepped(lane.x, n, lane.across) {
        for row in range_stepped(lane.y, n, lane.down) {
            own += team.get(row, column).size() / F::cast_from((n * n) as u32);
        }
    }
    let mean = team.total(Value::<F>::real(own)).re;
    let scale = range_factor::<F>(mean);
    for column in range_stepped(lane.x, n, lane.across) {
        for row in range_stepped(lane.y, n, lane.down) {
            let entry = team.get(row, column).scaled(scale);
            team.set(row, column, entry);
            team.set(n + row, column, Value::<F>::real(F::new(1.0)).kept_if(row == column));
        }
    }
    sync_cube();
    reduce::<F>(&mut team, n);

    let is_sound = is_finite::<F>(mean * scale);
    let (mut end, mut done) = (select(is_sound, n - 1, 0), 0usize.runtime());
    while done < most_sweeps {
        let (first, last) = active_block::<F>(&team, end, mean * scale);
        let is_nudged = done % NUDGE_PERIOD == comptime![NUDGE_PERIOD - 1];
        let nudge = team.get(last, max(last, 1) - 1).size() * constant::<F>(NUDGE);
        let shift = wilkinson::<F>(&team, last).plus(Value::<F>::real(nudge).kept_if(is_nudged));
        end = last;
        sync_cube();
        done = select(team.may_stop(last > 0), most_sweeps, done + 1);
        sweep::<F>(&mut team, n, first, last, shift);
    }

    let (fails, nan) = (end > 0 || !is_sound, Value::<F>::new(nan.get::<F>(), nan.get::<F>()));
    for column in range_stepped(lane.x, n, lane.across) {
        for row in range_stepped(lane.y, n, lane.down) {
            let entry = team.get(row, column).scaled(F::new(1.0) / scale).kept_if(row <= column);
            team.store(triangle, row, column, entry.replaced_if(fails, nan));
            team.store(vectors, row, column, team.get(n + row, column).replaced_if(fails, nan));
        }
    }
}
