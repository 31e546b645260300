//! Lays out the work of one cube: its stages, and how they pass values through shared memory.

use super::banks::{Access, Room, layout};
use super::recipe::{Factor, Recipe, Step};
use super::shape::Shape;
use super::tables::Tables;
use super::{
    Limits, Load, Part, Planes, SECTOR, Spectrum, Stage, Staging, Store, Sweep, Then, Tile,
    Writing, mirrors_columns,
};
use crate::formula::rader::{generators, powers};

/// Units run in groups of this many, or of a multiple.
pub(super) const PLANE: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct TileRequest<'a> {
    pub factor: Factor,
    /// Above one, each line is a plane of this many rows.
    pub rows: usize,
    /// The number of columns in the pass.
    pub columns: usize,
    pub load_across: bool,
    pub store_across: bool,
    /// Whether the tile's inputs are one run of memory, and whether its outputs are.
    pub load_dense: bool,
    pub store_dense: bool,
    /// Whether its inputs have twiddles, from the passes before.
    pub rotates: bool,
    /// Whether it multiplies by a spectrum, and transforms again.
    pub convolves: bool,
    pub load: Load,
    pub store: Store,
    pub limits: &'a Limits,
}

/// The fewest adjacent values that move at full speed: 64 bytes of each buffer, in f32.
fn shortest_run(planes: Planes) -> usize {
    if planes == Planes::Paired { SECTOR } else { 2 * SECTOR }
}

impl<'a> TileRequest<'a> {
    /// For lines whose values are adjacent, and that lie anywhere.
    pub fn new(
        recipe: &Recipe,
        step: &Step,
        (load, store): (Load, Store),
        limits: &'a Limits,
    ) -> Self {
        let columns = recipe.padded_len / step.factor.points;
        Self {
            factor: step.factor,
            rows: 1,
            columns,
            load_across: columns > 1,
            store_across: step.store_span > 1,
            load_dense: false,
            store_dense: false,
            rotates: step.load_span > 1,
            convolves: step.convolves || step.factor.len != step.factor.points,
            load,
            store,
            limits,
        }
    }

    /// `spectrum` is what it multiplies by, if it convolves.
    pub fn plan(&self, spectrum: Option<Spectrum>, tables: &mut Tables) -> Tile {
        let (shape, occupancy) = self.shape();
        let place_bytes = self.limits.place_bytes(shape.takes_turns);
        let [most, share] =
            [self.limits.shared_bytes, occupancy.share].map(|bytes| bytes / place_bytes);
        let room = Room { place_bytes, most, share };

        let mut stages = self.stages(&shape, spectrum, tables);
        let (first, last) = (stages[0].sweep, stages[stages.len() - 1].sweep);
        let staged_load = self.stages_load(first.width).then(|| self.staged_load(first, room));
        let staged_store = self.stages_store(last.width).then(|| self.staged_store(last, room));

        let mut shared_len = 1;
        for staging in [staged_load, staged_store].into_iter().flatten() {
            shared_len = shared_len.max(first.lines * staging.pitch);
        }
        let row_stages = shape.radices.len();
        for index in 1..stages.len() {
            let (stage, next) = (stages[index - 1], stages[index]);
            let then = match stage.then {
                Then::Store if self.rows > 1 && index == row_stages => {
                    self.transpose(stage, next, room)
                }
                Then::Store => exchange(stage, next, room),
                multiply => multiply,
            };
            if let Some(layout) = then.layout() {
                shared_len = shared_len.max(next.sweep.lines * layout.pitch);
            }
            stages[index - 1].then = then;
        }
        Tile {
            points: self.factor.points,
            chirp: self.factor.is_bluestein().then(|| tables.chirp(self.factor.points)),
            rader: self.factor.is_rader().then(|| tables.rader(self.factor.points)),
            rows: self.rows,
            lines: shape.lines,
            units: shape.units,
            part: if shape.takes_turns { Part::Imaginary } else { Part::Both },
            shared_len,
            staged_load,
            stages,
            staged_store,
            unrolls_copies: !self.limits.emulated,
        }
    }

    pub fn mirrors_columns(&self) -> bool {
        mirrors_columns(self.columns, &self.load, &self.store)
    }

    /// Whether neighbouring units take neighbouring lines. Rader's algorithm wants that too, since the
    /// same scattered place of each lies in a different bank.
    pub fn deals_across(&self) -> bool {
        self.load_across || self.factor.is_rader()
    }

