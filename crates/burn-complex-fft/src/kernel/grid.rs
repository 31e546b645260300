//! Which lines a cube owns, and which of its items each thread takes.

use burn_complex::contract::cube::at_most;
use cubecl::prelude::*;

use crate::plan::{Partition, Pass};

/// An axis along which lines lie, with the distance between neighbours in each buffer.
#[derive(CubeLaunch, CubeType, Clone, Copy)]
pub(super) struct Axis {
    pub len: usize,
    pub source: usize,
    pub target: usize,
    /// For an axis of frames, the hop.
    pub shift: usize,
    /// For a convolution, the distance between the filter's spectra.
    pub filter: usize,
}

/// A tile takes neighbouring lines of `inner`, at one position of each `outer` axis.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Grid {
    pub cubes: usize,
    /// The number of tiles along `inner`.
    pub tiles: usize,
    /// 1 if cubes take the tiles in reverse order, else 0.
    pub backwards: usize,
    pub inner: Axis,
    pub outer: Sequence<Axis>,
    /// Where lines are matrices, the distance between rows in the source.
    pub row_stride: usize,
    /// Where lines are matrices, the distance between columns in the target.
    pub column_stride: usize,
}

/// Where a line starts.
#[derive(CubeType, Clone, Copy)]
pub(super) struct Line {
    pub source: usize,
    pub target: usize,
    /// For a frame, its position in the padded signal.
    pub shift: usize,
    pub filter: usize,
    /// The line's index along the inner axis.
    pub number: usize,
    /// False past the end of the inner axis. Such a line repeats the last one, and must not be stored.
    pub exists: bool,
}

#[cube]
impl Line {
    pub fn moved(self, source: usize, target: usize) -> Line {
        Line {
            source: self.source + source,
            target: self.target + target,
            shift: self.shift,
            filter: self.filter,
            number: self.number,
            exists: self.exists,
        }
    }

    pub fn with_target(self, target: usize) -> Line {
        Line {
            source: self.source,
            target,
            shift: self.shift,
            filter: self.filter,
            number: self.number,
            exists: self.exists,
        }
    }

    /// Where this line's input `index` lies in the whole transform.
    pub fn input_index(self, index: usize, #[comptime] pass: &Pass) -> usize {
        if comptime![pass.columns > 1] { index * pass.columns + self.number } else { index }
    }

    /// Where this line's output `index` lies in the whole transform.
    pub fn output_index(self, index: usize, #[comptime] pass: &Pass) -> usize {
        if comptime![pass.columns > 1] {
            let span = pass.store_span;
            self.number / span * comptime![span * pass.tile.points]
                + self.number % span
                + index * span
        } else {
            index
        }
    }
}

/// The lines of this cube.
#[derive(CubeType, Clone, Copy)]
pub(super) struct Lines {
    pub origin: Line,
    pub inner: Axis,
    pub row_stride: usize,
    pub column_stride: usize,
}

#[cube]
impl Lines {
    pub fn of_cube(grid: &Grid, #[comptime] pass: &Pass) -> Lines {
        let axes = comptime![grid.outer.len()];
        let cube = select(grid.backwards == 1, grid.cubes - 1 - CUBE_POS, CUBE_POS);
        let mut rest = cube / grid.tiles;
        let mut source = 0usize;
        let mut target = 0usize;
        let mut shift = 0usize;
        let mut filter = 0usize;
        #[unroll]
        for index in 0..axes {
            let axis = grid.outer[index];
            let position = if comptime![index + 1 == axes] { rest } else { rest % axis.len };
            source += position * axis.source;
            target += position * axis.target;
            shift += position * axis.shift;
            filter += position * axis.filter;
            rest /= axis.len;
        }
        let tile = if comptime![axes == 0] { cube } else { cube % grid.tiles };
        let number = tile * comptime![pass.advance()];
        Lines {
            origin: Line { source, target, shift, filter, number, exists: true },
            inner: grid.inner,
            row_stride: grid.row_stride,
            column_stride: grid.column_stride,
        }
    }

    /// How many of the tile's lines exist.
    pub fn count(self, #[comptime] pass: &Pass) -> usize {
        at_most(self.inner.len - self.origin.number, pass.tile.lines)
    }

