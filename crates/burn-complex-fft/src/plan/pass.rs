//! The blueprint of one kernel. Every value here is fixed when the kernel is compiled.

use super::transfer::{Boundary, Finish, Load, Overlap, SECTOR, Store, Writing};

/// One read and one write of the data.
///
/// A transform of `N` points that does not fit on chip is a Stockham FFT whose radices are whole
/// tiles: each pass treats a line as `columns` interleaved lines of `tile.points` points.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pass {
    pub tile: Tile,
    /// `N / tile.points`. Above one, the lines of a tile are neighbouring columns.
    pub columns: usize,
    /// The twiddles that join this pass to those before it.
    pub rotation: Option<Rotation>,
    /// The distance between a column's outputs.
    pub store_span: usize,
    pub load: Load,
    pub store: Store,
}

/// The twiddle of a column's value is a product from two small tables, each read in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Rotation {
    /// The length of the transforms that earlier passes have completed.
    pub span: usize,
    /// `[butterfly, column % span]`
    pub by_butterfly: usize,
    /// `[slot, column % span]`
    pub by_slot: usize,
}

/// The work of one cube.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tile {
    /// The length of the transform of each line.
    pub points: usize,
    /// Set if that transform is Bluestein's convolution, which is longer and stays on chip.
    pub chirp: Option<usize>,
    /// Set if it is Rader's convolution, which is one point shorter.
    pub rader: Option<Rader>,
    /// Above one, each line is a whole matrix of this many rows, transformed along both axes.
    pub rows: usize,
    pub lines: usize,
    pub threads: usize,
    /// What the last turn of each hand-over moves.
    pub part: Part,
    /// Places in shared memory, each for one [`Part`].
    pub shared_len: usize,
    /// Set if the input is first copied to shared memory, so that global reads are adjacent.
    pub staged_load: Option<Staging>,
    pub stages: Vec<Stage>,
    /// Set if the output is finished from shared memory.
    pub staged_store: Option<Staging>,
    /// Whether staged copies are straight-line code, which keeps more of them in flight.
    pub unrolls_copies: bool,
}

/// What of a complex value passes through shared memory in one turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Both,
    Real,
    Imaginary,
}

impl Tile {
    pub fn takes_turns(&self) -> bool {
        self.part != Part::Both
    }

    /// Whether stage `stage` belongs to a convolution's transform back.
    pub fn has_multiplied(&self, stage: usize) -> bool {
        self.stages[..stage].iter().any(|stage| matches!(stage.then, Then::Multiply(_)))
    }

    /// Whether anything passes through shared memory before the results of stage `stage` do.
    pub fn uses_shared_before(&self, stage: usize) -> bool {
        let exchanges = |stage: &Stage| stage.then.layout().is_some();
        self.staged_load.is_some() || self.stages[..stage].iter().any(exchanges)
    }
}

/// How a tile reorders lines of a prime length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Rader {
    pub prime: usize,
    /// Their powers are the order of the inputs, and of the outputs.
    pub generators: [usize; 2],
    /// A table of both powers, as the parts of its values.
    pub powers: usize,
}

/// A copy between global memory and lines of shared memory that lie `pitch` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Staging {
    pub partition: Partition,
    pub pitch: usize,
    /// Whether the lines lie back to back in global memory, and are copied as one run.
    pub is_run: bool,
}

impl Staging {
    /// The rounds that store a run, whose threads lag by up to a sector.
    pub fn lagging_rounds(&self) -> usize {
        (self.partition.items() + SECTOR - 1).div_ceil(self.partition.threads)
    }
}

/// Deals `lines × width` items of work to the threads, in rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Partition {
    pub lines: usize,
    pub width: usize,
    pub threads: usize,
    /// Whether neighbouring threads take neighbouring lines, or neighbours within a line.
    pub across: bool,
}

impl Partition {
    pub fn items(&self) -> usize {
        self.lines * self.width
    }

    pub fn rounds(&self) -> usize {
        self.items().div_ceil(self.threads)
    }
}

/// One layer of butterflies. Butterfly `j` of a line takes its values `j + slot·partition.width`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stage {
    pub radix: usize,
    /// The length of the transforms that earlier stages have completed.
    pub span: usize,
    pub partition: Partition,
    /// `[slot, j % span]`
    pub twiddles: usize,
    /// Whether most twiddles are products of two others, to spare the cache.
    pub derives_twiddles: bool,
    pub then: Then,
}

impl Stage {
    /// How many values a thread holds.
    pub fn held(&self) -> usize {
        self.partition.rounds() * self.radix
    }
}

/// What becomes of a stage's results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Then {
    Exchange(Exchange),
    /// They finish the rows of a matrix, and its columns become the lines of the next stage.
    Transpose(Exchange),
    /// They are multiplied by a spectrum and conjugated. The next stage has the same radix, so it
    /// finds them in the right registers to begin the transform back.
    Multiply(Spectrum),
    Store,
}

impl Then {
    /// Set if the results pass through shared memory.
    pub fn layout(&self) -> Option<Exchange> {
        match *self {
            Self::Exchange(layout) | Self::Transpose(layout) => Some(layout),
            Self::Multiply(_) | Self::Store => None,
        }
    }
}

