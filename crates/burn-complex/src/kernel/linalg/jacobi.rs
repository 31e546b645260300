//! Eigenvalues and singular values by the two-sided Jacobi method.
//!
//! Rounds use odd-even ordering: each position pairs with its left and right neighbours in turn. The pair's 2
//! × 2 block is diagonalised and the two swap places, so that every two positions meet once per sweep. Even
//! positions are stored before odd ones, so that adjacent threads read adjacent values.
//!
//! The block holds the matrix, three rows of rotations, and then `V` and `U` if they are wanted.

use cubecl::prelude::*;

use super::rotation::{Rotation, for_general, for_hermitian};
use super::team::{Grid, Team, is_finite, range_factor};
use crate::kernel::Revision;
use crate::kernel::complex::{Value, epsilon};
use crate::kernel::view::View;
use crate::plan::linalg::Spectrum;

/// Random matrices take under ten sweeps, and those of low rank about twice as many.
const MOST_SWEEPS: usize = 40;
pub(super) const ROTATION_ROWS: usize = 3;

/// The size of an `n` × `n` matrix. An odd `n` is padded with a zero row and column, which never move.
#[derive(CubeType, Clone, Copy)]
struct Size {
    n: usize,
    pairs: usize,
}

#[cube]
impl Size {
    fn slot(self, position: usize) -> usize {
        position / 2 + position % 2 * self.pairs
    }

    /// The storage slots of a pair. In odd rounds, the last pair wraps round to join the two ends.
    fn slots(self, pair: usize, is_odd: bool) -> (usize, usize) {
        let next = select(pair + 1 == self.pairs, 0, pair + 1);
        (select(is_odd, self.pairs + pair, pair), select(is_odd, next, self.pairs + pair))
    }

    fn rotates(self, pair: usize, is_odd: bool) -> bool {
        2 * pair + select(is_odd, 2usize, 1usize) < self.n
    }

    /// The first row of `V`, or if `side` is 1 of `U`.
    fn vectors(self, side: usize) -> usize {
        2 * self.pairs + ROTATION_ROWS + side * self.n
    }
}

/// The matrix's sum of `|re| + |im|`, or with `squares` of `|z|²` off the diagonal (`re`) and on it (`im`).
#[cube]
fn measure<F: Float>(team: &mut Team<F>, size: Size, #[comptime] squares: bool) -> Value<F> {
    let lane = team.lane;
    let mut sums = Value::<F>::zero().pair();
    for column in range_stepped(lane.x, 2 * size.pairs, lane.across) {
        for row in range_stepped(lane.y, 2 * size.pairs, lane.down) {
            let value = team.get(row, column);
            let term = if squares {
                Value::<F>::real(value.power())
                    .replaced_if(row == column, Value::<F>::new(F::new(0.0), value.power()))
            } else {
                Value::<F>::real(value.size())
            };
            sums += term.pair();
        }
    }
    team.total(Value::<F>::from_pair(sums))
}

/// Loads and scales the matrix, sets `V` and `U` to the identity, and returns the scale factor.
#[cube]
fn load<F: Float>(
    team: &mut Team<F>,
    a: &View<F>,
    size: Size,
    #[comptime] spectrum: Spectrum,
) -> F {
    let (lane, start, last) = (team.lane, a.outer.offset(team.index), size.n - 1);
    for column in range_stepped(lane.x, 2 * size.pairs, lane.across) {
        for row in range_stepped(lane.y, 2 * size.pairs, lane.down) {
            let value = if spectrum.is_hermitian {
                let lower = a.read(
                    start
                        + min(max(row, column), last) * a.down
                        + min(min(row, column), last) * a.across,
                );
                lower
                    .replaced_if(row < column, lower.conj())
                    .replaced_if(row == column, Value::<F>::real(lower.re))
            } else {
                a.read(start + min(row, last) * a.down + min(column, last) * a.across)
            };
            team.set(size.slot(row), size.slot(column), value.kept_if(max(row, column) <= last));
            if row <= last {
                #[unroll]
                for side in 0..comptime![spectrum.sides()] {
                    let identity = Value::<F>::real(F::new(1.0)).kept_if(row == column);
                    team.set(size.vectors(side) + row, size.slot(column), identity);
                }
            }
        }
    }
    sync_cube();
    let scale = range_factor::<F>(measure::<F>(team, size, false).re);
    for column in range_stepped(lane.x, 2 * size.pairs, lane.across) {
        for row in range_stepped(lane.y, 2 * size.pairs, lane.down) {
            let value = team.get(row, column).scaled(scale);
            team.set(row, column, value);
        }
    }
    scale
}

