//! Where the values of one cell of one sequence lie in the recurrence's packed tensors.

use cubecl::prelude::*;

use crate::kernel::at_most;
use crate::plan::lstm::{GATES, TRACED};

/// A launch takes the steps `start..end`.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Span {
    pub batch: usize,
    pub steps: usize,
    pub start: usize,
    pub end: usize,
}

#[derive(CubeType, Clone, Copy)]
pub(super) struct Walk {
    pub lstm: usize,
    pub cell: usize,
    /// The floats in one slot (such as a gate) of an interleaved tensor, and step 0's offset in a slot.
    slot: usize,
    pair: usize,
    first_hidden: usize,
    first_state: usize,
    state_slot: usize,
}

#[cube]
impl Walk {
    /// The cube index is (LSTM, part, sequence of the batch). Surplus threads are clamped to the last cell.
    pub fn of_thread(span: &Span, #[comptime] cells: usize) -> Walk {
        let cell = at_most(UNIT_POS_X as usize, comptime![cells - 1]);
        let lstm = CUBE_POS / (2 * span.batch);
        let part = CUBE_POS / span.batch % 2;
        Walk {
            lstm,
            cell,
            slot: 2 * span.batch * span.steps * cells,
            pair: 2 * (CUBE_POS % span.batch * span.steps * cells + cell) + part,
            first_hidden: CUBE_POS * span.steps * cells + cell,
            first_state: (CUBE_POS + 2 * lstm * span.batch) * cells + cell,
            state_slot: 2 * span.batch * cells,
        }
    }

    /// The offset of this thread's float in an interleaved tensor that has `slots` slots for each LSTM.
    pub fn pair(
        self,
        slot: usize,
        step: usize,
        #[comptime] slots: usize,
        #[comptime] cells: usize,
    ) -> usize {
        (self.lstm * slots + slot) * self.slot + self.pair + step * comptime![2 * cells]
    }

    pub fn gate(self, gate: usize, step: usize, #[comptime] cells: usize) -> usize {
        self.pair(gate, step, GATES, cells)
    }

    pub fn traced(self, slot: usize, step: usize, #[comptime] cells: usize) -> usize {
        self.pair(slot, step, TRACED, cells)
    }

    pub fn hidden(self, step: usize, #[comptime] cells: usize) -> usize {
        self.first_hidden + step * cells
    }

    pub fn cell_state(self) -> usize {
        self.first_state
    }

    pub fn hidden_state(self) -> usize {
        self.first_state + self.state_slot
    }
}
