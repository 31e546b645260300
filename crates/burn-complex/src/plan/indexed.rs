//! How sums at given places are divided among a GPU's threads.

use super::limits::Limits;

/// A table of `lines` lines of `len` values, with `count` places in each line.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub lines: usize,
    /// The lines that are adjacent in a packed tensor.
    pub inner: usize,
    pub len: usize,
    pub count: usize,
}

/// A cube holds a segment of each of a few lines in shared memory, and loads their terms some steps at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    pub lines: usize,
    pub steps: usize,
    /// The distance between lines in shared memory. It is odd, and the last slot takes the terms of other segments.
    pub pitch: usize,
    /// Whether neighbouring threads take neighbouring steps, and not neighbouring lines.
    pub along_steps: bool,
}

/// Small enough for several cubes to share a multiprocessor, and hide each other's serial sums.
const MOST_BYTES: usize = 31 << 10;
/// Each segment reads all terms of its lines.
const MOST_SEGMENTS: usize = 8;
const THREADS: usize = 256;

impl Tile {
    /// `None` if the lines are too long.
    pub fn new(Extent { lines, inner, len, .. }: Extent, limits: &Limits) -> Option<Self> {
        let staged = (THREADS + 32) * (2 * limits.float_bytes + size_of::<u32>());
        let room =
            limits.shared_bytes.min(MOST_BYTES).checked_sub(staged)? / (2 * limits.float_bytes);
        let along_steps = inner < 4;
        // Eight adjacent lines fill a sector of memory.
        let fewest = if along_steps { 1 } else { 8 };
        let lines =
            (1 << (room / (len + 2)).clamp(fewest, 32).ilog2()).min(lines.next_power_of_two());
        let steps = if limits.emulated {
            4
        } else {
            (1 << (THREADS.min(limits.threads) / lines).ilog2()).clamp(4, 32)
        };
        let tile = Self { lines, steps, pitch: (room / lines - 1) | 1, along_steps };
        (tile.segments(len) <= MOST_SEGMENTS).then_some(tile)
    }

    pub fn segments(&self, len: usize) -> usize {
        len.div_ceil(self.pitch - 1)
    }
}
