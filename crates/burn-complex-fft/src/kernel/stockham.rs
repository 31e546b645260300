//! The Stockham FFT of a tile: butterflies in registers, exchanges through shared memory.
//!
//! Between stages, a unit holds `radix` values for each round of the stage's sweep, in that order.

use cubecl::prelude::*;

use super::codelet::dft;
use super::complex::{Pair, Value, lookup};
use super::grid::{Item, Lines};
use super::load::Constants;
use super::rader::with_first_value;
use crate::plan::{Exchange, Pass, Spectrum, Stage, Then};

/// Runs the stages from `first` on, and returns the results of the last.
#[cube]
pub(super) fn run_stages<F: Float>(
    inputs: Sequence<Value<F>>,
    shared: &mut SharedMemory<Pair<F>>,
    constants: &Constants<F>,
    lines: Lines,
    #[comptime] first: usize,
    #[comptime] pass: &Pass,
) -> Sequence<Value<F>> {
    let stage = comptime![pass.tile.stages[first]];
    let outputs = butterflies::<F>(inputs, constants, first, pass);
    match comptime![stage.then] {
        Then::Store => outputs,
        Then::Exchange(layout) => {
            free_shared(comptime![first], pass);
            scatter::<F>(outputs, shared, stage, layout);
            sync_cube();
            let inputs = gather::<F>(shared, comptime![pass.tile.stages[first + 1]], layout);
            run_stages::<F>(inputs, shared, constants, lines, comptime![first + 1], pass)
        }
        Then::Transpose(layout) => {
            free_shared(comptime![first], pass);
            scatter_to_columns::<F>(outputs, shared, stage, layout.pitch, pass);
            sync_cube();
            let inputs = gather::<F>(shared, comptime![pass.tile.stages[first + 1]], layout);
            run_stages::<F>(inputs, shared, constants, lines, comptime![first + 1], pass)
        }
        Then::Multiply(spectrum) => {
            let inputs = multiply::<F>(outputs, shared, constants, lines, stage, spectrum, pass);
            run_stages::<F>(inputs, shared, constants, lines, comptime![first + 1], pass)
        }
    }
}

/// Waits until every unit has read shared memory, if anything before stage `stage` used it.
#[cube]
pub(super) fn free_shared(#[comptime] stage: usize, #[comptime] pass: &Pass) {
    if comptime![pass.tile.uses_shared_before(stage)] {
        sync_cube();
    }
}

#[cube]
fn butterflies<F: Float>(
    inputs: Sequence<Value<F>>,
    constants: &Constants<F>,
    #[comptime] index: usize,
    #[comptime] pass: &Pass,
) -> Sequence<Value<F>> {
    let (stage, table) = (comptime![pass.tile.stages[index]], &constants.table);
    let mut outputs = Sequence::<Value<F>>::new();
    #[unroll]
    for round in 0..comptime![stage.sweep.rounds()] {
        let offset = Item::of_round(round, stage.sweep).index % stage.span;
        let offset = if comptime![pass.tile.has_multiplied(index)] {
            constants.again(offset)
        } else {
            offset
        };
        let mut twiddles = Sequence::<Value<F>>::new();
        let mut points = Sequence::<Value<F>>::new();
        #[unroll]
        for slot in 0..stage.radix {
            let input = inputs[comptime![round * stage.radix + slot]];
            if comptime![slot == 0 || stage.span == 1] {
                points.push(input);
            } else {
                // Slots below four, and multiples of four, are always looked up.
                let twiddle = if comptime![stage.derives_twiddles && slot > 4 && slot % 4 > 0] {
                    twiddles[comptime![slot - slot % 4 - 1]]
                        .times(twiddles[comptime![slot % 4 - 1]])
                } else {
                    lookup::<F>(table, comptime![stage.twiddles + slot * stage.span], offset)
                };
                twiddles.push(twiddle);
                points.push(input.times(twiddle));
            }
        }
        let bins = dft::<F>(points, stage.radix);
        #[unroll]
        for slot in 0..stage.radix {
            outputs.push(bins[slot]);
        }
    }
    outputs
}

