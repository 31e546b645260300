//! The blueprint of one kernel. Every value here is fixed when the kernel is compiled.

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
    /// Above one, each line is a whole plane of this many rows, transformed along both axes.
    pub rows: usize,
    pub lines: usize,
    pub units: usize,
    /// Complex values of shared memory.
    pub shared_len: usize,
    /// Set if the input is first copied to shared memory, so that global reads are adjacent.
    pub staged_load: Option<Staging>,
    pub stages: Vec<Stage>,
    /// Set if the output is finished from shared memory.
    pub staged_store: Option<Staging>,
    /// Whether staged copies are straight-line code, which keeps more of them in flight.
    pub unrolls_copies: bool,
}

impl Tile {
    /// Whether stage `stage` belongs to a convolution's transform back.
    pub fn has_multiplied(&self, stage: usize) -> bool {
        self.stages[..stage].iter().any(|stage| matches!(stage.then, Then::Multiply(_)))
    }

    /// Whether anything passes through shared memory before the results of stage `stage` do.
    pub fn uses_shared_before(&self, stage: usize) -> bool {
        let exchanges =
            |stage: &Stage| matches!(stage.then, Then::Exchange(_) | Then::Transpose(_));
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
    /// Where in shared memory value 0 of each line waits.
    pub aside: usize,
}

/// A copy between global memory and lines of shared memory that lie `pitch` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Staging {
    pub sweep: Sweep,
    pub pitch: usize,
    /// Whether the lines lie back to back in global memory, and are copied as one run.
    pub is_run: bool,
}

/// Deals `lines × width` items of work to the units, in rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sweep {
    pub lines: usize,
    pub width: usize,
    pub units: usize,
    /// Whether neighbouring units take neighbouring lines, or neighbours within a line.
    pub across: bool,
}

impl Sweep {
    pub fn items(&self) -> usize {
        self.lines * self.width
    }

    pub fn rounds(&self) -> usize {
        self.items().div_ceil(self.units)
    }
}

/// One layer of butterflies. Butterfly `j` of a line takes its values `j + slot·sweep.width`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stage {
    pub radix: usize,
    /// The length of the transforms that earlier stages have completed.
    pub span: usize,
    pub sweep: Sweep,
    /// `[slot, j % span]`
    pub twiddles: usize,
    /// Whether most twiddles are products of two others, to spare the cache.
    pub derives_twiddles: bool,
    pub then: Then,
}

/// What becomes of a stage's results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Then {
    Exchange(Exchange),
    /// They finish the rows of a plane, and its columns become the lines of the next stage.
    Transpose(Exchange),
    /// They are multiplied by a spectrum and conjugated. The next stage has the same radix, so it
    /// finds them in the right registers to begin the transform back.
    Multiply(Spectrum),
    Store,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Planes {
    Real,
    Split,
    /// One array of two-float vectors.
    Paired,
}

/// What is read past the ends of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Boundary {
    /// Nothing is.
    Unreached,
    Zeros,
    Reflect,
    Replicate,
    Circular,
    /// Zeros, around a band of frequencies that starts with the negative ones.
    Band,
}

