//! Loads a tile's inputs into the registers of its first stage, applying any twiddle, twist or chirp.

use burn_complex::contract::cube::at_most;
use cubecl::prelude::*;

use super::complex::{Pair, Value, lookup, twist};
use super::grid::{Item, Line, Lines};
use super::load::{Constants, Source, are_interior, read};
use super::rader::{index_of, set_aside};
use super::shared::Shared;
use super::staging::stage_inputs;
use crate::plan::{Pass, Reading, Rotation};

/// The inputs of the first stage.
#[cube]
pub(super) fn first_inputs<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    shared: &mut Shared<F>,
    lines: Lines,
    #[comptime] pass: &Pass,
) -> Sequence<Value<F>> {
    if comptime![pass.tile.staged_load.is_some() && pass.tile.takes_turns()] {
        let first_turn = comptime![pass.first_turn()];
        let first_turn = comptime![&first_turn];
        load_turn::<F>(source, constants, shared, lines, first_turn);
        sync_cube();
    }
    load_turn::<F>(source, constants, shared, lines, pass)
}

/// Runs one turn of the load. Most tiles of frames lie inside their signal, and skip the boundary handling.
#[cube]
fn load_turn<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    shared: &mut Shared<F>,
    lines: Lines,
    #[comptime] pass: &Pass,
) -> Sequence<Value<F>> {
    let has_edges = comptime![pass.interior().is_some()];
    let interior = comptime![pass.interior().unwrap_or_else(|| pass.clone())];
    let interior = comptime![&interior];
    let (first, last) = (lines.get(0usize, pass), lines.get(comptime![pass.tile.lines - 1], pass));
    let is_interior =
        if has_edges { are_interior::<F>(source, first, last, pass.load) } else { true.runtime() };

    if comptime![pass.tile.staged_load.is_some()] {
        if is_interior {
            stage_inputs::<F>(source, constants, shared, lines, interior);
        } else if has_edges {
            stage_inputs::<F>(source, constants, shared, lines, pass);
        }
        sync_cube();
        if comptime![pass.tile.rader.is_some()] {
            set_aside::<F>(shared, pass);
        }
        load_tile::<F>(source, constants, shared, lines, pass)
    } else if has_edges {
        let stage = comptime![pass.tile.stages[0]];
        let count = comptime![stage.held()];
        let mut held = Array::<Pair<F>>::new(count);
        if is_interior {
            hold::<F>(&mut held, load_tile::<F>(source, constants, shared, lines, interior), count);
        } else {
            hold::<F>(&mut held, load_tile::<F>(source, constants, shared, lines, pass), count);
        }
        let mut inputs = Sequence::<Value<F>>::new();
        #[unroll]
        for slot in 0..count {
            inputs.push(Value::<F>::from_pair(held[slot]));
        }
        inputs
    } else {
        load_tile::<F>(source, constants, shared, lines, pass)
    }
}

/// Copies `values` into an array, so that they outlive a run-time branch.
#[cube]
fn hold<F: Float>(held: &mut Array<Pair<F>>, values: Sequence<Value<F>>, #[comptime] count: usize) {
    #[unroll]
    for slot in 0..count {
        held[slot] = values[slot].pair();
    }
}

#[cube]
fn load_tile<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    shared: &mut Shared<F>,
    lines: Lines,
    #[comptime] pass: &Pass,
) -> Sequence<Value<F>> {
    let stage = comptime![pass.tile.stages[0]];
    let mut inputs = Sequence::<Value<F>>::new();
    #[unroll]
    for round in 0..comptime![stage.partition.rounds()] {
        let item = Item::of_round(round, stage.partition);
        let line = lines.input(item.line, pass);
        #[unroll]
        for slot in 0..stage.radix {
            if comptime![pass.is_padding(slot * stage.partition.width, pass.load.len)] {
                inputs.push(Value::<F>::zero());
            } else {
                inputs
                    .push(load_slot::<F>(source, constants, shared, line, item, round, slot, pass));
            }
        }
    }
    inputs
}

#[cube]
#[allow(clippy::too_many_arguments)]
fn load_slot<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    shared: &mut Shared<F>,
    line: Line,
    item: Item,
    round: usize,
    #[comptime] slot: usize,
    #[comptime] pass: &Pass,
) -> Value<F> {
    let width = comptime![pass.tile.stages[0].partition.width];
    let meets_padding = comptime![(slot + 1) * width > pass.tile.points];
    let index = index_of::<F>(&constants.table, item, comptime![slot * width], false, pass);
    let inside =
        if meets_padding { at_most(index, comptime![pass.tile.points - 1]) } else { index };

    let value = if comptime![pass.tile.staged_load.is_some()] {
        let pitch = comptime![pass.tile.staged_load.unwrap().pitch];
        let radix = comptime![pass.tile.stages[0].radix];
        shared.get(item.line * pitch + inside, round * radix + slot, pass)
    } else {
        let meets_end = comptime![pass.reaches((slot + 1) * width, pass.load.len)];
        read::<F>(source, constants, line, line.input_index(inside, pass), meets_end, pass.load)
    };
    let rotated = if comptime![pass.rotation.is_some()] {
        let rotation = comptime![pass.rotation.unwrap()];
        value.times(column_twiddle::<F>(&constants.table, line, item.index, slot, rotation))
    } else if comptime![pass.load.twist.is_some()] {
        let table = comptime![pass.load.twist.unwrap()];
        let first = lookup::<F>(&constants.table, table, line.input_index(item.index, pass));
        let factor = twist::<F>(first, slot, comptime![pass.tile.stages[0].radix]);
        if comptime![pass.load.reading == Reading::Folded] {
            value.times(factor)
        } else {
            factor.scaled(value.re)
        }
    } else {
        value
    };
    let chirped = if comptime![pass.tile.chirp.is_some()] {
        rotated.times(lookup::<F>(&constants.table, comptime![pass.tile.chirp.unwrap()], inside))
    } else {
        rotated
    };
    if meets_padding { chirped.kept_if(index == inside) } else { chirped }
}

/// The twiddle between passes: a product of up to three table entries. Slots share the partial products.
#[cube]
fn column_twiddle<F: Float>(
    table: &Array<Pair<F>>,
    column: Line,
    butterfly: usize,
    #[comptime] slot: usize,
    #[comptime] rotation: Rotation,
) -> Value<F> {
    let offset = column.number % rotation.span;
    if comptime![slot == 0] {
        lookup::<F>(table, rotation.by_butterfly, butterfly * rotation.span + offset)
    } else {
        let rest = comptime![if slot < 4 { 0 } else { slot % 4 }];
        let row = comptime![rotation.by_slot + (slot - rest) * rotation.span];
        column_twiddle::<F>(table, column, butterfly, rest, rotation)
            .times(lookup::<F>(table, row, offset))
    }
}