/// What a convolution multiplies by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Spectrum {
    /// A table that serves each line of the tile.
    OfTile(usize),
    /// The same, for a spectrum that is its own mirror image. Only its first half is read.
    Even(usize),
    /// A table that spans all columns.
    OfLine(usize),
    /// A buffer that holds a spectrum for each line.
    Filter,
}

/// Where values lie in shared memory: `gap` unused places follow each `block` of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Exchange {
    pub pitch: usize,
    pub block: usize,
    pub gap: usize,
}

impl Exchange {
    pub fn place(&self, index: usize) -> usize {
        index + index / self.block * self.gap
    }
}

/// Whether the second half of a tile's columns mirror the first, so that each bin of a real
/// transform meets its mirror image on chip.
pub(super) fn mirrors_columns(columns: usize, load: &Load, store: &Store) -> bool {
    columns > 1 && load.paired_bins().or(store.paired_bins()).is_some()
}

impl Pass {
    pub fn mirrors_columns(&self) -> bool {
        mirrors_columns(self.columns, &self.load, &self.store)
    }

    /// Deals out the middle one of each line's paired bins, which is its own mirror image. Without it, a
    /// partition of the others has the round width that lets a thread use one twiddle for all its lines.
    pub fn middles(&self, paired_bins: Option<usize>) -> Partition {
        let is_left_out =
            paired_bins.is_some() && self.columns == 1 && self.tile.points.is_multiple_of(2);
        let lines = if is_left_out { self.tile.lines } else { 0 };
        Partition { lines, width: 1, threads: self.tile.threads, across: false }
    }

    /// The distance between the first lines of neighbouring tiles.
    pub fn advance(&self) -> usize {
        match self.mirrors_columns() {
            true => self.tile.lines / 2,
            false => self.tile.lines - self.store.lead(),
        }
    }

    /// The number of tiles along an axis of `lines`. Overlap-added frames need as many as cover
    /// `positions` samples, from the start of the first frame.
    pub fn tiles(&self, lines: usize, positions: usize) -> usize {
        match self.store.writing {
            Writing::Overlapped { overlap, .. } => positions.div_ceil(self.advance() * overlap.hop),
            _ if self.mirrors_columns() => (lines / 2 + 1).div_ceil(self.advance()),
            _ => lines.div_ceil(self.advance()),
        }
    }

    /// For frames that can reach past their signal, the pass of a tile whose own do not.
    pub fn interior(&self) -> Option<Self> {
        let load = Load { boundary: Boundary::Unreached, ..self.load };
        (load.framed && load != self.load && self.columns == 1 && self.tile.unrolls_copies)
            .then(|| Self { load, ..self.clone() })
    }

    /// For a tile that takes turns, the pass of the real parts. It stores nothing.
    pub fn first_turn(&self) -> Self {
        let tile = Tile { part: Part::Real, ..self.tile.clone() };
        Self { tile, store: Store { finish: Finish::Nothing, ..self.store }, ..*self }
    }

    /// Deals out the samples that a tile of frames sums.
    pub fn hops(&self, overlap: &Overlap) -> Partition {
        Partition {
            lines: self.advance(),
            width: overlap.hop,
            threads: self.tile.threads,
            across: false,
        }
    }

    /// At least as many floats as a thread keeps between two turns.
    pub fn slots(&self) -> usize {
        let Tile { staged_load, staged_store, ref stages, .. } = self.tile;
        // An item of a copy has a mirror image.
        let middles = self.middles(self.load.paired_bins().or(self.store.paired_bins())).rounds();
        let copies = [staged_load, staged_store].into_iter().flatten();
        let copies = copies.map(|copy| 2 * (copy.lagging_rounds() + middles));
        let sums = match self.store.writing {
            Writing::Overlapped { overlap, .. } => self.hops(&overlap).rounds(),
            _ => 0,
        };
        // Rader's algorithm reads one value more.
        stages.iter().map(|stage| stage.held() + 1).chain(copies).fold(sums, usize::max)
    }

    pub fn keeps_margins(&self) -> bool {
        matches!(self.store.writing, Writing::Overlapped { overlap, .. } if overlap.keeps_margins)
    }

    pub fn uses_window(&self) -> bool {
        self.load.framed || matches!(self.store.writing, Writing::Overlapped { .. })
    }

    /// Whether the kernel is faster with addresses of 64 bits. Only those let CUDA's compiler reach all the
    /// values of a butterfly from one address, which spares instructions and registers. They make any
    /// other arithmetic on addresses dearer.
    pub fn likes_wide_addresses(&self) -> bool {
        let Self { tile, load, store, .. } = self;
        tile.staged_load.or(tile.staged_store).is_none()
            && tile.rows == 1
            && load.unit_step
            && store.unit_step
            && !load.framed
            && matches!(load.boundary, Boundary::Unreached | Boundary::Zeros)
            && store.finish == Finish::Plain
    }

    pub fn uses_filter(&self) -> bool {
        self.tile.stages.iter().any(|stage| stage.then == Then::Multiply(Spectrum::Filter))
    }

    /// Whether the first `count` values of some column reach past `len` in the whole transform.
    pub fn reaches(&self, count: usize, len: usize) -> bool {
        count * self.columns > len
    }

    /// Whether output or input `index` of a line lies in Bluestein's padding, in every column.
    pub fn is_padding(&self, index: usize, len: usize) -> bool {
        self.tile.rows == 1 && (index >= self.tile.points || index * self.columns >= len)
    }
}
