//! A tile's shared memory, which holds either whole values or, in half the space, one part at a time.
//!
//! A tile that takes turns runs each transfer through shared memory twice: real parts first, then imaginary.
//! The other part waits in a numbered register slot. Both turns run the same code, and the compiler removes
//! whatever a turn does not use.

use cubecl::prelude::*;

use super::complex::{Pair, Value};
use crate::plan::{Part, Pass};

/// A tile uses `pairs` or `parts`, and CubeCL allocates only what is used.
#[derive(CubeType)]
pub(super) struct Shared<F: Float> {
    pairs: SharedMemory<Pair<F>>,
    parts: SharedMemory<F>,
    /// Imaginary parts loaded in the first turn, to be written to shared memory in the second.
    unsent: Array<F>,
    /// Real parts from the first turn, kept for the second.
    arrived: Array<F>,
    /// One value that stays with its thread, for Rader's algorithm.
    pub aside: Array<Pair<F>>,
}

#[cube]
impl<F: Float> Shared<F> {
    pub fn new(#[comptime] pass: &Pass) -> Shared<F> {
        let slots = comptime![pass.slots()];
        Shared::<F> {
            pairs: SharedMemory::<Pair<F>>::new(pass.tile.shared_len),
            parts: SharedMemory::<F>::new(pass.tile.shared_len),
            unsent: Array::<F>::new(slots),
            arrived: Array::<F>::new(slots),
            aside: Array::<Pair<F>>::new(1usize),
        }
    }

    /// Writes this turn's part of `value`, which the caller must have in both turns.
    pub fn put(&mut self, place: usize, value: Value<F>, #[comptime] pass: &Pass) {
        match comptime![pass.tile.part] {
            Part::Both => self.pairs[place] = value.pair(),
            Part::Real => self.parts[place] = value.re,
            Part::Imaginary => self.parts[place] = value.im,
        }
    }

    /// Saves the imaginary part for the second turn's [`put`](Self::put), so global memory is read once.
    pub fn once(&mut self, value: Value<F>, slot: usize, #[comptime] pass: &Pass) -> Value<F> {
        if comptime![pass.tile.part == Part::Real] {
            self.unsent[slot] = value.im;
        }
        if comptime![pass.tile.part == Part::Imaginary] {
            Value::<F>::new(value.re, self.unsent[slot])
        } else {
            value
        }
    }

    /// This turn's part of a value, and zero for the other.
    pub fn peek(&self, place: usize, #[comptime] pass: &Pass) -> Value<F> {
        match comptime![pass.tile.part] {
            Part::Both => Value::<F>::from_pair(self.pairs[place]),
            Part::Real => Value::<F>::real(self.parts[place]),
            Part::Imaginary => Value::<F>::new(F::new(0.0), self.parts[place]),
        }
    }

    /// Reads a value. Of two turns, the first saves the real part in `slot` and the second returns both.
    pub fn get(&mut self, place: usize, slot: usize, #[comptime] pass: &Pass) -> Value<F> {
        let value = self.peek(place, pass);
        self.keep(value.re, slot, pass);
        if comptime![pass.tile.part == Part::Imaginary] {
            Value::<F>::new(self.kept(slot, pass), value.im)
        } else {
            value
        }
    }

    /// In the first of two turns, saves a float for the second.
    pub fn keep(&mut self, float: F, slot: usize, #[comptime] pass: &Pass) {
        if comptime![pass.tile.part == Part::Real] {
            self.arrived[slot] = float;
        }
    }

    /// The float that the first turn saved, or zero outside a second turn.
    pub fn kept(&self, slot: usize, #[comptime] pass: &Pass) -> F {
        if comptime![pass.tile.part == Part::Imaginary] { self.arrived[slot] } else { F::new(0.0) }
    }
}

/// Waits until every thread has read shared memory, if anything before stage `stage` used it.
#[cube]
pub(super) fn free_shared(#[comptime] stage: usize, #[comptime] pass: &Pass) {
    if comptime![pass.tile.uses_shared_before(stage)] {
        sync_cube();
    }
}
