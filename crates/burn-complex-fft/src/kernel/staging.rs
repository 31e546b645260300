//! Copies between global and shared memory, for loads and stores that a stage cannot do alone:
//! runs too short to fill a memory sector, and the bins of real transforms, which go in pairs.

use cubecl::prelude::*;

use super::complex::{Pair, Value, lookup, tangled};
use super::grid::{Item, Line, Lines};
use super::load::{Constants, Source, read, read_tangled};
use super::store::{Target, write};
use crate::plan::{Pass, Staging};

/// Where in shared memory the mirror image of an item's bin lies. Bin 0 stands for its own.
#[cube]
fn mirror_place(
    item: Item,
    line: Line,
    #[comptime] pitch: usize,
    #[comptime] pass: &Pass,
) -> usize {
    let points = pass.tile.points;
    let in_first_column = select(item.index == 0, 0, points - item.index);
    if comptime![pass.mirrors_columns()] {
        let index = select(line.number == 0, in_first_column, comptime![points - 1] - item.index);
        (item.line + comptime![pass.advance()]) * pitch + index
    } else {
        item.line * pitch + in_first_column
    }
}

/// The twiddle of an item's bin. Across columns it is a product of two entries that stay in the cache.
#[cube]
fn turn<F: Float>(
    table: &Array<Pair<F>>,
    #[comptime] twiddles: usize,
    item: Item,
    line: Line,
    #[comptime] pass: &Pass,
) -> Value<F> {
    let of_row = lookup::<F>(table, twiddles, item.index * pass.columns);
    if comptime![pass.mirrors_columns()] {
        // Each entry holds a factor of `i`.
        let of_column = lookup::<F>(table, twiddles, line.number);
        of_row.times(Value::<F>::new(of_column.im, -of_column.re))
    } else {
        of_row
    }
}

/// Whether the mirror image of an item's bin is no item of its own.
#[cube]
fn owns_mirror(item: Item, line: Line, #[comptime] pass: &Pass) -> bool {
    if comptime![pass.mirrors_columns()] {
        line.number > 0 && 2 * line.number < pass.columns
    } else {
        item.index > 0 && 2 * item.index < pass.tile.points
    }
}

#[cube]
pub(super) fn stage_inputs<F: Float>(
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
        let line = lines.input(item.line, pass);
        let (index, place) =
            (line.input_index(item.index, pass), item.line * staging.pitch + item.index);
        if comptime![pass.load.paired_bins().is_some()] {
            let twiddles = comptime![pass.load.paired_bins().unwrap()];
            let turn = turn::<F>(&constants.table, twiddles, item, line, pass);
            let (value, mirror) =
                read_tangled::<F>(source, constants, line, index, turn, pass.load);
            if item.live {
                shared[place] = value.pair();
            }
            if item.live && owns_mirror(item, line, pass) {
                shared[mirror_place(item, line, staging.pitch, pass)] = mirror.pair();
            }
        } else {
            let value = read::<F>(source, constants, line, index, pass.load);
            if item.live {
                shared[place] = value.pair();
            }
        }
    }
    sync_cube();
}

#[cube]
pub(super) fn unstage_outputs<F: Float>(
    shared: &SharedMemory<Pair<F>>,
    target: &mut Target<F>,
    table: &Array<Pair<F>>,
    lines: Lines,
    #[comptime] staging: Staging,
    #[comptime] pass: &Pass,
) {
    #[unroll(pass.tile.unrolls_copies)]
    for round in 0..comptime![staging.sweep.rounds()] {
        let item = Item::of_round(round, staging.sweep);
        let line = lines.get(item.line, pass);
        let index = line.output_index(item.index, pass);
        let value = Value::<F>::from_pair(shared[item.line * staging.pitch + item.index]);
        let wanted = item.live && line.exists;
        if comptime![pass.store.paired_bins().is_some()] {
            let other =
                Value::<F>::from_pair(shared[mirror_place(item, line, staging.pitch, pass)]);
            let turn =
                turn::<F>(table, comptime![pass.store.paired_bins().unwrap()], item, line, pass);
            let (bin, mirror) = tangled::<F>(value, other, Value::<F>::new(-turn.re, -turn.im));
            if wanted {
                write::<F>(target, line, index, bin.scaled(F::new(0.5)), pass.store);
            }
            // The last bin of half a spectrum is the mirror image of the first.
            if wanted && (index == 0 || owns_mirror(item, line, pass)) {
                let index = pass.store.len - index;
                write::<F>(target, line, index, mirror.scaled(F::new(0.5)), pass.store);
            }
        } else if wanted {
            write::<F>(target, line, index, value, pass.store);
        }
    }
}
