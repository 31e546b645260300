//! The description of one FFT kernel. Every value here is fixed when the kernel is compiled.

use super::transfer::{Boundary, Finish, Load, Overlap, SECTOR, Store, Writing};

/// One kernel of an FFT: one read and one write of the data in global memory.
///
/// A transform of `N` points that does not fit on chip is a Stockham FFT whose radices are whole
/// tiles: each pass treats a line as `columns` interleaved lines of `tile.points` points.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pass {
    pub tile: Tile,
    /// `N / tile.points`. Above one, the lines of a tile are neighbouring columns.
    pub columns: usize,
    /// The twiddles between the earlier passes and this one. The first pass has none.
    pub rotation: Option<Rotation>,
    /// The distance between a column's outputs.
    pub store_span: usize,
    pub load: Load,
    pub store: Store,
}

/// The twiddles between two passes. Each is a product of entries from two small tables, both read in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Rotation {
    /// The length of the transforms that earlier passes have completed.
    pub span: usize,
    /// The offset of a table indexed by `[butterfly, column % span]`.
    pub by_butterfly: usize,
    /// The offset of a table indexed by `[slot, column % span]`.
    pub by_slot: usize,
}

/// The work of one cube.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tile {
    /// The length of the transform of each line.
    pub points: usize,
    /// The chirp table's offset, if lines use Bluestein's convolution, which is longer and stays on chip.
    pub chirp: Option<usize>,
    /// Set if lines use Rader's convolution, which has `points − 1` points.
    pub rader: Option<Rader>,
    /// Above one, each line is a whole matrix of this many rows, transformed along both axes.
    pub rows: usize,
    pub lines: usize,
    pub threads: usize,
    /// What the last turn moves through shared memory: `Imaginary` if the tile takes turns, else `Both`.
    pub part: Part,
    /// The length of shared memory, in elements that each hold one [`Part`].
    pub shared_len: usize,
    /// Set if the input is first copied to shared memory, so that global reads are adjacent.
    pub staged_load: Option<Staging>,
    pub stages: Vec<Stage>,
    /// Set if the output is first written to shared memory, and copied to global memory from there.
    pub staged_store: Option<Staging>,
    /// Whether staged copies are unrolled, which keeps more memory accesses in flight.
    pub unrolls_copies: bool,
}

/// Which parts of a complex value go through shared memory in one turn.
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

    /// Whether stage `stage` belongs to a convolution's inverse transform.
    pub fn has_multiplied(&self, stage: usize) -> bool {
        self.stages[..stage].iter().any(|stage| matches!(stage.then, Then::Multiply(_)))
    }

    /// Whether shared memory is used before stage `stage` writes its results there.
    pub fn uses_shared_before(&self, stage: usize) -> bool {
        let exchanges = |stage: &Stage| stage.then.layout().is_some();
        self.staged_load.is_some() || self.stages[..stage].iter().any(exchanges)
    }
}

/// The permutations that Rader's algorithm applies to lines of a prime length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Rader {
    pub prime: usize,
    /// The powers of the first generator give the input order, and those of the second the output order.
    pub generators: [usize; 2],
    /// The offset of a table of both orders: inputs in the real parts, outputs in the imaginary parts.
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
    /// The rounds needed to store a run, allowing for the shift that aligns the stores to a sector.
    pub fn lagging_rounds(&self) -> usize {
        (self.partition.items() + SECTOR - 1).div_ceil(self.partition.threads)
    }
}

/// Assigns `lines × width` work items to the threads. In each round, a thread takes one item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Partition {
    pub lines: usize,
    pub width: usize,
    pub threads: usize,
    /// Whether adjacent threads take adjacent lines, rather than adjacent items of one line.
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

/// One layer of butterflies. Input `slot` of butterfly `j` is value `j + slot·partition.width` of its line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stage {
    pub radix: usize,
    /// The length of the transforms that earlier stages have completed.
    pub span: usize,
    pub partition: Partition,
    /// The offset of a table indexed by `[slot, j % span]`.
    pub twiddles: usize,
    /// Whether most twiddles are computed as products of two loaded ones, to use less cache.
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
    /// The rows of a matrix are done. The results are transposed, so that the next stage works on columns.
    Transpose(Exchange),
    /// The results are multiplied by a spectrum and conjugated. The next stage, which begins the inverse
    /// transform, has the same radix, so its inputs are already in the right registers.
    Multiply(Spectrum),
    Store,
}

impl Then {
    /// The layout in shared memory, if the results go through it.
    pub fn layout(&self) -> Option<Exchange> {
        match *self {
            Self::Exchange(layout) | Self::Transpose(layout) => Some(layout),
            Self::Multiply(_) | Self::Store => None,
        }
    }
}

/// The spectrum that a convolution multiplies by. A `usize` is the offset of its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Spectrum {
    /// One spectrum for all lines of the tile.
    OfTile(usize),
    /// Like `OfTile`, but symmetric, so only its first half is read.
    Even(usize),
    /// The spectrum of a whole multi-pass line, of which each column reads its own entries.
    OfLine(usize),
    /// A buffer that holds a spectrum for each line.
    Filter,
}

/// A layout in shared memory: lines are `pitch` apart, with `gap` elements of padding after each `block`.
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

/// Whether the second half of a tile's columns are the mirror images of the first half. That puts bins `k`
/// and `N − k` of a real transform in the same tile.
pub(super) fn mirrors_columns(columns: usize, load: &Load, store: &Store) -> bool {
    columns > 1 && load.paired_bins().or(store.paired_bins()).is_some()
}

impl Pass {
    pub fn mirrors_columns(&self) -> bool {
        mirrors_columns(self.columns, &self.load, &self.store)
    }

    /// The partition of each line's middle bin, which is its own mirror image. Handling it separately leaves
    /// the bin pairs a round width, so that a thread can use one twiddle for all its lines.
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

    /// A variant of this pass without boundary handling, for tiles whose frames all lie inside the signal.
    pub fn interior(&self) -> Option<Self> {
        let load = Load { boundary: Boundary::Unreached, ..self.load };
        (load.framed && load != self.load && self.columns == 1 && self.tile.unrolls_copies)
            .then(|| Self { load, ..self.clone() })
    }

    /// The variant of this pass for the first of two turns. It moves the real parts and writes no output.
    pub fn first_turn(&self) -> Self {
        let tile = Tile { part: Part::Real, ..self.tile.clone() };
        Self { tile, store: Store { finish: Finish::Nothing, ..self.store }, ..*self }
    }

    /// The partition of the output samples that a tile overlap-adds: one hop for each of its own frames.
    pub fn hops(&self, overlap: &Overlap) -> Partition {
        Partition {
            lines: self.advance(),
            width: overlap.hop,
            threads: self.tile.threads,
            across: false,
        }
    }

    /// An upper bound on the floats that a thread keeps in registers between two turns.
    pub fn slots(&self) -> usize {
        let Tile { staged_load, staged_store, ref stages, .. } = self.tile;
        // An item of a staged copy can be two values: a bin and its mirror image.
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

    /// Whether the kernel is faster with 64-bit addresses. Only with those does CUDA's compiler address all
    /// the values of a butterfly from one base, which saves instructions and registers. All other address
    /// arithmetic costs more in 64 bits.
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
