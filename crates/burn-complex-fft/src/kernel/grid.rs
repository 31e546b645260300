//! Which lines a cube owns, and which of its items each unit takes.

use cubecl::prelude::*;

use crate::plan::{Pass, Sweep};

/// An axis along which lines lie, with the distance between neighbours in each buffer.
#[derive(CubeLaunch, CubeType, Clone, Copy)]
pub(super) struct Axis {
    pub len: usize,
    pub source: usize,
    pub target: usize,
    /// For an axis of frames, the hop.
    pub shift: usize,
}

/// A tile takes neighbouring lines of `inner`, at one position of each `outer` axis.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Grid {
    pub cubes: usize,
    /// The number of tiles along `inner`.
    pub tiles: usize,
    pub inner: Axis,
    pub outer: Sequence<Axis>,
}

/// Where a line starts.
#[derive(CubeType, Clone, Copy)]
pub(super) struct Line {
    pub source: usize,
    pub target: usize,
    /// For a frame, its position in the padded signal.
    pub shift: usize,
    /// Its position along the inner axis.
    pub number: usize,
    /// False past the end of that axis, where it repeats the last line and must not be stored.
    pub exists: bool,
}

#[cube]
impl Line {
    /// Where this line's input `index` lies in the whole transform.
    pub fn input_index(self, index: usize, #[comptime] pass: &Pass) -> usize {
        if comptime![pass.columns > 1] { index * pass.columns + self.number } else { index }
    }

    /// Where this line's output `index` lies in the whole transform.
    pub fn output_index(self, index: usize, #[comptime] pass: &Pass) -> usize {
        if comptime![pass.columns > 1] {
            let span = pass.store_span;
            self.number / span * comptime![span * pass.tile.len] + self.number % span + index * span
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
}

#[cube]
impl Lines {
    pub fn of_cube(grid: &Grid, #[comptime] pass: &Pass) -> Lines {
        let axes = comptime![grid.outer.len()];
        let mut rest = CUBE_POS / grid.tiles;
        let mut source = 0usize;
        let mut target = 0usize;
        let mut shift = 0usize;
        #[unroll]
        for index in 0..axes {
            let axis = grid.outer[index];
            let position = if comptime![index + 1 == axes] { rest } else { rest % axis.len };
            source += position * axis.source;
            target += position * axis.target;
            shift += position * axis.shift;
            rest /= axis.len;
        }
        let number = CUBE_POS % grid.tiles * comptime![pass.advance()];
        Lines { origin: Line { source, target, shift, number, exists: true }, inner: grid.inner }
    }

    /// Line `index` of the tile. One that lies outside the axis is clamped to it, so that loads
    /// need no branch.
    pub fn get(self, index: usize, #[comptime] pass: &Pass) -> Line {
        let lead = comptime![pass.store.lead()];
        let wanted = if comptime![lead > 0] {
            max(self.origin.number + index, lead) - lead
        } else {
            self.origin.number + index
        };
        let number = min(wanted, self.inner.len - 1);
        let exists = wanted < self.inner.len;
        if comptime![pass.columns > 1] {
            Line {
                source: self.origin.source,
                target: self.origin.target,
                shift: self.origin.shift,
                number,
                exists,
            }
        } else {
            Line {
                source: self.origin.source + number * self.inner.source,
                target: self.origin.target + number * self.inner.target,
                shift: self.origin.shift + number * self.inner.shift,
                number,
                exists,
            }
        }
    }
}

/// A unit's work in one round of a sweep.
#[derive(CubeType, Clone, Copy)]
pub(super) struct Item {
    pub line: usize,
    pub index: usize,
    /// False for the spare units of the last round, which repeat the last item.
    pub live: bool,
}

#[cube]
impl Item {
    pub fn of_round(round: usize, #[comptime] sweep: Sweep) -> Item {
        let unit = UNIT_POS_X as usize;
        let units = sweep.units;
        let period = comptime![if sweep.across { sweep.lines } else { sweep.width }];
        let last_round = comptime![sweep.rounds() - 1];
        let spare = comptime![sweep.rounds() * units - sweep.items()];
        let live = if comptime![spare == 0] {
            true.runtime()
        } else {
            select(round < last_round, true, unit < comptime![units - spare])
        };
        let unit = select(live, unit, comptime![units - spare - 1]);

        // Where it can, this splits `round·units + unit` so that rounds differ only by constants.
        let (slow, fast) = if comptime![units.is_multiple_of(period)] {
            (unit / period + round * comptime![units / period], unit % period)
        } else if comptime![period.is_multiple_of(units)] {
            let rounds_per_period = comptime![period / units];
            (round / rounds_per_period, unit + round % rounds_per_period * units)
        } else {
            ((unit + round * units) / period, (unit + round * units) % period)
        };
        if comptime![sweep.across] {
            Item { line: fast, index: slow, live }
        } else {
            Item { line: slow, index: fast, live }
        }
    }
}