/// Writes each butterfly's results `span` apart, into the block of the transform they belong to.
#[cube]
fn scatter<F: Float>(
    outputs: Sequence<Value<F>>,
    shared: &mut SharedMemory<Pair<F>>,
    #[comptime] stage: Stage,
    #[comptime] layout: Exchange,
) {
    #[unroll]
    for round in 0..comptime![stage.sweep.rounds()] {
        let item = Item::of_round(round, stage.sweep);
        let block = item.index / stage.span * comptime![layout.block + layout.gap];
        let start = item.line * layout.pitch + block + item.index % stage.span;
        if item.live {
            #[unroll]
            for slot in 0..stage.radix {
                shared[start + comptime![slot * stage.span]] =
                    outputs[comptime![round * stage.radix + slot]].pair();
            }
        }
    }
}

/// Writes the finished rows of each plane so that its columns are lines.
#[cube]
fn scatter_to_columns<F: Float>(
    outputs: Sequence<Value<F>>,
    shared: &mut SharedMemory<Pair<F>>,
    #[comptime] stage: Stage,
    #[comptime] pitch: usize,
    #[comptime] pass: &Pass,
) {
    #[unroll]
    for round in 0..comptime![stage.sweep.rounds()] {
        let item = Item::of_round(round, stage.sweep);
        let column = item.line / pass.tile.rows * pass.tile.points + item.index;
        let start = column * pitch + item.line % pass.tile.rows;
        if item.live {
            #[unroll]
            for slot in 0..stage.radix {
                shared[start + comptime![slot * stage.span * pitch]] =
                    outputs[comptime![round * stage.radix + slot]].pair();
            }
        }
    }
}

/// Reads the inputs of `stage`. Its width is a whole number of blocks, so slots lie evenly apart.
#[cube]
fn gather<F: Float>(
    shared: &SharedMemory<Pair<F>>,
    #[comptime] stage: Stage,
    #[comptime] layout: Exchange,
) -> Sequence<Value<F>> {
    let mut inputs = Sequence::<Value<F>>::new();
    #[unroll]
    for round in 0..comptime![stage.sweep.rounds()] {
        let item = Item::of_round(round, stage.sweep);
        let start = item.line * layout.pitch + item.index + item.index / layout.block * layout.gap;
        #[unroll]
        for slot in 0..stage.radix {
            inputs.push(Value::<F>::from_pair(
                shared[start + comptime![layout.place(slot * stage.sweep.width)]],
            ));
        }
    }
    inputs
}

/// The middle of a convolution. Conjugating here and at the end makes the second transform inverse.
#[cube]
fn multiply<F: Float>(
    bins: Sequence<Value<F>>,
    shared: &mut SharedMemory<Pair<F>>,
    constants: &Constants<F>,
    lines: Lines,
    #[comptime] stage: Stage,
    #[comptime] spectrum: Spectrum,
    #[comptime] pass: &Pass,
) -> Sequence<Value<F>> {
    let mut products = Sequence::<Value<F>>::new();
    #[unroll]
    for round in 0..comptime![stage.sweep.rounds()] {
        let item = Item::of_round(round, stage.sweep);
        let line = lines.get(item.line, pass);
        let first = line.input_index(item.index, pass);
        #[unroll]
        for slot in 0..stage.radix {
            let offset = comptime![slot * stage.sweep.width];
            let factor = match comptime![spectrum] {
                Spectrum::OfTile(table) => {
                    lookup::<F>(&constants.table, comptime![table + offset], item.index)
                }
                Spectrum::Even(table) => {
                    let width = stage.sweep.width;
                    if comptime![2 * slot < stage.radix] {
                        lookup::<F>(&constants.table, comptime![table + offset], item.index)
                    } else {
                        let start = comptime![table + (stage.radix - 1 - slot) * width];
                        lookup::<F>(&constants.table, start, width - item.index)
                    }
                }
                Spectrum::OfLine(table) => {
                    lookup::<F>(&constants.table, comptime![table + offset * pass.columns], first)
                }
                Spectrum::Filter => lookup::<F>(
                    constants.filter.index(0usize),
                    comptime![offset * pass.columns],
                    line.filter + first,
                ),
            };
            let bin = bins[comptime![round * stage.radix + slot]];
            let product = if comptime![pass.tile.rader.is_some() && round == 0 && slot == 0] {
                with_first_value::<F>(bin.times(factor), bin, shared, pass)
            } else {
                bin.times(factor)
            };
            products.push(product.conj());
        }
    }
    products
}
