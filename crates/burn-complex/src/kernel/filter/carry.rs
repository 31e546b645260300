//! From the states that chunks leave from rest to the true ones: a scan by doubling of `s ← P·s + end`.
//!
//! For each line, the table has a row for each column of the transition matrix `P`, and then one for each chunk.
//! With poles near one, the entries of `P` are huge and cancel, which f32 would not survive.

use cubecl::prelude::*;

use super::wide::{Packed, Wide};
use crate::kernel::Revision;
use crate::kernel::complex::Value;
use crate::kernel::view::View;
use crate::plan::filter::Cascade;

/// Each thread finds one column of `P`, by filtering a chunk of zeros from a state with a single one.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn transition(
    taps: &View<f32>,
    table: &mut Array<Packed>,
    lines: usize,
    rows: usize,
    chunk: usize,
    #[comptime] cascade: Cascade,
    #[comptime] is_real: bool,
    #[comptime] _revision: Revision,
) {
    let (order, states) = (cascade.order, comptime![cascade.states()]);
    if ABSOLUTE_POS < lines * states {
        let (line, column) = (ABSOLUTE_POS / states, ABSOLUTE_POS % states);
        let (start, zero) = (taps.outer.offset(line), Wide::of(Value::<f32>::zero()));
        let mut state = Array::<Packed>::new(comptime![states + 1]);
        #[unroll]
        for at in 0..comptime![states + 1] {
            state[at] = Wide::of(Value::<f32>::real(1.0).kept_if(at == column)).pack();
        }
        for _ in 0..chunk {
            let mut sample = zero.pack();
            #[unroll]
            for section in 0..cascade.sections {
                let (own, x) = (comptime![section * order], Wide::unpack(sample));
                let first = start + comptime![section * cascade.stride()] * taps.down;
                let y =
                    Wide::unpack(state[own]).plus_product(Wide::of(taps.read(first)), x, is_real);
                #[unroll]
                for k in 1..comptime![order + 1] {
                    let b = Wide::of(taps.read(first + k * taps.down));
                    let a = Wide::of(taps.read(first + (order + k) * taps.down).scaled(-1.0));
                    let next =
                        Wide::unpack(state[comptime![if k < order { own + k } else { states }]]);
                    state[comptime![own + k - 1]] =
                        next.plus_product(b, x, is_real).plus_product(a, y, is_real).pack();
                }
                sample = y.pack();
            }
        }
        #[unroll]
        for at in 0..states {
            table[(line * rows + column) * states + at] = state[at];
        }
    }
}

/// Squares `P`, and adds to each chunk's state `P` times that of the chunk `distance` before it.
#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn double(
    old: &Array<Packed>,
    new: &mut Array<Packed>,
    lines: usize,
    rows: usize,
    states: usize,
    distance: usize,
    #[comptime] is_real: bool,
    #[comptime] _revision: Revision,
) {
    if ABSOLUTE_POS < lines * rows * states {
        let (at, row) = (ABSOLUTE_POS % states, ABSOLUTE_POS / states % rows);
        let matrix = ABSOLUTE_POS - at - row * states;
        let mut sum = Wide::of(Value::<f32>::zero()).pack();
        if row >= states {
            sum = old[ABSOLUTE_POS];
        }
        if row < states || row >= states + distance {
            let source = matrix + select(row < states, row, row - min(row, distance)) * states;
            for inner in 0..states {
                let (entry, factor) = (old[matrix + inner * states + at], old[source + inner]);
                sum = Wide::unpack(sum)
                    .plus_product(Wide::unpack(entry), Wide::unpack(factor), is_real)
                    .pack();
            }
        }
        new[ABSOLUTE_POS] = sum;
    }
}
