//! A team of threads, and its block of shared memory. The teams of a cube keep in step, so every barrier
//! is the cube's.

use cubecl::prelude::*;

use crate::kernel::complex::{Pair, Value, constant};
use crate::kernel::view::View;

/// See [`Teams`](crate::plan::teams::Teams).
#[derive(CubeLaunch, CubeType, Clone, Copy)]
pub(super) struct Grid {
    pub count: usize,
    pub per_cube: usize,
    pub down: usize,
    pub across: usize,
    pub rows: usize,
    pub pitch: usize,
    pub stride: usize,
}

/// A thread's place in its team. It takes every `down`-th row from `y`, and every `across`-th column from `x`.
#[derive(CubeType, Clone, Copy)]
pub(super) struct Lane {
    pub x: usize,
    pub y: usize,
    pub across: usize,
    pub down: usize,
}

#[cube]
impl Lane {
    fn new(threads: usize, across: usize) -> Lane {
        let number = UNIT_POS as usize % threads;
        Lane { x: number % across, y: number / across, across, down: threads / across }
    }

    /// This thread's place if the team is rearranged to be `across` threads wide.
    pub fn regrouped(self, across: usize) -> Lane {
        Lane::new(self.across * self.down, across)
    }

    pub fn is_first(self) -> bool {
        self.x + self.y == 0
    }
}

#[derive(CubeType)]
pub(super) struct Team<F: Float> {
    shared: SharedMemory<Pair<F>>,
    origin: usize,
    grid: Grid,
    pub lane: Lane,
    /// Spare teams repeat the last one's work, and store nothing.
    pub index: usize,
    pub exists: bool,
}

#[cube]
impl<F: Float> Team<F> {
    pub fn of_thread(grid: Grid, #[comptime] shared_len: usize) -> Team<F> {
        let threads = grid.across * grid.down;
        let own = UNIT_POS as usize / threads;
        let index = CUBE_POS * grid.per_cube + own;
        Team::<F> {
            shared: SharedMemory::<Pair<F>>::new(shared_len),
            origin: own * grid.stride,
            grid,
            lane: Lane::new(threads, grid.across),
            index: min(index, grid.count - 1),
            exists: index < grid.count,
        }
    }

    pub fn get(&self, row: usize, column: usize) -> Value<F> {
        Value::<F>::from_pair(self.shared[self.origin + row * self.grid.pitch + column])
    }

    pub fn set(&mut self, row: usize, column: usize, value: Value<F>) {
        self.shared[self.origin + row * self.grid.pitch + column] = value.pair();
    }

    /// Fills the top left of the block with the team's matrix.
    pub fn load(&mut self, matrix: &View<F>, rows: usize, columns: usize) {
        let (lane, start) = (self.lane, matrix.outer.offset(self.index));
        for column in range_stepped(lane.x, columns, lane.across) {
            for row in range_stepped(lane.y, rows, lane.down) {
                self.set(
                    row,
                    column,
                    matrix.read(start + row * matrix.down + column * matrix.across),
                );
            }
        }
    }

    /// Writes one value of the team's matrix.
    pub fn store(&self, matrix: &mut View<F>, row: usize, column: usize, value: Value<F>) {
        if self.exists {
            let at = matrix.outer.offset(self.index) + row * matrix.down + column * matrix.across;
            matrix.write(at, value);
        }
    }

    /// Subtracts `factor` times column `source` from column `target`, in the lane's rows of `start..end`.
    pub fn subtract(
        &mut self,
        lane: Lane,
        start: usize,
        end: usize,
        source: usize,
        target: usize,
        factor: Value<F>,
    ) {
        let (step, limit) = (lane.down * self.grid.pitch, self.origin + end * self.grid.pitch);
        let mut row = self.origin + (start + lane.y) * self.grid.pitch;
        // Compilers cannot move a load past a store that may alias it, so the loads are batched explicitly.
        while row + 3 * step < limit {
            let mut results = Sequence::<Value<F>>::new();
            #[unroll]
            for offset in 0..4usize {
                results.push(self.difference(row + offset * step, source, target, factor));
            }
            #[unroll]
            for offset in 0..4usize {
                self.shared[row + offset * step + target] = results[offset].pair();
            }
            row += 4 * step;
        }
        while row < limit {
            self.shared[row + target] = self.difference(row, source, target, factor).pair();
            row += step;
        }
    }