/// Subtracts the diagonal's mean from the diagonal if that is exact, and returns the amount subtracted.
/// Rounding error then scales with the spread of the eigenvalues, and not with their offset.
#[cube]
fn centre<F: Float>(team: &mut Team<F>, size: Size) -> F {
    let lane = team.lane.regrouped(1usize);
    sync_cube();
    let mut mean = F::new(0.0);
    for position in 0..size.n {
        mean += team.get(size.slot(position), size.slot(position)).re;
    }
    mean /= F::cast_from(size.n as u32);
    for position in 0..size.n {
        let entry = team.get(size.slot(position), size.slot(position)).re;
        mean = select((entry - mean).abs() <= min(entry.abs(), mean.abs()), mean, F::new(0.0));
    }
    sync_cube();
    for position in range_stepped(lane.y, size.n, lane.down) {
        let entry = team.get(size.slot(position), size.slot(position));
        team.set(size.slot(position), size.slot(position), entry.minus(Value::<F>::real(mean)));
    }
    sync_cube();
    mean
}

#[cube]
fn find_rotations<F: Float>(
    team: &mut Team<F>,
    size: Size,
    is_odd: bool,
    #[comptime] spectrum: Spectrum,
) {
    let (lane, row) = (team.lane.regrouped(1usize), 2 * size.pairs);
    for pair in range_stepped(lane.y, size.pairs, lane.down) {
        let (p, q) = size.slots(pair, is_odd);
        let rotates = size.rotates(pair, is_odd);
        if spectrum.is_hermitian {
            let both = for_hermitian::<F>(team.get(p, p).re, team.get(p, q), team.get(q, q).re)
                .kept_if(rotates);
            team.set(row, pair, both.sine);
            team.set(row + 1, pair, Value::<F>::new(both.cosine, both.cosine));
        } else {
            let (left, right) =
                for_general::<F>(team.get(p, p), team.get(p, q), team.get(q, p), team.get(q, q));
            let (left, right) = (left.kept_if(rotates), right.kept_if(rotates));
            team.set(row, pair, right.sine);
            team.set(row + 1, pair, Value::<F>::new(right.cosine, left.cosine));
            team.set(row + 2, pair, left.sine);
        }
    }
}

#[cube]
fn rotation<F: Float>(
    team: &Team<F>,
    size: Size,
    pair: usize,
    #[comptime] is_left: bool,
) -> Rotation<F> {
    let (row, cosines) = (2 * size.pairs, team.get(2 * size.pairs + 1, pair));
    if is_left {
        Rotation::<F> { sine: team.get(row + 2, pair), cosine: cosines.im }
    } else {
        Rotation::<F> { sine: team.get(row, pair), cosine: cosines.re }
    }
}

#[cube]
fn apply_rotations<F: Float>(
    team: &mut Team<F>,
    size: Size,
    is_odd: bool,
    #[comptime] spectrum: Spectrum,
) {
    let lane = team.lane;
    for pair in range_stepped(lane.x, size.pairs, lane.across) {
        let (p, q) = size.slots(pair, is_odd);
        let right = rotation::<F>(team, size, pair, false);
        for other in range_stepped(lane.y, size.pairs, lane.down) {
            let (r, s) = size.slots(other, is_odd);
            let left = rotation::<F>(team, size, other, comptime![!spectrum.is_hermitian]);
            let (a, b) = right.of_row(team.get(r, p), team.get(r, q));
            let (c, d) = right.of_row(team.get(s, p), team.get(s, q));
            let (a, c) = left.of_column(a, c);
            let (b, d) = left.of_column(b, d);
            // Zero the eliminated entries exactly: their rounding error would prevent convergence.
            let stays = other != pair || !size.rotates(pair, is_odd);
            team.set(r, p, a);
            team.set(r, q, b.kept_if(stays));
            team.set(s, p, c.kept_if(stays));
            team.set(s, q, d);
        }
        #[unroll]
        for side in 0..comptime![spectrum.sides()] {
            let (own, first) =
                (rotation::<F>(team, size, pair, comptime![side == 1]), size.vectors(side));
            for row in range_stepped(first + lane.y, first + size.n, lane.down) {
                let (a, b) = own.of_row(team.get(row, p), team.get(row, q));
                team.set(row, p, a);
                team.set(row, q, b);
            }
        }
    }
}

