//! Copies an operand to shared memory, a slab at a time, by way of registers.

use cubecl::prelude::*;

use super::view::{Loaded, Pair, Parts, Place, View, load, value};
use crate::plan::tile::{BLOCK, LoadPattern, Multiplier, SLAB};

/// Tensor cores truncate the low 13 bits of a float. Scaling by this factor adds half a TF32 ulp on average,
/// so that the truncation rounds. Adding to the bits could lose a NaN, and a cast costs four times as much.
const TF32_ROUNDING: f32 = 1.0 + core::f32::consts::LN_2 / 2048.0;

/// The shared-memory index of depth `slot` in the line at `position`. Indices are additive for positions with
/// no bit in common, so a thread computes one at run time and the rest are constant offsets.
#[cube]
pub(super) fn shared_index(
    position: usize,
    slot: usize,
    #[comptime] pattern: LoadPattern,
) -> usize {
    let pitch = comptime![pattern.pitch()];
    if comptime![pattern.along_depth] {
        position * pitch + slot
    } else {
        slot * pitch
            + position
            + position / comptime![pattern.gaps().0] * comptime![pattern.gaps().1]
    }
}

/// Puts the `run` adjacent lines of a run in the same row of `run` blocks, so one thread computes them all.
#[cube]
fn position_of(line: usize, #[comptime] pattern: LoadPattern) -> usize {
    let run = comptime![pattern.run];
    let group = comptime![run * BLOCK];
    line / group * group + line % run * BLOCK + line % group / run
}

/// Permutes the depth within a slab. The sum allows any order, and this one avoids bank conflicts.
#[cube]
fn slot_of(step: usize) -> usize {
    step % 4 * 4 + step / 4
}

/// One thread's share of the copy.
#[derive(CubeType)]
pub(super) struct Loader<F: Float, N: Size> {
    /// This thread's first depth index within a slab, and the shared-memory index of its first value.
    step: usize,
    index: usize,
    lines: Sequence<Place>,
    first: Array<Vector<F, N>>,
    second: Array<Vector<F, N>>,
    #[cube(comptime)]
    pattern: LoadPattern,
}

#[cube]
impl<F: Float, N: Size> Loader<F, N> {
    /// A loader for the tile from line `start`, of `len` lines in all. Lines past the end are clamped.
    pub fn new(
        view: &View,
        batch: usize,
        start: usize,
        len: usize,
        #[comptime] pattern: LoadPattern,
    ) -> Loader<F, N> {
        let lanes = comptime![pattern.lanes()];
        let fast = UNIT_POS as usize % lanes * comptime![pattern.width];
        let slow = UNIT_POS as usize / lanes;
        let line = if comptime![pattern.along_depth] { slow } else { fast };
        let step = if comptime![pattern.along_depth] { fast } else { slow };

        let last = len - comptime![if pattern.along_depth { 1 } else { pattern.width }];
        let matrix = view.matrix(batch);
        let mut lines = Sequence::<Place>::new();
        #[unroll]
        for round in 0..comptime![pattern.rounds()[0].0] {
            let own = start + line + comptime![round * pattern.rounds()[0].1];
            lines.push(view.line(matrix, min(own, last)));
        }
        let loads = comptime![pattern.rounds()[0].0 * pattern.rounds()[1].0];
        let index = shared_index(position_of(line, pattern), slot_of(step), pattern);
        Loader::<F, N> {
            step,
            index,
            lines,
            first: Array::new(loads),
            second: Array::new(loads),
            pattern,
        }
    }

    /// Whether this thread's load in the given round lies inside the slab.
    fn takes_part(&self, #[comptime] line_round: usize, #[comptime] step_round: usize) -> bool {
        let pattern = comptime![self.pattern];
        let (round, len) = comptime![match pattern.along_depth {
            true => (line_round, pattern.lines),
            false => (step_round, SLAB),
        }];
        let distance = comptime![pattern.threads / pattern.lanes()];
        if comptime![(round + 1) * distance <= len] {
            true.runtime()
        } else {
            (UNIT_POS as usize) < comptime![(len - round * distance) * pattern.lanes()]
        }
    }

    /// Issues the loads of the slab at depth `start` into registers. Depths from `end` on read as zero.
    pub fn fetch(&mut self, parts: &Parts<F, N>, view: &View, start: usize, end: usize) {
        let pattern = comptime![self.pattern];
        let lines = comptime![pattern.rounds()[0].0];
        #[unroll]
        for step_round in 0..comptime![pattern.rounds()[1].0] {
            let depth = start + self.step + comptime![step_round * pattern.rounds()[1].1];
            let step = view.step(depth);
            let is_inside = if comptime![pattern.is_ragged] { depth < end } else { true.runtime() };
            #[unroll]
            for line_round in 0..lines {
                let line = self.lines.index(line_round);
                let wanted = is_inside && self.takes_part(line_round, step_round);
                let exist = view.holds(line, &step, wanted);
                let loaded =
                    load::<F, N>(parts, line.offset + step.offset, exist, comptime![pattern.width]);
                self.first[comptime![step_round * lines + line_round]] = loaded.first;
                self.second[comptime![step_round * lines + line_round]] = loaded.second;
            }
        }
    }

    /// Writes the fetched values to the shared-memory slab at offset `base`.
    pub fn stash(
        &self,
        view: &View,
        shared: &mut SharedMemory<Pair<F>>,
        base: usize,
        #[comptime] multiplier: Multiplier,
    ) {
        let pattern = comptime![self.pattern];
        let lines = comptime![pattern.rounds()[0].0];
        let scale = comptime![if multiplier == Multiplier::Tf32 { TF32_ROUNDING } else { 1.0 }];
        #[unroll]
        for at in 0..comptime![pattern.rounds()[1].0 * lines] {
            if self.takes_part(comptime![at % lines], comptime![at / lines]) {
                let loaded = Loaded::<F, N> { first: self.first[at], second: self.second[at] };
                #[unroll]
                for lane in 0..comptime![pattern.width] {
                    let index = comptime![{
                        let [(_, line_distance), (_, step_distance)] = pattern.rounds();
                        let (line, step) = (at % lines * line_distance, at / lines * step_distance);
                        match pattern.along_depth {
                            true => shared_index(line, slot_of(step + lane), pattern),
                            false => shared_index(
                                position_of(line + lane, pattern),
                                slot_of(step),
                                pattern,
                            ),
                        }
                    }];
                    shared[base + self.index + index] = value::<F, N>(loaded, view, lane, scale);
                }
            }
        }
    }
}