    fn difference(&self, row: usize, source: usize, target: usize, factor: Value<F>) -> Value<F> {
        let (source, target) = (self.shared[row + source], self.shared[row + target]);
        Value::<F>::from_pair(target).minus(Value::<F>::from_pair(source).times(factor))
    }

    /// Publishes a value (a "note") to the team, in scratch row `lane.y` below the block.
    pub fn note(&mut self, column: usize, value: Value<F>) {
        self.set(self.grid.rows + self.lane.y, column, value);
    }

    pub fn noted(&self, y: usize, column: usize) -> Value<F> {
        self.get(self.grid.rows + y, column)
    }

    /// The sum of the notes in one column.
    pub fn noted_sum(&self, column: usize) -> Value<F> {
        let mut sum = Value::<F>::zero().pair();
        for y in 0..self.lane.down {
            sum += self.noted(y, column).pair();
        }
        Value::<F>::from_pair(sum)
    }

    /// The sum of `own` over all threads of the team.
    pub fn total(&mut self, own: Value<F>) -> Value<F> {
        self.note(self.lane.x, own);
        sync_cube();
        let column = self.noted_sum(self.lane.x);
        sync_cube();
        self.note(self.lane.x, column);
        sync_cube();
        let mut sum = Value::<F>::zero().pair();
        for x in 0..self.lane.across {
            sum += self.noted(0usize, x).pair();
        }
        sync_cube();
        Value::<F>::from_pair(sum)
    }

    /// Whether the cube may leave a loop because none of its teams `is_busy`. Always false in a browser,
    /// which rejects a barrier in a loop whose length depends on shared memory; teams idle instead.
    ///
    /// Leave by the loop's condition: CubeCL turns a `break` into invalid SPIR-V.
    pub fn may_stop(&mut self, is_busy: bool) -> bool {
        let mut may_stop = comptime![!cfg!(target_family = "wasm")].runtime();
        if comptime![!cfg!(target_family = "wasm")] {
            if self.lane.is_first() {
                self.note(0usize, Value::<F>::real(select(is_busy, F::new(1.0), F::new(0.0))));
            }
            sync_cube();
            for team in 0..self.grid.per_cube {
                let note = self.shared[team * self.grid.stride + self.grid.rows * self.grid.pitch];
                may_stop = may_stop && note[0] == F::new(0.0);
            }
            sync_cube();
        }
        may_stop
    }
}

/// A power of two that brings `size` near one, so that squares stay in range and nothing is rounded.
#[cube]
pub(super) fn range_factor<F: Float>(size: F) -> F {
    let bytes = F::type_size();
    let mut factor = F::new(1.0);
    #[unroll]
    for step in 0..comptime![if bytes == 8 { 7usize } else { 4 }] {
        let large = comptime![2f64.powi((if bytes == 8 { 512 } else { 64 }) >> step)];
        let (scaled, up, down) =
            (size * factor, constant::<F>(large), constant::<F>(comptime![1.0 / large]));
        factor *= select(scaled > up, down, select(scaled < down, up, F::new(1.0)));
    }
    factor
}

/// Tests the bits, since some shader compilers assume all floats are finite. `value` must be in f32's range.
#[cube]
pub(super) fn is_finite<F: Float>(value: F) -> bool {
    u32::reinterpret(f32::cast_from(value)) & 0x7f80_0000u32 != 0x7f80_0000u32
}
