//! What [Rader's algorithm](crate::formula::rader) adds to a tile that convolves.
//!
//! Lines come and go through shared memory, where the first stage and the last can reach their values
//! in any order. Value 0 of a line takes no part in the convolution, and waits in registers. Every
//! stage is dealt across lines, so thread `u` has the first butterfly of line `u`, and looks after it alone.

use burn_complex::contract::cube::at_most;
use cubecl::prelude::*;

use super::complex::{Pair, Value};
use super::grid::Item;
use super::shared::Shared;
use crate::formula::rader::powers;
use crate::plan::{Pass, Rader};

/// Which input or output of its line an item has, `offset` values after its first.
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

/// Where value `item.index + offset` of the convolution lies in its line: among the inputs, or else among the outputs.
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

/// Moves value 0 of each line out of the way of the exchanges. Threads without a line keep a zero.
#[cube]
pub(super) fn set_aside<F: Float>(shared: &mut Shared<F>, #[comptime] pass: &Pass) {
    let line = UNIT_POS_X as usize;
    let start = at_most(line, comptime![pass.tile.lines - 1])
        * comptime![pass.tile.staged_load.unwrap().pitch];
    let first = shared.get(start, comptime![pass.tile.stages[0].held()].runtime(), pass);
    shared.aside[0] = first.kept_if(line < pass.tile.lines).pair();
}

/// Adds value 0 to every output, by way of a thread's first `product`. Bin 0, the sum of that value and of
/// the `others`, takes its place.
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

/// Puts bin 0 of each line before the other outputs.
#[cube]
pub(super) fn put_back<F: Float>(shared: &mut Shared<F>, #[comptime] pass: &Pass) {
    let line = UNIT_POS_X as usize;
    if line < pass.tile.lines {
        let bin = Value::<F>::from_pair(shared.aside[0]);
        shared.put(line * comptime![pass.tile.staged_store.unwrap().pitch], bin, pass);
    }
}
