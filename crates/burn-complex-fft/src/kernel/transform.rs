//! The kernel of a pass: load a tile, transform it, store it.

use burn_complex::contract::cube::Release;
use cubecl::prelude::*;

use super::complex::{Pair, Value, lookup};
use super::grid::{Grid, Item, Line, Lines};
use super::load::{Constants, Source, read};
use super::overlap::overlap_tile;
use super::rader::{put_back, reordered, set_aside};
use super::staging::{stage_inputs, unstage_outputs};
use super::stockham::{free_shared, run_stages};
use super::store::{Target, is_output, unchirp, write};
use crate::plan::{Pass, Rotation, Writing};

#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn transform<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    target: &mut Target<F>,
    grid: &Grid,
    #[comptime] blueprint: std::sync::Arc<Pass>,
    #[comptime] _release: Release,
    #[define(F)] _dtype: StorageType,
) {
    // A count that is spread over several axes is rounded up.
    if CUBE_POS >= grid.cubes {
        terminate!();
    }
    let pass = comptime![&*blueprint];
    let lines = Lines::of_cube(grid, pass);
    let mut shared = SharedMemory::<Pair<F>>::new(pass.tile.shared_len);

    if comptime![pass.tile.staged_load.is_some()] {
        stage_inputs::<F>(
            source,
            constants,
            &mut shared,
            lines,
            comptime![pass.tile.staged_load.unwrap()],
            pass,
        );
    }
    if comptime![pass.tile.rader.is_some()] {
        set_aside::<F>(&mut shared, pass);
    }
    let inputs = load_tile::<F>(source, constants, &shared, lines, pass);
    let outputs = run_stages::<F>(inputs, &mut shared, constants, lines, 0usize, pass);

    if comptime![pass.tile.staged_store.is_some()] {
        free_shared(comptime![pass.tile.stages.len() - 1], pass);
    }
    if comptime![pass.tile.rader.is_some()] {
        put_back::<F>(&mut shared, pass);
    }
    store_tile::<F>(outputs, target, &mut shared, &constants.table, lines, pass);
    if comptime![pass.tile.staged_store.is_some()] {
        sync_cube();
        let staging = comptime![pass.tile.staged_store.unwrap()];
        match comptime![pass.store.writing] {
            Writing::Overlapped { overlap, packed } => overlap_tile::<F>(
                &shared,
                constants,
                target,
                lines,
                overlap,
                packed,
                staging.pitch,
                pass,
            ),
            _ => unstage_outputs::<F>(&shared, target, &constants.table, lines, staging, pass),
        }
    }
}

/// The inputs of the first stage.
#[cube]
fn load_tile<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    shared: &SharedMemory<Pair<F>>,
    lines: Lines,
    #[comptime] pass: &Pass,
) -> Sequence<Value<F>> {
    let stage = comptime![pass.tile.stages[0]];
    let mut inputs = Sequence::<Value<F>>::new();
    #[unroll]
    for round in 0..comptime![stage.sweep.rounds()] {
        let item = Item::of_round(round, stage.sweep);
        let line = lines.input(item.line, pass);
        #[unroll]
        for slot in 0..stage.radix {
            if comptime![pass.is_padding(slot * stage.sweep.width, pass.load.len)] {
                inputs.push(Value::<F>::zero());
            } else {
                inputs.push(load_slot::<F>(source, constants, shared, line, item, slot, pass));
            }
        }
    }
    inputs
}

/// Which input or output of its line an item has, `offset` values after its first.
#[cube]
fn index_of<F: Float>(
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

#[cube]
fn load_slot<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    shared: &SharedMemory<Pair<F>>,
    line: Line,
    item: Item,
    #[comptime] slot: usize,
    #[comptime] pass: &Pass,
) -> Value<F> {
    let width = comptime![pass.tile.stages[0].sweep.width];
    let meets_padding = comptime![(slot + 1) * width > pass.tile.points];
    let index = index_of::<F>(&constants.table, item, comptime![slot * width], false, pass);
    let inside = if meets_padding { min(index, comptime![pass.tile.points - 1]) } else { index };

    let value = if comptime![pass.tile.staged_load.is_some()] {
        let pitch = comptime![pass.tile.staged_load.unwrap().pitch];
        Value::<F>::from_pair(shared[item.line * pitch + inside])
    } else {
        read::<F>(source, constants, line, line.input_index(inside, pass), pass.load)
    };
    let rotated = if comptime![pass.rotation.is_some()] {
        let rotation = comptime![pass.rotation.unwrap()];
        value.times(column_twiddle::<F>(&constants.table, line, item.index, slot, rotation))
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

#[cube]
fn column_twiddle<F: Float>(
    table: &Array<Pair<F>>,
    column: Line,
    butterfly: usize,
    #[comptime] slot: usize,
    #[comptime] rotation: Rotation,
) -> Value<F> {
    let offset = column.number % rotation.span;
    let coarse = lookup::<F>(table, rotation.by_butterfly, butterfly * rotation.span + offset);
    if comptime![slot == 0] {
        coarse
    } else {
        coarse.times(lookup::<F>(table, comptime![rotation.by_slot + slot * rotation.span], offset))
    }
}

/// Sends the results of the last stage to the target, or to shared memory if the store is staged.
#[cube]
fn store_tile<F: Float>(
    outputs: Sequence<Value<F>>,
    target: &mut Target<F>,
    shared: &mut SharedMemory<Pair<F>>,
    table: &Array<Pair<F>>,
    lines: Lines,
    #[comptime] pass: &Pass,
) {
    let stage = comptime![pass.tile.stages[pass.tile.stages.len() - 1]];
    let is_staged = comptime![pass.tile.staged_store.is_some()];
    #[unroll]
    for round in 0..comptime![stage.sweep.rounds()] {
        let item = Item::of_round(round, stage.sweep);
        let line = lines.output(item.line, pass);
        let wanted = if is_staged { item.live } else { item.live && line.exists };
        if wanted {
            #[unroll]
            for slot in 0..stage.radix {
                if comptime![!pass.is_padding(slot * stage.sweep.width, pass.store.len)] {
                    let value = outputs[comptime![round * stage.radix + slot]];
                    store_slot::<F>(value, target, shared, table, line, item, slot, pass);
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
    shared: &mut SharedMemory<Pair<F>>,
    table: &Array<Pair<F>>,
    line: Line,
    item: Item,
    #[comptime] slot: usize,
    #[comptime] pass: &Pass,
) {
    let width = comptime![pass.tile.stages[pass.tile.stages.len() - 1].sweep.width];
    let meets_padding = comptime![pass.is_padding((slot + 1) * width - 1, usize::MAX)];
    let index = index_of::<F>(table, item, comptime![slot * width], true, pass);
    let is_inside = if meets_padding { index < pass.tile.points } else { true.runtime() };
    if is_inside {
        let position = line.output_index(index, pass);
        let finished = if comptime![pass.tile.chirp.is_some()] {
            value.conj().times(lookup::<F>(table, comptime![pass.tile.chirp.unwrap()], index))
        } else if comptime![pass.tile.rader.is_some()] {
            value.conj()
        } else {
            unchirp::<F>(value, table, position, pass.store)
        };
        if comptime![pass.tile.staged_store.is_some()] {
            let pitch = comptime![pass.tile.staged_store.unwrap().pitch];
            shared[item.line * pitch + index] = finished.pair();
        } else if is_output(position, pass.store) {
            write::<F>(target, line, position, finished, pass.store);
        }
    }
}
