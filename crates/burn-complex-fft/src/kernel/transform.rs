//! The kernel of a pass: load a tile, transform it, store it.

use cubecl::prelude::*;

use super::complex::{Pair, Value, lookup};
use super::grid::{Grid, Item, Line, Lines};
use super::load::{Constants, Source, read};
use super::overlap::overlap_tile;
use super::stockham::{free_shared, run_stages};
use super::store::{Target, is_output, unchirp, write};
use crate::plan::{Pass, Rotation, Staging, Writing};

#[cube(launch_unchecked, address_type = "dynamic")]
pub(super) fn transform<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    target: &mut Target<F>,
    grid: &Grid,
    #[comptime] blueprint: std::sync::Arc<Pass>,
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
    let inputs = load_tile::<F>(source, constants, &shared, lines, pass);
    let outputs = run_stages::<F>(inputs, &mut shared, &constants.table, lines, 0usize, pass);

    if comptime![pass.tile.staged_store.is_some()] {
        free_shared(comptime![pass.tile.stages.len() - 1], pass);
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

#[cube]
fn stage_inputs<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    shared: &mut SharedMemory<Pair<F>>,
    lines: Lines,
    #[comptime] staging: Staging,
    #[comptime] pass: &Pass,
) {
    #[unroll(pass.tile.unrolls_copies)]
    for round in 0..comptime![staging.sweep.rounds()] {
        let item = Item::of_round(round, staging.sweep);
        let value = read::<F>(source, constants, lines.get(item.line, pass), item.index, pass.load);
        if item.live {
            shared[item.line * staging.pitch + item.index] = value.pair();
        }
    }
    sync_cube();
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
        let line = lines.get(item.line, pass);
        #[unroll]
        for slot in 0..stage.radix {
            let offset = comptime![slot * stage.sweep.width];
            let index = item.index + offset;
            let value = if comptime![pass.is_padding(offset, pass.load.len)] {
                Value::<F>::zero()
            } else if comptime![pass.tile.staged_load.is_some()] {
                let staging = comptime![pass.tile.staged_load.unwrap()];
                let staged = Value::<F>::from_pair(shared[item.line * staging.pitch + index]);
                if comptime![pass.load.chirp.is_some()] {
                    staged.kept_if(index < pass.load.len)
                } else {
                    staged
                }
            } else {
                read::<F>(source, constants, line, line.input_index(index, pass), pass.load)
            };
            if comptime![pass.rotation.is_some()] {
                let rotation = comptime![pass.rotation.unwrap()];
                inputs.push(value.times(column_twiddle::<F>(
                    &constants.table,
                    line,
                    item.index,
                    slot,
                    rotation,
                )));
            } else {
                inputs.push(value);
            }
        }
    }
    inputs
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
        let line = lines.get(item.line, pass);
        let wanted = if is_staged { item.live } else { item.live && line.exists };
        if wanted {
            #[unroll]
            for slot in 0..stage.radix {
                let offset = comptime![slot * stage.sweep.width];
                if comptime![!pass.is_padding(offset, pass.store.len)] {
                    let index = line.output_index(item.index + offset, pass);
                    let value = unchirp::<F>(
                        outputs[comptime![round * stage.radix + slot]],
                        table,
                        index,
                        pass.store,
                    );
                    if is_staged {
                        let pitch = comptime![pass.tile.staged_store.unwrap().pitch];
                        shared[item.line * pitch + item.index + offset] = value.pair();
                    } else if is_output(index, pass.store) {
                        write::<F>(target, line, index, value, pass.store);
                    }
                }
            }
        }
    }
}

#[cube]
fn unstage_outputs<F: Float>(
    shared: &SharedMemory<Pair<F>>,
    target: &mut Target<F>,
    table: &Array<Pair<F>>,
    lines: Lines,
    #[comptime] staging: Staging,
    #[comptime] pass: &Pass,
) {
    let len = pass.store.len;
    #[unroll(pass.tile.unrolls_copies)]
    for round in 0..comptime![staging.sweep.rounds()] {
        let item = Item::of_round(round, staging.sweep);
        let (line, start) = (lines.get(item.line, pass), item.line * staging.pitch);
        let value = match comptime![pass.store.writing] {
            Writing::Untangled { twiddles } => {
                // Bins 0 and `len` are both made from the packed spectrum's bin 0.
                let bin =
                    Value::<F>::from_pair(shared[start + select(item.index == len, 0, item.index)]);
                let mirror = Value::<F>::from_pair(
                    shared[start + select(item.index == 0, 0, len - item.index)],
                );
                let turn = lookup::<F>(table, twiddles, item.index);
                bin.twisted(mirror, Value::<F>::new(-turn.re, -turn.im)).scaled(F::new(0.5))
            }
            _ => Value::<F>::from_pair(shared[start + item.index]),
        };
        if item.live && line.exists {
            write::<F>(target, line, line.output_index(item.index, pass), value, pass.store);
        }
    }
}
