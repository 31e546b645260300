//! Staged copies of lines that lie back to back. The whole tile is one run of global memory, so a value's
//! address needs no arithmetic, and stores can start on a sector wherever the lines do.

use cubecl::prelude::*;

use super::complex::{Pair, Value, as_bin, lookup, tangled};
use super::grid::Lines;
use super::load::{Constants, Source, read};
use super::shared::Shared;
use super::store::{Target, put};
use crate::plan::{Pass, SECTOR, Staging};

/// Where value `place` of the run lies in shared memory.
#[cube]
fn padded_place(place: usize, #[comptime] staging: Staging) -> usize {
    if comptime![staging.partition.lines == 1] {
        place
    } else {
        place + place / staging.partition.width * comptime![staging.pitch - staging.partition.width]
    }
}

#[cube]
pub(super) fn read_run<F: Float>(
    source: &Source<F>,
    constants: &Constants<F>,
    shared: &mut Shared<F>,
    lines: Lines,
    #[comptime] pass: &Pass,
) {
    let staging = comptime![pass.tile.staged_load.unwrap()];
    let partition = staging.partition;
    let (first, last) = (lines.get(0usize, pass), lines.count(pass) * partition.width - 1);
    #[unroll(pass.tile.unrolls_copies)]
    for round in 0..comptime![partition.rounds()] {
        let place = UNIT_POS_X as usize + round * partition.threads;
        let value = read::<F>(source, constants, first, min(place, last), false, pass.load);
        let value = shared.once(value, round, pass);
        if (round + 1) * partition.threads <= comptime![partition.items()]
            || place < comptime![partition.items()]
        {
            shared.put(padded_place(place, staging), value, pass);
        }
    }
}

/// Writes the run, shifting thread indices by its offset within a sector so that stores are sector-aligned.
#[cube]
pub(super) fn write_run<F: Float>(
    shared: &mut Shared<F>,
    target: &mut Target<F>,
    table: &Array<Pair<F>>,
    lines: Lines,
    #[comptime] pass: &Pass,
) {
    let staging = comptime![pass.tile.staged_store.unwrap()];
    let (threads, items) = (staging.partition.threads, comptime![staging.partition.items()]);
    let first = lines.get(0usize, pass);
    let lag = first.target % SECTOR;
    let start = first.with_target(first.target - lag);
    let count = lines.count(pass) * staging.partition.width;
    let (rounds, weight) = (comptime![staging.lagging_rounds()], target.weight.get::<F>());
    // In a full tile, only the first and last rounds can fall outside the run.
    let is_full = if pass.tile.unrolls_copies { count == items } else { false.runtime() };
    if is_full {
        #[unroll(pass.tile.unrolls_copies)]
        for round in 0..rounds {
            let own = UNIT_POS_X as usize + round * threads;
            if (round > 0 && (round + 1) * threads <= items) || own - lag < items {
                let value = output::<F>(shared, weight, table, own - lag, round, pass);
                put::<F>(target, start, own, value, pass.store);
            }
        }
    } else {
        #[unroll(pass.tile.takes_turns())]
        for round in 0..rounds {
            let own = UNIT_POS_X as usize + round * threads;
            if own - lag < count {
                let value = output::<F>(shared, weight, table, own - lag, round, pass);
                put::<F>(target, start, own, value, pass.store);
            }
        }
    }
}

/// Value `place` of the run. Each bin is untangled separately, which repeats most of its mirror image's work.
#[cube]
fn output<F: Float>(
    shared: &mut Shared<F>,
    weight: F,
    table: &Array<Pair<F>>,
    place: usize,
    round: usize,
    #[comptime] pass: &Pass,
) -> Value<F> {
    let staging = comptime![pass.tile.staged_store.unwrap()];
    if comptime![pass.store.paired_bins().is_some()] {
        let points = pass.tile.points;
        let line = if comptime![staging.partition.lines == 1] {
            0usize.runtime()
        } else {
            place / staging.partition.width
        };
        let bin = place - line * staging.partition.width;
        let is_edge = bin == 0 || bin == points;
        let start = line * staging.pitch;
        let value = shared.get(start + select(is_edge, 0, bin), 2 * round, pass);
        let other = shared.get(start + select(is_edge, 0, points - bin), 2 * round + 1, pass);
        let twiddle = lookup::<F>(table, comptime![pass.store.paired_bins().unwrap()], bin);
        let (value, _) = tangled::<F>(value, other, Value::<F>::new(-twiddle.re, -twiddle.im));
        as_bin::<F>(value, is_edge, weight)
    } else {
        shared.get(padded_place(place, staging), round, pass)
    }
}