    /// The stages, with no exchanges between them yet.
    fn stages(&self, shape: &Shape, spectrum: Option<Spectrum>, tables: &mut Tables) -> Vec<Stage> {
        let (lines, units, mut radices) = (shape.lines, shape.units, shape.radices.clone());
        // A spectrum takes its share of the cache.
        let cached_twiddles = if self.convolves { 128 } else { 2048 };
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
        let across = self.deals_across();
        let mut stages = chain(&radices, lines * self.rows, across);
        if self.rows > 1 {
            stages.extend(chain(&self.limits.radices(self.rows), lines * self.factor.len, true));
            return stages;
        }
        if let Some(spectrum) = spectrum {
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

    fn transpose(&self, Stage { sweep, .. }: Stage, next: Stage, room: Room) -> Then {
        let (rows, len) = (self.rows, self.factor.len);
        let write = Access { sweep, place: &|row, j| (row / rows * len + j, row % rows) };
        Then::Transpose(layout(rows, rows, [write, Access::in_order(next.sweep)], room))
    }

    /// Whether a first stage of this width needs values of other units, or would read short runs.
    pub fn stages_load(&self, width: usize) -> bool {
        let is_short =
            !self.load_across && self.factor.len > 1 && width < shortest_run(self.load.planes);
        is_short || self.load.paired_bins().is_some() || self.factor.is_rader()
    }

    /// Whether a wide last stage would write parts of sectors. A tile that convolves has other limits.
    pub fn splits_sectors(&self, width: usize) -> bool {
        !self.convolves && self.store.planes == Planes::Split && !width.is_multiple_of(SECTOR)
    }

    /// Whether a last stage of this width needs values of other units, or would write parts of sectors.
    pub fn stages_store(&self, width: usize) -> bool {
        let is_ragged = match width < PLANE {
            true => !width.is_multiple_of(shortest_run(self.store.planes)),
            // Only a run can mend these.
            false => self.store_dense && self.splits_sectors(width),
        };
        (is_ragged && !self.store_across && self.rows == 1 && self.factor.len > 1)
            || matches!(self.store.writing, Writing::Overlapped { .. })
            || self.store.paired_bins().is_some()
            || self.factor.is_rader()
    }

    fn staged_load(&self, first: Sweep, room: Room) -> Staging {
        let copy = match self.load.paired_bins() {
            Some(_) => self.pairs_of_bins(first, self.load_across),
            None => Sweep { width: self.factor.points, across: self.load_across, ..first },
        };
        self.staging(copy, first, self.load_dense, room)
    }

    fn staged_store(&self, last: Sweep, room: Room) -> Staging {
        let copy = match self.store.paired_bins() {
            Some(_) if self.store_dense => {
                Sweep { width: self.factor.points + 1, across: false, ..last }
            }
            Some(_) => self.pairs_of_bins(last, self.store_across),
            None => Sweep { width: self.factor.points, across: self.store_across, ..last },
        };
        self.staging(copy, last, self.store_dense, room)
    }

    /// A sweep whose items are each a bin and its mirror image. Within a line, it leaves out the middle bin.
    fn pairs_of_bins(&self, stage: Sweep, across: bool) -> Sweep {
        match self.mirrors_columns() {
            true => Sweep { lines: stage.lines / 2, width: self.factor.points, across, ..stage },
            false => Sweep { width: self.factor.points.div_ceil(2), across, ..stage },
        }
    }

    fn staging(&self, copy: Sweep, stage: Sweep, is_run: bool, room: Room) -> Staging {
        let points = self.factor.points;
        let order: Vec<_> = match self.factor.is_rader() {
            true => powers(generators(points)[0], points).collect(),
            false => (0..stage.width).collect(),
        };
        let of_stage = Access { sweep: stage, place: &|line, j| (line, order[j]) };
        let accesses = [Access::in_order(copy), of_stage];
        Staging { sweep: copy, pitch: layout(points, points, accesses, room).pitch, is_run }
    }
}

fn exchange(Stage { radix, span, sweep, .. }: Stage, next: Stage, room: Room) -> Then {
    let write = Access { sweep, place: &|line, j| (line, j / span * span * radix + j % span) };
    let accesses = [write, Access::in_order(next.sweep)];
    Then::Exchange(layout(sweep.width * radix, span * radix, accesses, room))
}
