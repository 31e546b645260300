//! One cube walks the steps of one sequence, with a thread for each cell.
//!
//! Steps are sequential, so only latency counts: the weights stay on chip, a step has two barriers, and its
//! global loads are issued before the product and used after it. Those loads sit in a branch of their own, or
//! a compiler would move them down to their first use.

use cubecl::prelude::*;

use super::matrix::Matrix;
use super::site::{Site, Span, advance, fetch};
use crate::kernel::{Revision, at_most};
use crate::plan::recurrent::Sharing;

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn walk_sequences<F: Float>(
    weights: &Array<F>,
    before: &Array<F>,
    reads: &Sequence<Array<F>>,
    after: &mut Array<F>,
    writes: &mut Sequence<Array<F>>,
    span: &Span,
    #[comptime] sharing: Sharing,
    #[comptime] is_shader: bool,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    let layer = comptime![sharing.layer];
    if CUBE_POS >= layer.groups * span.batch {
        terminate!();
    }
    let (cells, carried) = comptime![(layer.cells, layer.update.carried())];
    let (multiplied, products) = comptime![(sharing.depth / cells, sharing.columns / cells)];
    let has_cell = (UNIT_POS_X as usize) < cells;
    let cell = at_most(UNIT_POS_X as usize, comptime![cells - 1]);
    let site = Site { group: CUBE_POS / span.batch, sequence: CUBE_POS % span.batch, cell };
    let mut matrix = Matrix::<F>::load(weights, site.group, sharing);

    let first = site.carried(span, layer);
    let mut values = Array::<F>::new(comptime![layer.update.arguments()]);
    #[unroll]
    for slot in 0..carried {
        values[slot] = before[first + slot * cells];
    }
    for taken in span.start..span.end {
        let row = site.row(span, taken, layer);
        if has_cell {
            #[unroll]
            for slot in 0..multiplied {
                matrix.set(comptime![slot * cells] + cell, values[slot]);
            }
        }
        sync_cube();
        if has_cell {
            fetch::<F>(reads, &mut values, row, cell, layer);
        }
        matrix.multiply(weights, sharing);
        sync_cube();
        if has_cell {
            #[unroll]
            for slot in 0..products {
                values[comptime![carried + slot]] =
                    matrix.product(comptime![slot * cells] + cell, sharing);
            }
            advance::<F>(writes, &mut values, row, cell, layer, is_shader);
        }
    }
    if has_cell {
        #[unroll]
        for slot in 0..carried {
            after[first + slot * cells] = values[slot];
        }
    }
}
