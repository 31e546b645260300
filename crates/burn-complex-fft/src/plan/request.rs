//! What one tile must do, before its shape is chosen.

use super::budget::Budget;
use super::pass::mirrors_columns;
use super::recipe::{Factor, Recipe, Step};
use super::transfer::{Format, Load, SECTOR, Store, Writing};

/// The assumed warp size. A device's own may be a multiple of it.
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
    /// Whether the inputs need the twiddles between passes.
    pub rotates: bool,
    /// Whether the tile multiplies by a spectrum and then runs the inverse transform.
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
    /// A request that assumes adjacent values within a line, and nothing about where the lines lie.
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

    /// Whether adjacent threads take adjacent lines. This also suits Rader's algorithm, since the same
    /// permuted index of each line falls in a different bank.
    pub fn deals_across(&self) -> bool {
        self.load_across || self.factor.is_rader()
    }

    /// Whether to stage the load: a first stage this wide needs other threads' values or reads short runs.
    pub fn stages_load(&self, width: usize) -> bool {
        let is_short =
            !self.load_across && self.factor.len > 1 && width < shortest_run(self.load.format);
        is_short || self.load.paired_bins().is_some() || self.factor.is_rader()
    }

    /// Whether a wide last stage would write partial sectors. Convolving tiles have other limits.
    pub fn splits_sectors(&self, width: usize) -> bool {
        !self.convolves && self.store.format == Format::Split && !width.is_multiple_of(SECTOR)
    }

    /// Whether to stage the store: a last stage of this width needs other threads' values or splits sectors.
    pub fn stages_store(&self, width: usize) -> bool {
        let is_ragged = match width < WARP {
            true => !width.is_multiple_of(shortest_run(self.store.format)),
            // Staging helps a wide stage only if the tile's output is one run.
            false => self.store_dense && self.splits_sectors(width),
        };
        (is_ragged && !self.store_across && self.rows == 1 && self.factor.len > 1)
            || matches!(self.store.writing, Writing::Overlapped { .. })
            || self.store.paired_bins().is_some()
            || self.factor.is_rader()
    }
}

/// One candidate configuration of a tile.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    /// The radices of one transform along a line.
    pub radices: Vec<usize>,
    pub lines: usize,
    pub threads: usize,
    pub takes_turns: bool,
}
