//! Between two stages, threads hand their values to one another through shared memory.

use cubecl::prelude::*;

use super::complex::Value;
use super::grid::Item;
use super::shared::{Shared, free_shared};
use crate::plan::{Exchange, Pass, Stage, Then};

/// Turns the results of stage `index` into the inputs of the next.
#[cube]
pub(super) fn exchange<F: Float>(
    outputs: Sequence<Value<F>>,
    shared: &mut Shared<F>,
    #[comptime] index: usize,
    #[comptime] pass: &Pass,
) -> Sequence<Value<F>> {
    free_shared(index, pass);
    if comptime![pass.tile.takes_turns()] {
        let first_turn = comptime![pass.first_turn()];
        let first_turn = comptime![&first_turn];
        hand_over::<F>(&outputs, shared, index, first_turn);
        sync_cube();
    }
    hand_over::<F>(&outputs, shared, index, pass)
}

#[cube]
fn hand_over<F: Float>(
    outputs: &Sequence<Value<F>>,
    shared: &mut Shared<F>,
    #[comptime] index: usize,
    #[comptime] pass: &Pass,
) -> Sequence<Value<F>> {
    let stage = comptime![pass.tile.stages[index]];
    let layout = comptime![stage.then.layout().unwrap()];
    scatter::<F>(outputs, shared, stage, layout, pass);
    sync_cube();
    gather::<F>(shared, comptime![pass.tile.stages[index + 1]], layout, pass)
}

/// Writes each butterfly's results to shared memory, `span` apart within their sub-transform's block. After
/// the last stage along the rows of a matrix, it transposes them, so that the columns become lines.
#[cube]
fn scatter<F: Float>(
    outputs: &Sequence<Value<F>>,
    shared: &mut Shared<F>,
    #[comptime] stage: Stage,
    #[comptime] layout: Exchange,
    #[comptime] pass: &Pass,
) {
    let transposes = comptime![matches!(stage.then, Then::Transpose(_))];
    let distance = comptime![stage.span * if transposes { layout.pitch } else { 1 }];
    #[unroll]
    for round in 0..comptime![stage.partition.rounds()] {
        let item = Item::of_round(round, stage.partition);
        let start = if transposes {
            let column = item.line / pass.tile.rows * pass.tile.points + item.index;
            column * layout.pitch + item.line % pass.tile.rows
        } else {
            let block = item.index / stage.span * comptime![layout.block + layout.gap];
            item.line * layout.pitch + block + item.index % stage.span
        };
        if item.live {
            #[unroll]
            for slot in 0..stage.radix {
                let value = outputs[comptime![round * stage.radix + slot]];
                shared.put(start + comptime![slot * distance], value, pass);
            }
        }
    }
}

/// Reads the inputs of `stage`. Its width is a whole number of blocks, so the slots have a constant stride.
#[cube]
fn gather<F: Float>(
    shared: &mut Shared<F>,
    #[comptime] stage: Stage,
    #[comptime] layout: Exchange,
    #[comptime] pass: &Pass,
) -> Sequence<Value<F>> {
    let mut inputs = Sequence::<Value<F>>::new();
    #[unroll]
    for round in 0..comptime![stage.partition.rounds()] {
        let item = Item::of_round(round, stage.partition);
        let start = item.line * layout.pitch + item.index + item.index / layout.block * layout.gap;
        #[unroll]
        for slot in 0..stage.radix {
            let place = start + comptime![layout.place(slot * stage.partition.width)];
            inputs.push(shared.get(place, round * stage.radix + slot, pass));
        }
    }
    inputs
}
