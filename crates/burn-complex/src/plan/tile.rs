//! A cube's share of a contraction, and how its operands pass through shared memory.

use super::contraction::{Contraction, Digit, View};
use super::limits::Limits;

/// The depth of a slab, which is the slice of the operands that a cube stages in shared memory at a time.
pub const SLAB: usize = 16;
/// The threads that work on the same blocks. With tensor cores, this must be the hardware's warp size.
pub const WARP: usize = 32;
/// The side of a block of the output, of which each thread of a warp holds two values.
pub const BLOCK: usize = 8;

/// The size of the widest load or store.
pub const VECTOR_BYTES: usize = 16;

/// The rows and columns of the output that a cube computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    /// Blocks per warp, down and across. Each is 1 or even, unless that side has one warp.
    pub blocks: [usize; 2],
    /// Warps per cube, down and across. Both are powers of two.
    pub warps: [usize; 2],
}

impl Tile {
    pub fn threads(&self) -> usize {
        WARP * self.warps[0] * self.warps[1]
    }

    /// The numbers of rows and columns in the tile.
    pub fn sides(&self) -> [usize; 2] {
        [0, 1].map(|side| BLOCK * self.blocks[side] * self.warps[side])
    }
}

/// How the threads of a cube copy one operand's slab, of `lines` by [`SLAB`] values.
///
/// Shared memory holds pairs in the operand's own orientation, so nothing is transposed. Its padding
/// and the order of the depth keep both the copy and a warp's reads free of bank conflicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoadPattern {
    /// Whether consecutive threads load along the depth, rather than from consecutive lines.
    pub along_depth: bool,
    /// The values in one load.
    pub width: usize,
    /// The number of adjacent lines whose results go to one thread, which stores them as a vector.
    pub run: usize,
    /// Whether the depth ends inside a slab.
    pub is_ragged: bool,
    pub lines: usize,
    pub threads: usize,
}

/// How many values of a view can be moved as one vector, going `across` it or down.
fn vector_width(view: &View, across: bool, float_bytes: usize) -> usize {
    let (fast, slow) = if across { (&view.across, &view.down) } else { (&view.down, &view.across) };
    let width = VECTOR_BYTES / float_bytes / view.format.floats_per_value();
    let is_aligned = match &fast[..] {
        [Digit { len, stride: 1, .. }, outer @ ..] if view.windows.is_empty() => {
            let strides = outer.iter().chain(slow).chain(&view.batch).map(|digit| digit.stride);
            strides.chain([*len as isize, view.origin]).all(|at| at % width as isize == 0)
        }
        _ => false,
    };
    if is_aligned { width } else { 1 }
}

impl LoadPattern {
    /// The number of loads in a slab: along the direction of consecutive threads, and along the other.
    fn loads(&self) -> [usize; 2] {
        match self.along_depth {
            true => [SLAB / self.width, self.lines],
            false => [self.lines / self.width, SLAB],
        }
    }

    /// The number of threads along the first direction of [`Self::loads`].
    pub fn lanes(&self) -> usize {
        WARP.min(1 << self.loads()[0].trailing_zeros())
    }

    /// A thread's loads as `(count, distance)`: first across the lines, then along the depth.
    pub fn rounds(&self) -> [(usize, usize); 2] {
        let ([fast, slow], lanes) = (self.loads(), self.lanes());
        let fast = (fast / lanes, lanes * self.width);
        let slow = (slow.div_ceil(self.threads / lanes), self.threads / lanes);
        if self.along_depth { [slow, fast] } else { [fast, slow] }
    }

    /// The padding in shared memory unless `along_depth`, as `(lines between gaps, length of a gap)`.
    pub fn gaps(&self) -> (usize, usize) {
        if self.run > 1 { (self.run * BLOCK, BLOCK) } else { (16, 1) }
    }

    /// The shared-memory stride in pairs: between lines if `along_depth`, or else between steps of the depth.
    pub fn pitch(&self) -> usize {
        match self.along_depth {
            true => SLAB + 4,
            false => {
                let (period, gap) = self.gaps();
                (self.lines + (self.lines - 1) / period * gap - 4).next_multiple_of(8) + 4
            }
        }
    }

    /// The pairs that a slab takes in shared memory.
    pub fn len(&self) -> usize {
        self.pitch() * self.loads()[1]
    }
}

/// The arithmetic that multiplies a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Multiplier {
    /// Ordinary arithmetic.
    Plain,
    /// Tensor cores, on factors that are rounded to TF32.
    Tf32,
    /// Tensor cores, on factors that are split into two TF32 numbers, which is as accurate as f32.
    SplitTf32,
}

/// What the tiled kernel is specialised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tiling {
    pub tile: Tile,
    pub lhs: LoadPattern,
    pub rhs: LoadPattern,
    pub multiplier: Multiplier,
    /// The number of slabs in shared memory: 1, or 2 for double buffering, which saves a barrier.
    pub slabs: usize,
}

impl Tiling {
    /// A tiling with one slab in shared memory and plain arithmetic.
    pub fn new(tile: Tile, contraction: &Contraction, float_bytes: usize) -> Self {
        let pattern = |view: &View, lines: usize| {
            let along_depth = view.runs_across();
            let width = vector_width(view, along_depth, float_bytes);
            let is_ragged = contraction.depth == 0 || !contraction.depth.is_multiple_of(SLAB);
            LoadPattern { along_depth, width, run: 1, is_ragged, lines, threads: tile.threads() }
        };
        let [rows, columns] = tile.sides();
        let (mut lhs, rhs) = (pattern(&contraction.lhs, rows), pattern(&contraction.rhs, columns));
        if !lhs.along_depth && lhs.width > 1 {
            let run = vector_width(&contraction.output, false, float_bytes);
            lhs.run = run.min(1 << tile.blocks[0].trailing_zeros());
        }
        Self { tile, lhs, rhs, multiplier: Multiplier::Plain, slabs: 1 }
    }

    /// Switches to scalar loads and a bounds-checked depth, which suit operands of any size.
    pub fn for_any_size(self) -> Self {
        let [lhs, rhs] = [self.lhs, self.rhs].map(|pattern| LoadPattern {
            width: 1,
            run: 1,
            is_ragged: true,
            ..pattern
        });
        Self { lhs, rhs, ..self }
    }

    pub fn fits(&self, limits: &Limits) -> bool {
        self.shared_len() * 2 * limits.float_bytes <= limits.shared_bytes
    }

    /// The pairs of shared memory that a cube takes.
    pub fn shared_len(&self) -> usize {
        self.slabs * (self.lhs.len() + self.rhs.len())
    }
}
