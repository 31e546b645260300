//! Copies between global and shared memory, for loads and stores that a stage cannot do alone:
//! runs too short to fill a memory sector, and the bins of real transforms, which go in pairs.

use burn_complex::contract::cube::address;
use cubecl::prelude::*;

use super::complex::{Pair, Value, lookup, tangled};
use super::grid::{Item, Line, Lines};
use super::load::{Constants, Source, read, read_tangled};
use super::runs::{read_run, write_run};
use super::shared::Shared;
use super::store::{Target, write};
use crate::plan::{Partition, Pass};

/// The shared memory index of the mirror image of an item's bin. Bin 0 is its own mirror image.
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

/// The twiddle of an item's bin. With mirrored columns, it is a product of two cached entries.
#[cube]
fn twiddle<F: Float>(
    table: &Array<Pair<F>>,
    #[comptime] twiddles: usize,
    item: Item,
    line: Line,
    #[comptime] pass: &Pass,
) -> Value<F> {
    let of_row = lookup::<F>(table, twiddles, item.index * pass.columns);
    if comptime![pass.mirrors_columns()] {
        // Both entries include a factor of `i`, so one factor is divided out.
        let of_column = lookup::<F>(table, twiddles, line.number);
        of_row.times(Value::<F>::new(of_column.im, -of_column.re))
    } else {
        of_row
    }
}

/// Whether an item also handles its bin's mirror image, because no other item does.
#[cube]
fn owns_mirror(item: Item, line: Line, #[comptime] pass: &Pass) -> bool {
    if comptime![pass.mirrors_columns()] {
        line.number > 0 && 2 * line.number < pass.columns
    } else {
        item.index > 0 && 2 * item.index < pass.tile.points
    }
}

#[cube]
fn middle(round: usize, #[comptime] middles: Partition, #[comptime] pass: &Pass) -> Item {
    let item = Item::of_round(round, middles);
    Item { line: item.line, index: item.index + comptime![pass.tile.points / 2], live: item.live }
}

#[cube]
pub(super) fn stage_inputs<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    shared: &mut Shared<F>,
    lines: Lines,
    #[comptime] pass: &Pass,
) {
    let staging = comptime![pass.tile.staged_load.unwrap()];
    if staging.is_run {
        read_run::<F>(source, constants, shared, lines, pass);
    } else {
        // The middle bins are loaded first, so that their latency overlaps with that of the other loads.
        let middles = comptime![pass.middles(pass.load.paired_bins())];
        #[unroll]
        for round in 0..comptime![middles.rounds()] {
            let (item, round) =
                (middle(round, middles, pass), round + comptime![staging.partition.rounds()]);
            stage_item::<F>(source, constants, shared, lines, item, round, pass);
        }
        #[unroll(pass.tile.unrolls_copies)]
        for round in 0..comptime![staging.partition.rounds()] {
            let item = Item::of_round(round, staging.partition);
            stage_item::<F>(source, constants, shared, lines, item, round, pass);
        }
    }
}

#[cube]
fn stage_item<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    shared: &mut Shared<F>,
    lines: Lines,
    item: Item,
    round: usize,
    #[comptime] pass: &Pass,
) {
    let pitch = comptime![pass.tile.staged_load.unwrap().pitch];
    let line = lines.input(item.line, pass);
    let (index, place) = (line.input_index(item.index, pass), item.line * pitch + item.index);
    if comptime![pass.load.paired_bins().is_some()] {
        let twiddles = comptime![pass.load.paired_bins().unwrap()];
        let twiddle = twiddle::<F>(&constants.table, twiddles, item, line, pass);
        let (value, mirror) = read_tangled::<F>(source, constants, line, index, twiddle, pass.load);
        let value = shared.once(value, 2 * round, pass);
        let mirror = shared.once(mirror, 2 * round + 1, pass);
        if item.live {
            shared.put(place, value, pass);
        }
        if item.live && owns_mirror(item, line, pass) {
            shared.put(mirror_place(item, line, pitch, pass), mirror, pass);
        }
    } else {
        let value = read::<F>(source, constants, line, index, true, pass.load);
        let value = shared.once(value, round, pass);
        if item.live {
            shared.put(place, value, pass);
        }
    }
}

#[cube]
pub(super) fn unstage_outputs<F: Float>(
    shared: &mut Shared<F>,
    target: &mut Target<F>,
    table: &Array<Pair<F>>,
    lines: Lines,
    #[comptime] pass: &Pass,
) {
    let staging = comptime![pass.tile.staged_store.unwrap()];
    if staging.is_run {
        write_run::<F>(shared, target, table, lines, pass);
    } else {
        #[unroll(pass.tile.unrolls_copies)]
        for round in 0..comptime![staging.partition.rounds()] {
            let item = Item::of_round(round, staging.partition);
            unstage_item::<F>(shared, target, table, lines, item, round, pass);
        }
        let middles = comptime![pass.middles(pass.store.paired_bins())];
        #[unroll]
        for round in 0..comptime![middles.rounds()] {
            let (item, round) =
                (middle(round, middles, pass), round + comptime![staging.partition.rounds()]);
            unstage_item::<F>(shared, target, table, lines, item, round, pass);
        }
    }
}

#[cube]
fn unstage_item<F: Float>(
    shared: &mut Shared<F>,
    target: &mut Target<F>,
    table: &Array<Pair<F>>,
    lines: Lines,
    item: Item,
    round: usize,
    #[comptime] pass: &Pass,
) {
    let pitch = comptime![pass.tile.staged_store.unwrap().pitch];
    let line = lines.get(item.line, pass);
    let index = line.output_index(item.index, pass);
    let value = shared.get(item.line * pitch + item.index, 2 * round, pass);
    let wanted = item.live && line.exists;
    if comptime![pass.store.paired_bins().is_some()] {
        let other = shared.get(mirror_place(item, line, pitch, pass), 2 * round + 1, pass);
        let twiddle =
            twiddle::<F>(table, comptime![pass.store.paired_bins().unwrap()], item, line, pass);
        let (bin, mirror) = tangled::<F>(value, other, Value::<F>::new(-twiddle.re, -twiddle.im));
        if wanted {
            write::<F>(target, line, index, bin, pass.store);
            // The last bin of half a spectrum is the mirror image of the first.
            if index == 0 || owns_mirror(item, line, pass) {
                write::<F>(target, line, address(pass.store.len) - index, mirror, pass.store);
            }
        }
    } else if wanted {
        write::<F>(target, line, index, value, pass.store);
    }
}