/// Stores the diagonal as sorted values, and leaves each position's phase and rank in the rotation rows. If
/// the team `fails`, nothing is sorted and the values and phases are NaN.
#[cube]
#[allow(clippy::too_many_arguments)]
fn store_values<F: Float>(
    team: &mut Team<F>,
    values: &mut View<F>,
    size: Size,
    offset: F,
    scale: F,
    fails: bool,
    nan: F,
    #[comptime] spectrum: Spectrum,
) {
    let (lane, row) = (team.lane.regrouped(1usize), 2 * size.pairs);
    for position in range_stepped(lane.y, size.n, lane.down) {
        let entry = team.get(size.slot(position), size.slot(position));
        let phase =
            if spectrum.is_hermitian { Value::<F>::real(F::new(1.0)) } else { entry.direction() };
        let value = entry.times(phase.conj()).re;
        team.set(
            row,
            position,
            Value::<F>::real(if spectrum.is_hermitian { value } else { -value.abs() }),
        );
        team.set(row + 1, position, phase.replaced_if(fails, Value::<F>::new(nan, nan)));
    }
    sync_cube();
    for position in range_stepped(lane.y, size.n, lane.down) {
        let key = team.get(row, position).re;
        let mut rank = 0usize;
        for other in 0..size.n {
            let rival = team.get(row, other).re;
            rank += select(rival < key || rival == key && other < position, 1usize, 0usize);
        }
        let rank = select(fails, position, rank);
        team.set(row + 2, position, Value::<F>::real(F::cast_from(rank as u32)));
        let value = if spectrum.is_hermitian { key + offset } else { key.abs() };
        team.store(values, 0usize, rank, Value::<F>::real(select(fails, nan, value / scale)));
    }
    sync_cube();
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn diagonalise<F: Float>(
    a: &View<F>,
    values: &mut View<F>,
    u: &mut View<F>,
    vh: &mut View<F>,
    grid: Grid,
    n: usize,
    nan: InputScalar,
    #[comptime] spectrum: Spectrum,
    #[comptime] shared_len: usize,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if CUBE_POS * grid.per_cube >= grid.count {
        terminate!();
    }
    let mut team = Team::<F>::of_thread(grid, shared_len);
    let (lane, size) = (team.lane, Size { n, pairs: n.div_ceil(2) });
    let scale = load::<F>(&mut team, a, size, spectrum);
    let offset = if spectrum.is_hermitian { centre::<F>(&mut team, size) } else { F::new(0.0) };

    let tolerance = epsilon::<F>() * epsilon::<F>() * F::new(0.25);
    let mut fails = false.runtime();
    let mut sweeps = MOST_SWEEPS.runtime();
    while sweeps > 0 {
        let sums = measure::<F>(&mut team, size, true);
        let is_sound = is_finite::<F>(sums.re + sums.im);
        let is_busy = is_sound && sums.re > sums.im * tolerance;
        fails = is_busy || !is_sound;
        let stops = team.may_stop(is_busy);
        sweeps = select(stops, 0, sweeps - 1);
        for round in 0..select(stops, 0, 2 * size.pairs) {
            if is_busy {
                find_rotations::<F>(&mut team, size, round % 2 == 1, spectrum);
            }
            sync_cube();
            if is_busy {
                apply_rotations::<F>(&mut team, size, round % 2 == 1, spectrum);
            }
            sync_cube();
        }
    }

    let nan = nan.get::<F>();
    store_values::<F>(&mut team, values, size, offset, scale, fails, nan, spectrum);
    if spectrum.has_vectors {
        for position in range_stepped(lane.x, n, lane.across) {
            let phase = team.get(2 * size.pairs + 1, position);
            let rank = u32::cast_from(team.get(2 * size.pairs + 2, position).re) as usize;
            for row in range_stepped(lane.y, n, lane.down) {
                let right = team.get(size.vectors(0usize) + row, size.slot(position));
                let left = team
                    .get(size.vectors(comptime![spectrum.sides() - 1]) + row, size.slot(position));
                team.store(u, row, rank, left.times(phase));
                team.store(vh, rank, row, right.conj().replaced_if(fails, phase));
            }
        }
    }
}
