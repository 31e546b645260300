//! What one tile must do, before its shape is chosen.

use super::budget::Budget;
use super::pass::mirrors_columns;
use super::recipe::{Factor, Recipe, Step};
use super::transfer::{Format, Load, SECTOR, Store, Writing};

/// Threads run in groups of this many, or of a multiple.
pub(super) const WARP: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct TileRequest {
    pub factor: Factor,
    /// Above one, each line is a matrix of this many rows.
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
    pub limits: Budget,
}

/// The fewest adjacent values that move at full speed: 64 bytes of each buffer, in f32.
fn shortest_run(format: Format) -> usize {
    if format == Format::Interleaved { SECTOR } else { 2 * SECTOR }
}

impl TileRequest {
    /// For lines whose values are adjacent, and that lie anywhere.
    pub fn new(recipe: &Recipe, step: &Step, (load, store): (Load, Store), limits: Budget) -> Self {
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

    pub fn mirrors_columns(&self) -> bool {
        mirrors_columns(self.columns, &self.load, &self.store)
    }

    /// Whether neighbouring threads take neighbouring lines. Rader's algorithm wants that too, since the
    /// same scattered place of each lies in a different bank.
    pub fn deals_across(&self) -> bool {
        self.load_across || self.factor.is_rader()
    }

    /// Whether a first stage of this width needs values of other threads, or would read short runs.
    pub fn stages_load(&self, width: usize) -> bool {
        let is_short =
            !self.load_across && self.factor.len > 1 && width < shortest_run(self.load.format);
        is_short || self.load.paired_bins().is_some() || self.factor.is_rader()
    }

    /// Whether a wide last stage would write parts of sectors. A tile that convolves has other limits.
    pub fn splits_sectors(&self, width: usize) -> bool {
        !self.convolves && self.store.format == Format::Split && !width.is_multiple_of(SECTOR)
    }

    /// Whether a last stage of this width needs values of other threads, or would write parts of sectors.
    pub fn stages_store(&self, width: usize) -> bool {
        let is_ragged = match width < WARP {
            true => !width.is_multiple_of(shortest_run(self.store.format)),
            // Only a run can mend these.
            false => self.store_dense && self.splits_sectors(width),
        };
        (is_ragged && !self.store_across && self.rows == 1 && self.factor.len > 1)
            || matches!(self.store.writing, Writing::Overlapped { .. })
            || self.store.paired_bins().is_some()
            || self.factor.is_rader()
    }
}

/// One way to do it.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    /// Those of one transform along a line.
    pub radices: Vec<usize>,
    pub lines: usize,
    pub threads: usize,
    pub takes_turns: bool,
}
