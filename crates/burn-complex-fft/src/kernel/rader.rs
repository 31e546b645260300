//! What [Rader's algorithm](crate::formula::rader) adds to a tile that convolves.
//!
//! Loads and stores are staged in shared memory, where the first and last stages can permute the values.
//! Value 0 of a line is not part of the convolution, and is kept in registers. Every stage is partitioned
//! across lines, so thread `t` has the first butterfly of line `t`, and alone handles that line's value 0.

use burn_complex::contract::cube::at_most;
use cubecl::prelude::*;

use super::complex::{Pair, Value};
use super::grid::Item;
use super::shared::Shared;
use crate::formula::rader::powers;
use crate::plan::{Pass, Rader};

/// The input or output index, within its line, of the value `offset` after an item's first value.
#[cube]
pub(super) fn index_of<F: Float>(
    table: &Array<Pair<F>>,
    item: Item,
    #[comptime] offset: usize,
    #[comptime] is_output: bool,
    #[comptime] pass: &Pass,
) -> usize {
    if comptime![pass.tile.rader.is_some()] {
        reordered::<F>(table, item, offset, is_output, comptime![pass.tile.rader.unwrap()])
    } else {
        item.index + offset
    }
}

/// Rader's input or output permutation, applied to index `item.index + offset` of the convolution.
#[cube]
fn reordered<F: Float>(
    table: &Array<Pair<F>>,
    item: Item,
    #[comptime] offset: usize,
    #[comptime] is_output: bool,
    #[comptime] rader: Rader,
) -> usize {
    let side = comptime![usize::from(is_output)];
    let of_offset = comptime![powers(rader.generators[side], rader.prime).nth(offset).unwrap()];
    let pair = table[item.index + rader.powers];
    usize::cast_from(pair[side]) * of_offset % rader.prime
}

/// Saves value 0 of each line in a register before exchanges overwrite it. Threads without a line keep zero.
#[cube]
pub(super) fn set_aside<F: Float>(shared: &mut Shared<F>, #[comptime] pass: &Pass) {
    let line = UNIT_POS_X as usize;
    let start = at_most(line, comptime![pass.tile.lines - 1])
        * comptime![pass.tile.staged_load.unwrap().pitch];
    let first = shared.get(start, comptime![pass.tile.stages[0].held()].runtime(), pass);
    shared.aside[0] = first.kept_if(line < pass.tile.lines).pair();
}

/// Adds value 0 to a thread's first `product`, which adds it to every output of the inverse transform.
/// Replaces the saved value 0 with bin 0: that value plus `others`, the sum of the other inputs.
#[cube]
pub(super) fn with_first_value<F: Float>(
    product: Value<F>,
    others: Value<F>,
    shared: &mut Shared<F>,
) -> Value<F> {
    let first = Value::<F>::from_pair(shared.aside[0]);
    shared.aside[0] = first.plus(others).pair();
    product.plus(first)
}

/// Writes bin 0 of each line to shared memory, in front of the other outputs.
#[cube]
pub(super) fn put_back<F: Float>(shared: &mut Shared<F>, #[comptime] pass: &Pass) {
    let line = UNIT_POS_X as usize;
    if line < pass.tile.lines {
        let bin = Value::<F>::from_pair(shared.aside[0]);
        shared.put(line * comptime![pass.tile.staged_store.unwrap().pitch], bin, pass);
    }
}
