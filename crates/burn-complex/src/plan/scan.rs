//! The kinds of scan, and how a scan is divided among a GPU's threads.

use super::limits::Limits;

/// What each step does to the state `h`. The inputs are those named, in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// `h + input`, from zero.
    Sum,
    /// `gate·h`, from one.
    Product,
    /// `gate·h + input`, from any initial state.
    Recurrence,
    /// The backward pass of a recurrence that ran the other way: `conj(gate)·h + input` with the gate
    /// of the step before. It also reads that recurrence's states and any initial state, and has a
    /// second result, the gradient of each step's gate.
    Adjoint,
}

/// The operands of a scan.
pub struct Operands<T> {
    pub gate: Option<T>,
    pub input: Option<T>,
    pub states: Option<T>,
    pub initial: Option<T>,
}

impl Kind {
    /// Names the inputs of a scan of this kind.
    pub fn operands<T>(self, inputs: impl IntoIterator<Item = T>) -> Operands<T> {
        let mut inputs = inputs.into_iter();
        let mut next_if = |has: bool| if has { inputs.next() } else { None };
        Operands {
            gate: next_if(self != Self::Sum),
            input: next_if(self != Self::Product),
            states: next_if(self == Self::Adjoint),
            initial: next_if(true),
        }
    }
}

/// A cube takes a tile of steps at a time from several lines, and each thread one run of the tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tiling {
    /// Lines per cube.
    pub lines: usize,
    /// Runs per line of a tile.
    pub runs: usize,
    /// The steps in a run.
    pub run_len: usize,
    /// Whether neighbouring threads take neighbouring runs, and not neighbouring lines.
    pub along_steps: bool,
}

/// The most runs per line of a tile, since each thread reads the summary of every one.
const MOST_RUNS: usize = 32;
/// The most tiles per line. More would let the carried sum drift, and exceed Mesa's loop limit.
const MOST_TILES: usize = 1024;
/// Above this many steps, one cube per line is slower than the extra launches that split a line among cubes.
const LONG_LINE: usize = 1 << 14;

impl Tiling {
    /// `None` if the lines had better be cut into blocks first.
    pub fn new(lines: usize, steps: usize, along_steps: bool, limits: &Limits) -> Option<Self> {
        let (threads, run_len) = match (limits.emulated, along_steps) {
            (true, _) => (32, 2),
            (false, true) => (256, 4),
            (false, false) => (256, steps.next_power_of_two().clamp(4, 16)),
        };
        // A thread loads its whole run at once, so few threads saturate memory. More need a second wave.
        let (threads, filling) = (threads.min(limits.threads), limits.multiprocessors * 192);
        let wanted = if along_steps { MOST_RUNS } else { filling.div_ceil(lines) };
        let runs =
            wanted.min(steps.div_ceil(run_len)).next_power_of_two().min(MOST_RUNS.min(threads / 8));
        let is_sparse = steps > LONG_LINE && lines < 2 * limits.multiprocessors;
        let tiling = Self { lines: threads / runs, runs, run_len, along_steps };
        (!is_sparse && steps <= MOST_TILES * runs * run_len).then_some(tiling)
    }

    pub fn threads(&self) -> usize {
        self.lines * self.runs
    }
}
