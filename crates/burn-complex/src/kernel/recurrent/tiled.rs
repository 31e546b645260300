//! One step of all sequences. A cube multiplies a tile of them by the weights of a few cells, and then updates
//! those cells.

use cubecl::prelude::*;

use super::site::{Site, Span, advance, fetch};
use crate::kernel::{Revision, at_most};
use crate::plan::recurrent::{QUAD, Tiling};

/// Leaves each thread's sums in `partials`, as `[way, sequence, product, cell]`. A tile that overhangs repeats
/// the last sequence or the last cells.
#[cube]
fn multiply<F: Float, N: Size>(
    weights: &Array<Vector<F, N>>,
    before: &Array<Vector<F, N>>,
    partials: &mut SharedMemory<Vector<F, N>>,
    corner: Site,
    span: &Span,
    #[comptime] tiling: Tiling,
) {
    // Offsets and lengths count vectors here.
    let (layer, width, lanes) = comptime![(tiling.layer, tiling.width, tiling.lanes())];
    let (loads, cells, own) = comptime![(QUAD / width, layer.cells / width, tiling.cells / width)];
    let (depth, columns) = comptime![(layer.matrix()[0] / width, layer.matrix()[1] / width)];
    let thread = UNIT_POS_X as usize;
    let (lane, way) = (thread % lanes, thread / lanes % tiling.ways);
    let first_row = thread / comptime![lanes * tiling.ways] * tiling.rows;

    let mut tops = Sequence::<usize>::new();
    #[unroll]
    for load in 0..loads {
        let column = lane + comptime![load * lanes];
        let cell = at_most(corner.cell / width + column % own, comptime![cells - 1]);
        tops.push(corner.group * columns + column / own * cells + cell);
    }
    let mut starts = Sequence::<usize>::new();
    let mut sums = Array::<Vector<F, N>>::new(comptime![tiling.rows * loads]);
    #[unroll]
    for row in 0..tiling.rows {
        let sequence = min(corner.sequence + first_row + row, span.batch - 1);
        starts.push(
            (corner.group * span.batch + sequence) * comptime![layer.update.carried() * cells],
        );
        #[unroll]
        for load in 0..loads {
            sums[comptime![row * loads + load]] = Vector::<F, N>::new(F::new(0.0));
        }
    }

    for at in range_stepped(way, depth, tiling.ways) {
        let mut block = Sequence::<Vector<F, N>>::new();
        #[unroll]
        for index in 0..QUAD {
            let line = at * width + comptime![index / loads];
            block.push(
                weights[line * comptime![layer.groups * columns] + tops[comptime![index % loads]]],
            );
        }
        #[unroll]
        for row in 0..tiling.rows {
            let factors = before[starts[row] + at];
            #[unroll]
            for index in 0..QUAD {
                let factor = Vector::<F, N>::new(factors[comptime![index / loads]]);
                let sum = comptime![row * loads + index % loads];
                sums[sum] = fma(factor, block[index], sums[sum]);
            }
        }
    }

    #[unroll]
    for row in 0..tiling.rows {
        let line = way * comptime![tiling.sequences()] + first_row + row;
        #[unroll]
        for load in 0..loads {
            partials[(line * loads + load) * lanes + lane] = sums[comptime![row * loads + load]];
        }
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn step_tiles<F: Float, N: Size>(
    weights: &Array<Vector<F, N>>,
    before: &Array<Vector<F, N>>,
    reads: &Sequence<Array<F>>,
    after: &mut Array<F>,
    writes: &mut Sequence<Array<F>>,
    span: &Span,
    #[comptime] tiling: Tiling,
    #[comptime] is_shader: bool,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let (layer, width, across) = comptime![(tiling.layer, tiling.width, tiling.tiles_across())];
    let (sequences, carried) = comptime![(tiling.sequences(), layer.update.carried())];
    let corner = Site {
        group: CUBE_POS / across % layer.groups,
        sequence: CUBE_POS / comptime![across * layer.groups] * sequences,
        cell: CUBE_POS % across * tiling.cells,
    };
    let per_way = comptime![sequences * tiling.columns() / width];
    let mut partials = SharedMemory::<Vector<F, N>>::new(comptime![tiling.ways * per_way]);
    multiply::<F, N>(weights, before, &mut partials, corner, span, tiling);
    sync_cube();

    let sites = comptime![sequences * tiling.cells];
    for at in range_stepped(UNIT_POS_X as usize, sites, comptime![tiling.threads()]) {
        let (down, along) = (at / tiling.cells, at % tiling.cells);
        let site = Site {
            group: corner.group,
            sequence: corner.sequence + down,
            cell: corner.cell + along,
        };
        if site.sequence < span.batch && site.cell < layer.cells {
            let (first, row) = (site.carried(span, layer), site.row(span, span.start, layer));
            let mut values = Array::<F>::new(comptime![layer.update.arguments()]);
            fetch::<F>(reads, &mut values, row, site.cell, layer);
            #[unroll]
            for slot in 0..carried {
                values[slot] =
                    float_of::<F, N>(before[(first + slot * layer.cells) / width], along, width);
            }
            #[unroll]
            for slot in 0..comptime![layer.update.matrix()[1]] {
                let column =
                    down * comptime![tiling.columns()] + comptime![slot * tiling.cells] + along;
                let mut sum = partials[column / width];
                for way in 1..tiling.ways {
                    sum += partials[way * per_way + column / width];
                }
                values[comptime![carried + slot]] = float_of::<F, N>(sum, along, width);
            }
            advance::<F>(writes, &mut values, row, site.cell, layer, is_shader);
            #[unroll]
            for slot in 0..carried {
                after[first + slot * layer.cells] = values[slot];
            }
        }
    }
}

/// The float of `cell` in its vector. Indexing by a variable would move the vector out of registers.
#[cube]
fn float_of<F: Float, N: Size>(vector: Vector<F, N>, cell: usize, #[comptime] width: usize) -> F {
    let mut float = vector[0];
    #[unroll]
    for at in 1..width {
        float = select(cell % width == at, vector[at], float);
    }
    float
}
