//! Lays out the work of one cube: its stages, and how they pass values through shared memory.

use super::banks::{Access, layout};
use super::recipe::{Factor, MIN_COLUMNS};
use super::tables::Tables;
use super::{
    Limits, Load, Planes, Spectrum, Stage, Staging, Store, Sweep, Then, Tile, Writing,
    mirrors_columns,
};
use crate::formula::rader::{generators, powers};

/// Units run in groups of this many, or of a multiple.
pub(super) const PLANE: usize = 32;

pub(super) struct TileRequest<'a> {
    pub factor: Factor,
    /// Above one, each line is a plane of this many rows.
    pub rows: usize,
    /// The number of columns in the pass.
    pub columns: usize,
    pub load_across: bool,
    pub store_across: bool,
    /// Set if the tile multiplies by this and transforms again.
    pub spectrum: Option<Spectrum>,
    pub load: &'a Load,
    pub store: &'a Store,
    pub limits: &'a Limits,
}

/// The fewest adjacent values that move at full speed: 64 bytes of each buffer, in f32.
fn shortest_run(planes: Planes) -> usize {
    if planes == Planes::Paired { MIN_COLUMNS } else { 2 * MIN_COLUMNS }
}

impl TileRequest<'_> {
    pub fn plan(&self, tables: &mut Tables) -> Tile {
        let (lines, units) = self.shape();
        let aside = if self.factor.is_rader() { lines } else { 0 };
        let shared_bytes = self.limits.shared_bytes - aside * self.limits.value_bytes;
        let request = TileRequest { limits: &Limits { shared_bytes, ..*self.limits }, ..*self };
        let tile = request.lay_out(lines, units, tables);
        let rader = (aside > 0).then(|| tables.rader(self.factor.points, tile.shared_len));
        Tile { rader, shared_len: tile.shared_len + aside, ..tile }
    }

    fn lay_out(&self, lines: usize, units: usize, tables: &mut Tables) -> Tile {
        let mut stages = self.stages(lines, units, tables);
        let (first, last) = (stages[0].sweep, stages[stages.len() - 1].sweep);
        let (staged_load, staged_store) = (self.staged_load(first), self.staged_store(last));

        let mut shared_len = 1;
        for staging in [staged_load, staged_store].into_iter().flatten() {
            shared_len = shared_len.max(first.lines * staging.pitch);
        }
        let row_stages = self.radices().len();
        for index in 1..stages.len() {
            let (stage, next) = (stages[index - 1], stages[index]);
            let then = match stage.then {
                Then::Store if self.rows > 1 && index == row_stages => self.transpose(stage, next),
                Then::Store => self.exchange(stage, next),
                multiply => multiply,
            };
            if let Then::Exchange(layout) | Then::Transpose(layout) = then {
                shared_len = shared_len.max(next.sweep.lines * layout.pitch);
            }
            stages[index - 1].then = then;
        }
        Tile {
            points: self.factor.points,
            chirp: self.factor.is_bluestein().then(|| tables.chirp(self.factor.points)),
            rader: None,
            rows: self.rows,
            lines,
            units,
            shared_len,
            staged_load,
            stages,
            staged_store,
            unrolls_copies: !self.limits.emulated,
        }
    }

    pub fn mirrors_columns(&self) -> bool {
        mirrors_columns(self.columns, self.load, self.store)
    }

    pub fn radices(&self) -> Vec<usize> {
        self.factor.radices(self.columns > 1 || self.spectrum.is_some(), self.limits)
    }

    /// The stages, with no exchanges between them yet.
    fn stages(&self, lines: usize, units: usize, tables: &mut Tables) -> Vec<Stage> {
        // A spectrum takes its share of the cache.
        let cached_twiddles = if self.spectrum.is_some() { 128 } else { 2048 };
        let mut chain = |radices: &[usize], lines: usize, across: bool| -> Vec<Stage> {
            let (len, mut span) = (radices.iter().product::<usize>(), 1);
            let stages = radices.iter().map(|&radix| {
                let stage = Stage {
                    radix,
                    span,
                    sweep: Sweep { lines, width: len / radix, units, across },
                    twiddles: tables.stage(radix, span),
                    derives_twiddles: radix * span > cached_twiddles,
                    then: Then::Store,
                };
                span *= radix;
                stage
            });
            stages.collect()
        };
        let mut radices = self.radices();
        // The same scattered place of neighbouring lines lies in different banks.
        let across = self.load_across || self.factor.is_rader();
        let mut stages = chain(&radices, lines * self.rows, across);
        if self.rows > 1 {
            stages.extend(chain(&self.limits.radices(self.rows), lines * self.factor.len, true));
            return stages;
        }
        if let Some(spectrum) = self.spectrum {
            stages[radices.len() - 1].then = Then::Multiply(spectrum);
            radices.reverse();
            stages.extend(chain(&radices, lines, across));
        }
        // An exchange lets the last stage deal its work in the order that suits the store.
        if let (true, Some(last)) = (radices.len() > 1, stages.last_mut()) {
            last.sweep.across = self.store_across || self.factor.is_rader();
        }
        stages
    }

    fn exchange(&self, Stage { radix, span, sweep, .. }: Stage, next: Stage) -> Then {
        let write = Access { sweep, place: &|line, j| (line, j / span * span * radix + j % span) };
        let accesses = [write, Access::in_order(next.sweep)];
        Then::Exchange(layout(sweep.width * radix, span * radix, accesses, self.limits))
    }

    fn transpose(&self, Stage { sweep, .. }: Stage, next: Stage) -> Then {
        let (rows, len) = (self.rows, self.factor.len);
        let write = Access { sweep, place: &|row, j| (row / rows * len + j, row % rows) };
        Then::Transpose(layout(rows, rows, [write, Access::in_order(next.sweep)], self.limits))
    }

    /// Set if the load needs values of other units, or would read short runs.
    fn staged_load(&self, first: Sweep) -> Option<Staging> {
        let is_direct = self.load_across
            || self.factor.len == 1
            || first.width >= shortest_run(self.load.planes);
        let copy = match self.load.paired_bins() {
            Some(_) => self.pairs_of_bins(first, self.load_across),
            None if is_direct && !self.factor.is_rader() => return None,
            None => Sweep { width: self.factor.points, across: self.load_across, ..first },
        };
        Some(self.staging(copy, first))
    }

    /// Set if the store needs values of other units, or would write short runs.
    fn staged_store(&self, last: Sweep) -> Option<Staging> {
        let is_ragged =
            last.width < PLANE && !last.width.is_multiple_of(shortest_run(self.store.planes));
        let is_needed = matches!(self.store.writing, Writing::Overlapped { .. })
            || self.factor.is_rader()
            || (!self.store_across && self.rows == 1 && self.factor.len > 1 && is_ragged);
        let copy = match self.store.paired_bins() {
            Some(_) => self.pairs_of_bins(last, self.store_across),
            None if !is_needed => return None,
            None => Sweep { width: self.factor.points, across: self.store_across, ..last },
        };
        Some(self.staging(copy, last))
    }

    /// A sweep whose items are each a bin and its mirror image.
    fn pairs_of_bins(&self, stage: Sweep, across: bool) -> Sweep {
        match self.mirrors_columns() {
            true => Sweep { lines: stage.lines / 2, width: self.factor.points, across, ..stage },
            false => Sweep { width: self.factor.points / 2 + 1, across, ..stage },
        }
    }

    fn staging(&self, copy: Sweep, stage: Sweep) -> Staging {
        let points = self.factor.points;
        let order: Vec<_> = match self.factor.is_rader() {
            true => powers(generators(points)[0], points).collect(),
            false => (0..stage.width).collect(),
        };
        let of_stage = Access { sweep: stage, place: &|line, j| (line, order[j]) };
        let accesses = [Access::in_order(copy), of_stage];
        Staging { sweep: copy, pitch: layout(points, points, accesses, self.limits).pitch }
    }
}
