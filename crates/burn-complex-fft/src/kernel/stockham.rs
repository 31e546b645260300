//! The Stockham FFT of a tile: butterflies in registers, exchanges through shared memory.
//!
//! Between stages, a thread holds `radix` values for each round of the stage's partition, in that order.

use cubecl::prelude::*;

use super::codelet::dft;
use super::complex::{Value, lookup};
use super::exchange::exchange;
use super::grid::{Item, Lines};
use super::load::Constants;
use super::rader::with_first_value;
use super::shared::Shared;
use crate::plan::{Pass, Spectrum, Stage, Then};

/// Runs the stages from `first` on, and returns the results of the last.
#[cube]
pub(super) fn run_stages<F: Float>(
    inputs: Sequence<Value<F>>,
    shared: &mut Shared<F>,
    constants: &Constants<F>,
    lines: Lines,
    #[comptime] first: usize,
    #[comptime] pass: &Pass,
) -> Sequence<Value<F>> {
    let stage = comptime![pass.tile.stages[first]];
    let outputs = butterflies::<F>(inputs, constants, first, pass);
    if comptime![stage.then == Then::Store] {
        outputs
    } else {
        let inputs = match comptime![stage.then] {
            Then::Multiply(spectrum) => {
                multiply::<F>(outputs, shared, constants, lines, stage, spectrum, pass)
            }
            _ => exchange::<F>(outputs, shared, first, pass),
        };
        run_stages::<F>(inputs, shared, constants, lines, comptime![first + 1], pass)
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
    for round in 0..comptime![stage.partition.rounds()] {
        let offset = Item::of_round(round, stage.partition).index % stage.span;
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

/// Multiplies by a convolution's spectrum. Conjugating here and at the end makes the second FFT an inverse.
#[cube]
fn multiply<F: Float>(
    bins: Sequence<Value<F>>,
    shared: &mut Shared<F>,
    constants: &Constants<F>,
    lines: Lines,
    #[comptime] stage: Stage,
    #[comptime] spectrum: Spectrum,
    #[comptime] pass: &Pass,
) -> Sequence<Value<F>> {
    let mut products = Sequence::<Value<F>>::new();
    #[unroll]
    for round in 0..comptime![stage.partition.rounds()] {
        let item = Item::of_round(round, stage.partition);
        let line = lines.get(item.line, pass);
        let first = line.input_index(item.index, pass);
        #[unroll]
        for slot in 0..stage.radix {
            let offset = comptime![slot * stage.partition.width];
            let factor = match comptime![spectrum] {
                Spectrum::OfTile(table) => {
                    lookup::<F>(&constants.table, comptime![table + offset], item.index)
                }
                Spectrum::Even(table) => {
                    let width = stage.partition.width;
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
                with_first_value::<F>(bin.times(factor), bin, shared)
            } else {
                bin.times(factor)
            };
            products.push(product.conj());
        }
    }
    products
}
