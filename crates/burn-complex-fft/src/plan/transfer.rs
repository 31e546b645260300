//! How a pass loads its input and stores its output. Every value here is fixed when the kernel is compiled.

pub(crate) use burn_complex::backend::Format;

/// Global memory moves in sectors of this many floats, in f32.
pub(crate) const SECTOR: usize = 8;

/// What is read past the ends of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Boundary {
    /// No read goes past the ends.
    Unreached,
    Zeros,
    Reflect,
    Replicate,
    Circular,
    /// The input is a band of frequencies, negative ones first, with zeros outside it.
    Band,
}

/// What becomes of an output on its way to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Finish {
    Plain,
    /// The output is shifted, so that the negative frequencies come first.
    Band,
    Magnitude,
    /// The squared magnitude. `Power` raises the magnitude to an exponent given at run time.
    Square,
    Power,
    /// The output is not written: in the first of two turns, only its real part is available.
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Load {
    pub format: Format,
    pub reading: Reading,
    pub unit_step: bool,
    pub boundary: Boundary,
    pub framed: bool,
    /// Whether samples are also multiplied by a weight for their position in the padded signal.
    pub has_gains: bool,
    /// The length of the complex transform, before any padding that spans passes.
    pub len: usize,
    /// The table offset of Bluestein's chirp, which multiplies the input.
    pub chirp: Option<usize>,
    /// The table offset of a real convolution's twist.
    pub twist: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reading {
    Plain,
    /// The second half of a real line becomes the imaginary part of the first.
    Folded,
    /// Two real samples make one complex value.
    Packed,
    /// Half a spectrum is combined with its mirror image, so that each output holds two real samples.
    Tangled {
        twiddles: usize,
    },
    /// Half a spectrum is completed by its conjugate.
    Mirrored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Store {
    pub format: Format,
    pub writing: Writing,
    pub unit_step: bool,
    pub cropped: bool,
    pub finish: Finish,
    /// The length of the complex transform, before any padding that spans passes.
    pub len: usize,
    /// The table offset of Bluestein's chirp, which multiplies the conjugate of the output.
    pub chirp: Option<usize>,
    /// The table offset of a real convolution's twist, which the store undoes.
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
    /// The first half of a real signal's spectrum, recovered from the transform of its packed samples.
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
    /// Whether the margins (samples in the padding) are stored, as `[rows, 2, pad]` after all the signals.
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
        let (format, reading, boundary) =
            (Format::Interleaved, Reading::Plain, Boundary::Unreached);
        Self {
            format,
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
        self.reading == Reading::Packed && self.format == Format::Interleaved
    }

    /// The table offset of the twiddles, if each bin is read together with its mirror image.
    pub fn paired_bins(&self) -> Option<usize> {
        match self.reading {
            Reading::Tangled { twiddles } if self.chirp.is_none() => Some(twiddles),
            _ => None,
        }
    }
}

impl Store {
    pub(super) fn scratch(len: usize) -> Self {
        let (format, writing) = (Format::Interleaved, Writing::Plain);
        Self {
            format,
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

    /// Whether output or bin `index` is always written to value `index` of the line.
    pub fn is_verbatim(&self) -> bool {
        matches!(self.writing, Writing::Plain | Writing::Untangled { .. }) && !self.cropped
    }

    /// Whether real frames are windowed, summed and written two samples at a time.
    pub fn pairs_samples(&self) -> bool {
        matches!(self.writing, Writing::Overlapped { packed: true, .. })
            && self.format == Format::Interleaved
    }

    /// The table offset of the twiddles, if each bin is written together with its mirror image.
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