/// What becomes of an output on its way to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Finish {
    Plain,
    /// It moves, so that the negative frequencies come first.
    Band,
    Magnitude,
    /// Of the magnitude, as is the next.
    Square,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Load {
    pub planes: Planes,
    pub reading: Reading,
    pub unit_step: bool,
    pub boundary: Boundary,
    pub framed: bool,
    /// Whether each position of the padded signal has a weight too.
    pub has_gains: bool,
    /// The length of the complex transform, before any padding that spans passes.
    pub len: usize,
    /// A table that multiplies the input.
    pub chirp: Option<usize>,
    /// A table of the twist of a real convolution.
    pub twist: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reading {
    Plain,
    /// The second half of a real line becomes the imaginary part of the first.
    Folded,
    /// Two real samples make one complex value.
    Packed,
    /// Half a spectrum becomes the input whose transform is two real samples in each value.
    Tangled {
        twiddles: usize,
    },
    /// Half a spectrum is completed by its conjugate.
    Mirrored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Store {
    pub planes: Planes,
    pub writing: Writing,
    pub unit_step: bool,
    pub cropped: bool,
    pub finish: Finish,
    /// The length of the complex transform, before any padding that spans passes.
    pub len: usize,
    /// A table that multiplies the conjugate of the output.
    pub chirp: Option<usize>,
    /// A table of the twist of a real convolution, which is undone here.
    pub twist: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Writing {
    Plain,
    /// The imaginary parts are the second half of a real line.
    Unfolded,
    /// Each complex value is two real samples.
    Unpacked,
    /// The first half of a real signal's spectrum.
    Half,
    /// The same, recovered from the transform of packed samples.
    Untangled {
        twiddles: usize,
    },
    /// The lines are frames, which are windowed and summed.
    Overlapped {
        overlap: Overlap,
        packed: bool,
    },
}

/// Frames of `n` samples that start `hop` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Overlap {
    pub n: usize,
    pub hop: usize,
    pub normalize: bool,
    /// Whether what falls in the padding is stored too, as `[rows, 2, pad]` after all the signals.
    pub keeps_margins: bool,
}

impl Overlap {
    /// How many earlier frames reach into the first hop of a frame.
    pub fn lead(&self) -> usize {
        self.n.div_ceil(self.hop) - 1
    }
}

impl Load {
    pub(super) fn scratch(len: usize) -> Self {
        let (planes, reading, boundary) = (Planes::Paired, Reading::Plain, Boundary::Unreached);
        Self {
            planes,
            reading,
            unit_step: true,
            boundary,
            framed: false,
            has_gains: false,
            len,
            chirp: None,
            twist: None,
        }
    }

    /// Whether input `index` is just value `index` of the line.
    pub fn is_verbatim(&self) -> bool {
        self.reading == Reading::Plain && self.boundary == Boundary::Unreached && !self.framed
    }

    /// Whether real frames are read, and windowed, two samples at a time.
    pub fn pairs_samples(&self) -> bool {
        self.reading == Reading::Packed && self.planes == Planes::Paired
    }

    /// The twiddles, if each bin is read together with its mirror image.
    pub fn paired_bins(&self) -> Option<usize> {
        match self.reading {
            Reading::Tangled { twiddles } if self.chirp.is_none() => Some(twiddles),
            _ => None,
        }
    }
}

impl Store {
    pub(super) fn scratch(len: usize) -> Self {
        let (planes, writing) = (Planes::Paired, Writing::Plain);
        Self {
            planes,
            writing,
            unit_step: true,
            cropped: false,
            finish: Finish::Plain,
            len,
            chirp: None,
            twist: None,
        }
    }

    /// Whether real frames are windowed and summed one sample at a time, from values that hold two.
    pub fn unpacks_frames(&self) -> bool {
        matches!(self.writing, Writing::Overlapped { packed: true, .. }) && !self.pairs_samples()
    }

    /// Whether each output, or each bin, goes to its own place in the line.
    pub fn is_verbatim(&self) -> bool {
        matches!(self.writing, Writing::Plain | Writing::Untangled { .. }) && !self.cropped
    }

    /// Whether real frames are windowed, summed and written two samples at a time.
    pub fn pairs_samples(&self) -> bool {
        matches!(self.writing, Writing::Overlapped { packed: true, .. })
            && self.planes == Planes::Paired
    }

    /// The twiddles, if each bin is written together with its mirror image.
    pub fn paired_bins(&self) -> Option<usize> {
        match self.writing {
            Writing::Untangled { twiddles } => Some(twiddles),
            _ => None,
        }
    }

    /// How many of a tile's first lines belong to the tile before it, and are transformed again.
    pub fn lead(&self) -> usize {
        match self.writing {
            Writing::Overlapped { overlap, .. } => overlap.lead(),
            _ => 0,
        }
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

    pub fn keeps_margins(&self) -> bool {
        matches!(self.store.writing, Writing::Overlapped { overlap, .. } if overlap.keeps_margins)
    }

    pub fn uses_window(&self) -> bool {
        self.load.framed || matches!(self.store.writing, Writing::Overlapped { .. })
    }

    /// Whether the kernel is faster with addresses of 64 bits. Only those let CUDA's compiler reach all the
    /// values of a butterfly from one, which spares the registers that a convolution is short of. They make
    /// the arithmetic of staged copies and of frames dearer.
    pub fn likes_wide_addresses(&self) -> bool {
        self.tile.has_multiplied(self.tile.stages.len())
            && self.tile.staged_load.or(self.tile.staged_store).is_none()
            && !self.load.framed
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