    /// Line `index` of the tile. One that lies outside the axis is clamped to it, so that loads
    /// need no branch.
    pub fn get(self, index: usize, #[comptime] pass: &Pass) -> Line {
        let lead = comptime![pass.store.lead()];
        if comptime![pass.mirrors_columns()] {
            let half = comptime![pass.advance()];
            let columns = pass.columns;
            let wanted = self.origin.number + index % half;
            let low = at_most(wanted, comptime![columns / 2]);
            let is_low = index < half;
            // A column that is its own mirror image is loaded twice, but only one copy is marked as existing.
            let exists = wanted == low && (is_low || (low > 0 && 2 * low < columns));
            self.column(select(is_low || low == 0, low, columns - low), exists)
        } else {
            let wanted = if comptime![lead > 0] {
                self.origin.number + index - at_most(self.origin.number + index, lead)
            } else {
                self.origin.number + index
            };
            if comptime![pass.columns > 1] {
                let number = at_most(wanted, comptime![pass.columns - 1]);
                self.column(number, wanted == number)
            } else {
                let number = min(wanted, self.inner.len - 1);
                Line {
                    source: self.origin.source + number * self.inner.source,
                    target: self.origin.target + number * self.inner.target,
                    shift: self.origin.shift + number * self.inner.shift,
                    filter: self.origin.filter + number * self.inner.filter,
                    number,
                    exists: wanted == number,
                }
            }
        }
    }

    /// Line `index` of the first stage, which in a matrix is a row.
    pub fn input(self, index: usize, #[comptime] pass: &Pass) -> Line {
        let rows = pass.tile.rows;
        if comptime![rows > 1] {
            self.get(index / rows, pass).moved(index % rows * self.row_stride, 0usize)
        } else {
            self.get(index, pass)
        }
    }

    /// Line `index` of the last stage, which in a matrix is a column.
    pub fn output(self, index: usize, #[comptime] pass: &Pass) -> Line {
        let columns = pass.tile.points;
        if comptime![pass.tile.rows > 1] {
            self.get(index / columns, pass).moved(0usize, index % columns * self.column_stride)
        } else {
            self.get(index, pass)
        }
    }

    fn column(self, number: usize, exists: bool) -> Line {
        let origin = self.origin;
        Line {
            source: origin.source,
            target: origin.target,
            shift: origin.shift,
            filter: origin.filter,
            number,
            exists,
        }
    }
}

/// A thread's work in one round of a partition.
#[derive(CubeType, Clone, Copy)]
pub(super) struct Item {
    pub line: usize,
    pub index: usize,
    /// False for the spare threads of the last round, which repeat the last item.
    pub live: bool,
}

#[cube]
impl Item {
    pub fn of_round(round: usize, #[comptime] partition: Partition) -> Item {
        // Divisions are cheaper in 32 bits, whatever the width of an address.
        let (thread, round) = (UNIT_POS_X, round as u32);
        let threads = comptime![partition.threads as u32];
        let period =
            comptime![(if partition.across { partition.lines } else { partition.width }) as u32];
        let last_round = comptime![partition.rounds() as u32 - 1];
        let spare = comptime![(partition.rounds() * partition.threads - partition.items()) as u32];
        let live = if comptime![spare == 0] {
            true.runtime()
        } else {
            select(round < last_round, true, thread < comptime![threads - spare])
        };
        let thread = select(live, thread, comptime![threads - spare - 1]);

        // Where it can, this splits `round·threads + thread` so that rounds differ only by constants.
        let (slow, fast) = if comptime![threads.is_multiple_of(period)] {
            (thread / period + round * comptime![threads / period], thread % period)
        } else if comptime![period.is_multiple_of(threads)] {
            let rounds_per_period = comptime![period / threads];
            (round / rounds_per_period, thread + round % rounds_per_period * threads)
        } else {
            ((thread + round * threads) / period, (thread + round * threads) % period)
        };
        if comptime![partition.across] {
            Item { line: fast as usize, index: slow as usize, live }
        } else {
            Item { line: slow as usize, index: fast as usize, live }
        }
    }
}
