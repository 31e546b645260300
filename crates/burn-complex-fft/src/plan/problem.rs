//! The input to the planner.

use super::budget::Budget;
use super::transfer::{Boundary, Finish, Format, Overlap};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RealSide {
    Neither,
    Input,
    Output,
}

/// How the input or the output lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Buffer {
    pub format: Format,
    /// Whether a line's values are adjacent.
    pub unit_step: bool,
    /// Whether neighbouring lines are closer together than a line's values.
    pub across: bool,
    /// Whether lines lie back to back, with no gaps, and are neither cropped nor padded.
    pub dense: bool,
    /// Whether real data can be moved as aligned pairs of samples.
    pub pairable: bool,
    /// Whether the real lines of a convolution are longer than its complex transform.
    pub folded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Task {
    Transform,
    /// Each line is a matrix of this many rows, which fits in a tile.
    Matrix {
        rows: usize,
    },
    /// The transform that [`Task::Convolution`] needs of its filter.
    FilterSpectrum,
    /// A transform, a product and the transform back.
    ///
    /// Real lines of `2n` samples are polynomials modulo `x²ⁿ + 1`, equivalent to complex polynomials modulo
    /// `xⁿ − i`. A twist turns their product into a cyclic convolution of `n` points. Real data thus needs no
    /// untangling, but terms that wrap around change sign.
    Convolution,
}

/// Everything that a plan depends on. Batch sizes, strides, direction and scale are left to run
/// time, so that one kernel serves them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Problem {
    pub task: Task,
    pub n: usize,
    pub real_side: RealSide,
    pub input: Buffer,
    pub output: Buffer,
    pub boundary: Boundary,
    /// Whether the lines are windowed frames of a signal.
    pub framed: bool,
    pub has_gains: bool,
    /// Whether fewer outputs are wanted than the transform has.
    pub cropped: bool,
    pub finish: Finish,
    /// Set if the lines are to be windowed and overlap-added on chip.
    pub overlap: Option<Overlap>,
    pub limits: Budget,
}
