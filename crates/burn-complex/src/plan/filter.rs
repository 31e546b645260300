//! The sizes of an IIR filter, and how its lines are divided among a GPU's threads.

#[cfg(feature = "cubecl")]
use super::limits::Limits;

/// The most values in the state of one op. A kernel keeps them, and twice as many coefficients, in registers.
pub const MOST_STATES: usize = 32;

/// Sections of one order, applied one after another in transposed direct form II. Each has the coefficients
/// `b₀ … bₖ, a₁ … aₖ`, and a state of `k` values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cascade {
    /// How many there are.
    pub sections: usize,
    /// At least one.
    pub order: usize,
}

impl Cascade {
    /// The number of values in the state.
    pub fn states(self) -> usize {
        self.sections * self.order
    }

    /// The number of coefficients of a section.
    pub fn stride(self) -> usize {
        2 * self.order + 1
    }
}

/// The samples that one thread filters: all of a line, unless the lines are too few to fill the device. Joining
/// chunks takes twice the precision of the samples, which only f32 can be given.
#[cfg(feature = "cubecl")]
pub fn chunk_len(lines: usize, steps: usize, limits: &Limits) -> usize {
    /// Below this, a thread is done before the launches that would join its chunks.
    const LONG_LINE: usize = 2048;
    let (threads, shortest) =
        if limits.emulated { (64, 32) } else { (limits.multiprocessors * 256, 128) };
    if limits.float_bytes > 4 || (steps < LONG_LINE && !limits.emulated) {
        return steps;
    }
    // Squaring reaches the transition matrix of a power of two.
    1 << steps.div_ceil(threads.div_ceil(lines)).clamp(shortest, LONG_LINE).ilog2()
}

/// The most levels of the scan over chunks that one launch takes, with its states in shared memory.
#[cfg(feature = "cubecl")]
pub fn tier_depth(states: usize, value_bytes: usize, limits: &Limits) -> usize {
    /// With more, a thread would have too many values of the first level.
    const MOST_VALUES: usize = 2048;
    let rows = (MOST_VALUES / states).min(limits.shared_bytes / value_bytes / states - 1);
    // Short tests should have several tiers too.
    if limits.emulated { 2 } else { rows.ilog2() as usize }
}
