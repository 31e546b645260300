//! Stores the results of a tile's last stage from registers, undoing any twist or chirp.

use cubecl::prelude::*;

use super::complex::{Value, lookup, twist};
use super::grid::{Item, Line, Lines};
use super::load::Constants;
use super::overlap::overlap_tile;
use super::rader::{index_of, put_back};
use super::shared::{Shared, free_shared};
use super::staging::unstage_outputs;
use super::store::{Target, unchirp, write};
use crate::plan::{Pass, Writing};

/// Stores the results of the last stage.
#[cube]
pub(super) fn last_outputs<F: Float>(
    outputs: &Sequence<Value<F>>,
    target: &mut Target<F>,
    shared: &mut Shared<F>,
    constants: &Constants<F>,
    lines: Lines,
    #[comptime] pass: &Pass,
) {
    if comptime![pass.tile.staged_store.is_none()] {
        store_tile::<F>(outputs, target, shared, constants, lines, pass);
    } else {
        free_shared(comptime![pass.tile.stages.len() - 1], pass);
        if comptime![pass.tile.takes_turns()] {
            let first_turn = comptime![pass.first_turn()];
            let first_turn = comptime![&first_turn];
            store_turn::<F>(outputs, target, shared, constants, lines, first_turn);
            sync_cube();
        }
        store_turn::<F>(outputs, target, shared, constants, lines, pass);
    }
}

#[cube]
fn store_turn<F: Float>(
    outputs: &Sequence<Value<F>>,
    target: &mut Target<F>,
    shared: &mut Shared<F>,
    constants: &Constants<F>,
    lines: Lines,
    #[comptime] pass: &Pass,
) {
    if comptime![pass.tile.rader.is_some()] {
        put_back::<F>(shared, pass);
    }
    store_tile::<F>(outputs, target, shared, constants, lines, pass);
    sync_cube();
    match comptime![pass.store.writing] {
        Writing::Overlapped { overlap, .. } => {
            overlap_tile::<F>(shared, constants, target, lines, overlap, pass)
        }
        _ => unstage_outputs::<F>(shared, target, &constants.table, lines, pass),
    }
}

/// Sends the results of the last stage to the target, or to shared memory if the store is staged.
#[cube]
fn store_tile<F: Float>(
    outputs: &Sequence<Value<F>>,
    target: &mut Target<F>,
    shared: &mut Shared<F>,
    constants: &Constants<F>,
    lines: Lines,
    #[comptime] pass: &Pass,
) {
    let stage = comptime![pass.tile.stages[pass.tile.stages.len() - 1]];
    let is_staged = comptime![pass.tile.staged_store.is_some()];
    #[unroll]
    for round in 0..comptime![stage.partition.rounds()] {
        let item = Item::of_round(round, stage.partition);
        let line = lines.output(item.line, pass);
        let wanted = if is_staged { item.live } else { item.live && line.exists };
        if wanted {
            #[unroll]
            for slot in 0..stage.radix {
                if comptime![!pass.is_padding(slot * stage.partition.width, pass.store.len)] {
                    let value = outputs[comptime![round * stage.radix + slot]];
                    store_slot::<F>(value, target, shared, constants, line, item, slot, pass);
                }
            }
        }
    }
}

#[cube]
#[allow(clippy::too_many_arguments)]
fn store_slot<F: Float>(
    value: Value<F>,
    target: &mut Target<F>,
    shared: &mut Shared<F>,
    constants: &Constants<F>,
    line: Line,
    item: Item,
    #[comptime] slot: usize,
    #[comptime] pass: &Pass,
) {
    let stage = comptime![pass.tile.stages[pass.tile.stages.len() - 1]];
    let (table, width) = (&constants.table, stage.partition.width);
    let meets_padding = comptime![pass.is_padding((slot + 1) * width - 1, usize::MAX)];
    let meets_end =
        comptime![pass.store.chirp.is_some() && pass.reaches((slot + 1) * width, pass.store.len)];
    let index = index_of::<F>(table, item, comptime![slot * width], true, pass);
    let is_inside = if meets_padding { index < pass.tile.points } else { true.runtime() };
    if is_inside {
        let position = line.output_index(index, pass);
        let finished = if comptime![pass.tile.chirp.is_some()] {
            let chirps = comptime![pass.tile.chirp.unwrap() + slot * width];
            value.conj().times(lookup::<F>(table, chirps, constants.again(item.index)))
        } else if comptime![pass.tile.rader.is_some()] {
            value.conj()
        } else if comptime![pass.store.twist.is_some()] {
            let twists = comptime![pass.store.twist.unwrap()];
            let first = lookup::<F>(table, twists, line.output_index(item.index, pass));
            value.times(twist::<F>(first, slot, stage.radix)).conj()
        } else {
            unchirp::<F>(value, table, position, meets_end, pass.store)
        };
        if comptime![pass.tile.staged_store.is_some()] {
            let pitch = comptime![pass.tile.staged_store.unwrap().pitch];
            shared.put(item.line * pitch + index, finished, pass);
        } else if meets_end {
            if position < pass.store.len {
                write::<F>(target, line, position, finished, pass.store);
            }
        } else {
            write::<F>(target, line, position, finished, pass.store);
        }
    }
}
