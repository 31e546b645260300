//! The sizes of a recurrent layer, and how a GPU shares out the product of each step.

use super::limits::Limits;
use crate::formula::cell::Update;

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
/// The steps per launch on an emulated GPU. Mesa's drivers stop a thread's loops after 65,535 rounds in all.
const EMULATED_STEPS: usize = 64;

/// The nanoseconds of a launch, and the weights that a multiprocessor of an H100 applies in a nanosecond: when
/// a cube holds them, when it reads them at each step, and when a tile of sequences shares each read.
const LAUNCH_TIME: usize = 8000;
const HELD_RATE: usize = 70;
const STREAMED_RATE: usize = 20;
const TILED_RATE: usize = 120;

/// One pass of a layer over its sequences. Each *group* has weights of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Walk {
    pub layer: Layer,
    pub batch: usize,
    pub steps: usize,
    /// Bit `g` is set if group `g` goes from the last step to the first.
    pub reversed: usize,
}

/// The part of a [`Walk`] that kernels are specialised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layer {
    pub update: Update,
    pub groups: usize,
    pub cells: usize,
}

impl Layer {
    /// The rows and the columns of a group's matrix.
    pub fn matrix(&self) -> [usize; 2] {
        self.update.matrix().map(|values| values * self.cells)
    }
}

impl Walk {
    /// The step that `group` comes to after `taken` others.
    pub fn step(&self, group: usize, taken: usize) -> usize {
        if self.reversed >> group & 1 == 1 { self.steps - 1 - taken } else { taken }
    }

    pub fn sequences(&self) -> usize {
        self.layer.groups * self.batch
    }
}

/// How a GPU goes through the steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// A cube keeps the weights, and walks one sequence for at most this many steps in a launch.
    Resident(Sharing, usize),
    /// Each step is a launch.
    Tiled(Tiling),
}

impl Method {
    pub fn new(walk: &Walk, limits: &Limits) -> Self {
        let ([depth, columns], waves) =
            (walk.layer.matrix(), walk.sequences().div_ceil(limits.multiprocessors));
        let time = |weights: usize, rate: usize| waves.saturating_mul(weights) / rate;
        let is_faster = |sharing: &Sharing| {
            let streamed = sharing.streamed * QUAD * sharing.partials_len();
            time(depth * columns, HELD_RATE).saturating_add(time(streamed, STREAMED_RATE))
                <= LAUNCH_TIME + time(depth * columns, TILED_RATE)
        };
        match Sharing::new(&walk.layer, limits).filter(is_faster) {
            Some(sharing) if limits.emulated => Self::Resident(sharing, EMULATED_STEPS),
            Some(sharing) => Self::Resident(sharing, walk.steps),
            None => Self::Tiled(Tiling::new(walk, limits)),
        }
    }
}

/// How a cube multiplies one vector by a matrix that it keeps.
///
/// Thread `way · lanes + lane` takes one of `ways` ranges of rows, in the columns `lane + q · lanes`. Its
/// first rows stay in registers, the next in shared memory, and the rest are read on every step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sharing {
    pub layer: Layer,
    pub depth: usize,
    pub columns: usize,
    pub lanes: usize,
    pub ways: usize,
    /// `in_registers`, `in_shared` and `streamed` count a way's rows in groups of [`QUAD`].
    pub in_registers: usize,
    pub in_shared: usize,
    pub streamed: usize,
}

