//! The sizes of an LSTM's recurrence, and how a cube shares out the product of each step.

use super::limits::Limits;

/// Input, forget, candidate and output, in that order.
pub const GATES: usize = 4;
/// The values per cell that a step saves for the backward pass: the activated gates, then the cell state.
pub const TRACED: usize = GATES + 1;
/// A thread takes this many columns of the weights, and this many of their rows at a time.
pub const QUAD: usize = 4;

/// The threads of a cube, unless it has more cells than that. Each cell needs a thread.
const USUAL_THREADS: usize = 256;
const MOST_THREADS: usize = 512;
/// The most threads ("ways") that share one column's sum. More cost more than they save.
const MOST_WAYS: usize = 16;
const FEWEST_ROWS: usize = 8;

/// A device with this much shared memory is taken to have 256 KB of registers for one cube.
const LARGE_SHARED_BYTES: usize = 96 << 10;
/// The bytes of weights that a cube keeps in registers, on a large device and on a small one.
const LARGE_REGISTER_BYTES: usize = 192 << 10;
const SMALL_REGISTER_BYTES: usize = 64 << 10;
/// The most bytes of weights that a multiprocessor may read from global memory per step. Beyond this, it is
/// faster to launch kernels for each step, which use the whole device.
const MOST_STREAMED_BYTES: usize = 8 << 20;
/// The steps per launch on an emulated GPU. Mesa's drivers stop a thread's loops after 65,535 rounds in all.
const EMULATED_STEPS: usize = 64;

/// Two real LSTMs, each of which takes both parts of `batch` complex sequences.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    pub batch: usize,
    pub steps: usize,
    pub cells: usize,
}

impl Sizes {
    /// The number of real sequences, over both LSTMs.
    pub fn sequences(&self) -> usize {
        4 * self.batch
    }
}

/// Which way a walk goes through the steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From the gates' inputs to the hidden values.
    Forward,
    /// From the gradient of the hidden values to the gradient of the gates' inputs.
    Backward,
}

/// How a cube multiplies a vector by the recurrent weights, or going backward by their transpose.
///
/// Thread `way · lanes + lane` takes one of `ways` ranges of rows, in the columns `lane + q · lanes`. Its
/// first rows stay in registers, the next in shared memory, and the rest are read on every step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sharing {
    pub cells: usize,
    pub depth: usize,
    pub lanes: usize,
    pub ways: usize,
    /// The distance in memory between a thread's columns.
    pub column_stride: usize,
    /// `in_registers`, `in_shared` and `streamed` count a way's rows in groups of [`QUAD`].
    pub in_registers: usize,
    pub in_shared: usize,
    pub streamed: usize,
    /// See [`Limits`].
    pub is_shader: bool,
}

impl Sharing {
    /// `None` if one cube for each sequence is impossible, or slow.
    pub fn new(direction: Direction, sizes: &Sizes, limits: &Limits) -> Option<Self> {
        let cells = sizes.cells;
        let most_threads = cells.max(USUAL_THREADS);
        if most_threads > limits.threads.min(MOST_THREADS) {
            return None;
        }
        let (depth, lanes, column_stride) = match direction {
            Direction::Forward => (cells, cells, cells * cells),
            Direction::Backward => (GATES * cells, cells.div_ceil(QUAD), cells.div_ceil(QUAD)),
        };
        let ways = (most_threads / lanes).min(depth.div_ceil(FEWEST_ROWS)).min(MOST_WAYS);
        let quads = depth.div_ceil(ways * QUAD);
        let bare = Self {
            cells,
            depth,
            lanes,
            ways,
            column_stride,
            in_registers: 0,
            in_shared: 0,
            streamed: quads,
            is_shader: limits.is_shader,
        };

        let quad_bytes = |threads: usize| threads * QUAD * QUAD * limits.float_bytes;
        let register_bytes = match limits.shared_bytes >= LARGE_SHARED_BYTES {
            true if most_threads == USUAL_THREADS => LARGE_REGISTER_BYTES,
            _ => SMALL_REGISTER_BYTES,
        };
        let in_registers = match limits.emulated {
            true => 1,
            false => (register_bytes / quad_bytes(most_threads)).clamp(1, quads),
        };
        // Each of the three arrays in shared memory may be padded to a vector.
        let taken = (bare.vector_len() + bare.partials_len() + 3 * QUAD) * limits.float_bytes;
        let room = limits.shared_bytes.checked_sub(taken)? / quad_bytes(bare.multipliers());
        let in_shared = room.min(quads - in_registers);
        let streamed = quads - in_registers - in_shared;

        let waves = sizes.sequences().div_ceil(limits.multiprocessors);
        let streamed_bytes = waves.saturating_mul(streamed * quad_bytes(bare.multipliers()));
        let sharing = Self { in_registers, in_shared, streamed, ..bare };
        (streamed_bytes <= MOST_STREAMED_BYTES).then_some(sharing)
    }

    /// The threads that take part in the product.
    pub fn multipliers(&self) -> usize {
        self.lanes * self.ways
    }

    pub fn threads(&self) -> usize {
        self.multipliers().max(self.cells)
    }

    /// The rows of one way. Those past the depth count as zeros.
    pub fn rows(&self) -> usize {
        QUAD * (self.in_registers + self.in_shared + self.streamed)
    }

    pub fn vector_len(&self) -> usize {
        self.ways * self.rows()
    }

    /// The number of partial sums: one for each way and column.
    pub fn partials_len(&self) -> usize {
        QUAD * self.multipliers()
    }
}

/// The most steps that one launch takes.
pub fn steps_per_launch(limits: &Limits) -> usize {
    if limits.emulated { EMULATED_STEPS } else { usize::MAX }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sharings(cells: usize, limits: &Limits) -> [Option<Sharing>; 2] {
        let sizes = Sizes { batch: 8, steps: 641, cells };
        [Direction::Forward, Direction::Backward].map(|way| Sharing::new(way, &sizes, limits))
    }

    #[test]
    fn dccrns_weights_stay_on_chip() {
        assert_eq!(sharings(128, &Limits::H100).map(|sharing| sharing.unwrap().streamed), [0, 0]);
    }

    #[test]
    fn no_cube_on_metal_has_more_than_256_threads() {
        let threads = |limits: Limits| {
            let sharings = (1..600).flat_map(|cells| sharings(cells, &limits)).flatten();
            sharings.map(|sharing| sharing.threads()).max()
        };
        assert_eq!([Limits::H100, Limits::H100.on_metal()].map(threads), [Some(512), Some(256)]);
    }

    #[test]
    fn every_sharing_covers_its_rows_and_fits() {
        for (shared_bytes, float_bytes) in [(16 << 10, 4), (227 << 10, 4), (227 << 10, 8)] {
            let limits = Limits { shared_bytes, float_bytes, ..Limits::H100 };
            for sharing in (1..600).flat_map(|cells| sharings(cells, &limits)).flatten() {
                let held = sharing.in_shared * QUAD * sharing.partials_len();
                let floats = held + sharing.vector_len() + sharing.partials_len();
                assert!(floats * float_bytes <= shared_bytes, "{sharing:?}");
                assert!(sharing.vector_len() >= sharing.depth, "{sharing:?}");
                assert!(sharing.threads() <= MOST_THREADS, "{sharing:?}");
            }
        }
    }
}