impl Sharing {
    /// `None` if the layer is too wide for one cube.
    fn new(layer: &Layer, limits: &Limits) -> Option<Self> {
        let most_threads = layer.cells.max(USUAL_THREADS);
        if most_threads > limits.threads.min(MOST_THREADS) {
            return None;
        }
        let [depth, columns] = layer.matrix();
        let lanes = columns.div_ceil(QUAD);
        let ways = (most_threads / lanes).min(depth.div_ceil(FEWEST_ROWS)).min(MOST_WAYS);
        let quads = depth.div_ceil(ways * QUAD);
        let bare = Self {
            layer: *layer,
            depth,
            columns,
            lanes,
            ways,
            in_registers: 0,
            in_shared: 0,
            streamed: quads,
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
        Some(Self { in_registers, in_shared, streamed: quads - in_registers - in_shared, ..bare })
    }

    /// The threads that take part in the product.
    pub fn multipliers(&self) -> usize {
        self.lanes * self.ways
    }

    pub fn threads(&self) -> usize {
        self.multipliers().max(self.layer.cells)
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

/// How a cube takes one step of a tile of sequences and cells.
///
/// The thread index is (band, way, lane). A thread multiplies the `rows` sequences of its band by its lane's
/// [`QUAD`] columns, over every `ways`-th vector of the depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tiling {
    pub layer: Layer,
    /// The cells of a tile.
    pub cells: usize,
    pub bands: usize,
    pub ways: usize,
    pub rows: usize,
    /// The floats of one load.
    pub width: usize,
}

impl Tiling {
    fn new(walk: &Walk, limits: &Limits) -> Self {
        let (layer, [depth, _]) = (walk.layer, walk.layer.matrix());
        let room = limits.shared_bytes / (USUAL_THREADS * QUAD * limits.float_bytes);
        let most_rows = if limits.emulated { 2 } else { room.clamp(1, 8) };
        let rows = walk.batch.div_ceil(walk.batch.div_ceil(most_rows));
        let width = 1 << (layer.cells | (16 / limits.float_bytes)).trailing_zeros();
        // From the largest tile to the smallest. A smaller one reads the same values more often.
        let tilings = [32, 16].into_iter().flat_map(|cells| {
            let lone = Self { layer, cells, bands: 1, ways: 1, rows, width };
            let levels = (USUAL_THREADS / lone.lanes()).ilog2();
            let splits = (0..=levels).filter(|&split| split == 0 || depth >> split >= FEWEST_ROWS);
            splits.map(move |split| Self { bands: 1 << (levels - split), ways: 1 << split, ..lone })
        });
        let waste = |tiling: &Self| {
            let idle = limits.multiprocessors.saturating_sub(tiling.cubes(walk.batch));
            (idle, tiling.sequences().saturating_sub(2 * walk.batch))
        };
        tilings.min_by_key(waste).expect("a tile need not split its depth")
    }

    /// The columns of a tile: each product of each cell.
    pub fn columns(&self) -> usize {
        self.cells * self.layer.update.matrix()[1]
    }

    pub fn lanes(&self) -> usize {
        self.columns() / QUAD
    }

    pub fn threads(&self) -> usize {
        self.bands * self.ways * self.lanes()
    }

    pub fn sequences(&self) -> usize {
        self.bands * self.rows
    }

    pub fn tiles_across(&self) -> usize {
        self.layer.cells.div_ceil(self.cells)
    }

    pub fn cubes(&self, batch: usize) -> usize {
        batch.div_ceil(self.sequences()) * self.layer.groups * self.tiles_across()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::cell::{Cell, LstmCell, Pass};

    fn methods(batch: usize, cells: usize, limits: Limits) -> impl Iterator<Item = Method> {
        [Cell::Lstm(LstmCell::PLAIN), Cell::Gru].into_iter().flat_map(move |cell| {
            [Pass::Forward, Pass::Backward].map(|pass| {
                let layer = Layer { update: Update { cell, pass }, groups: 2, cells };
                Method::new(&Walk { layer, batch, steps: 641, reversed: 0 }, &limits)
            })
        })
    }

    #[test]
    fn dccrns_weights_stay_on_chip() {
        for method in methods(16, 128, Limits::H100) {
            assert!(matches!(method, Method::Resident(Sharing { streamed: 0, .. }, 641)));
        }
    }

    #[test]
    fn wide_layers_and_many_sequences_fill_the_device_with_tiles() {
        for (batch, cells) in [(16, 640), (4096, 128)] {
            for method in methods(batch, cells, Limits::H100) {
                assert!(matches!(method, Method::Tiled(tiling) if tiling.cubes(batch) >= 132));
            }
        }
    }

    #[test]
    fn every_method_covers_its_rows_and_fits() {
        for (shared_bytes, float_bytes) in [(16 << 10, 4), (227 << 10, 4), (227 << 10, 8)] {
            let own = Limits { shared_bytes, float_bytes, ..Limits::H100 };
            for (limits, batch) in [(own, 3), (own, 5000), (own.on_metal(), 20)] {
                for method in (1..600).flat_map(|cells| methods(batch, cells, limits)) {
                    let (floats, threads) = match method {
                        Method::Resident(sharing, _) => {
                            assert!(sharing.vector_len() >= sharing.depth, "{method:?}");
                            let kept = (sharing.in_shared * QUAD + 1) * sharing.partials_len();
                            (kept + sharing.vector_len(), sharing.threads())
                        }
                        Method::Tiled(tiling) => {
                            (tiling.threads() * tiling.rows * QUAD, tiling.threads())
                        }
                    };
                    assert!(floats * float_bytes <= shared_bytes, "{method:?}");
                    assert!(threads <= limits.threads.min(MOST_THREADS), "{method:?}");
                }
            }
        }
    }
}
