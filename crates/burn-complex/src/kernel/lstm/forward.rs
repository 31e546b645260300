//! The forward pass, which walks from the first step to the last.

use cubecl::prelude::*;

use super::activation::{sigmoid, tanh};
use super::matrix::Matrix;
use super::walk::{Span, Walk};
use crate::kernel::Revision;
use crate::plan::lstm::{GATES, Sharing};

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn walk_forward<F: Float>(
    inputs: &Array<F>,
    weights: &Array<F>,
    biases: &Array<F>,
    state: &Array<F>,
    hidden: &mut Array<F>,
    trace: &mut Array<F>,
    last_state: &mut Array<F>,
    span: &Span,
    #[comptime] sharing: Sharing,
    #[comptime] _revision: Revision,
    #[define(F)] _dtype: StorageType,
) {
    if CUBE_POS >= 4 * span.batch {
        terminate!();
    }
    let cells = comptime![sharing.cells];
    let has_cell = (UNIT_POS_X as usize) < cells;
    let walk = Walk::of_thread(span, cells);
    let mut matrix = Matrix::<F>::load(weights, walk.lstm, sharing);

    let mut bias = Array::<F>::new(GATES);
    let mut gates = Array::<F>::new(GATES);
    #[unroll]
    for gate in 0..GATES {
        let at = (walk.lstm * GATES + gate) * comptime![2 * cells] + walk.cell;
        bias[gate] = biases[at] + biases[at + cells];
        gates[gate] = F::new(0.0);
    }
    let mut cell = state[walk.cell_state()];
    let mut output = state[walk.hidden_state()];
    if has_cell {
        matrix.set(walk.cell, output);
    }

    for step in span.start..span.end {
        sync_cube();
        if has_cell {
            #[unroll]
            for gate in 0..GATES {
                gates[gate] = inputs[walk.gate(gate, step, cells)];
            }
        }
        matrix.multiply(weights, sharing);
        sync_cube();
        if has_cell {
            #[unroll]
            for gate in 0..GATES {
                let recurrent = matrix.product(comptime![gate * cells] + walk.cell, sharing);
                gates[gate] += bias[gate] + recurrent;
            }
            gates[0] = sigmoid::<F>(gates[0], sharing.is_shader);
            gates[1] = sigmoid::<F>(gates[1], sharing.is_shader);
            gates[2] = tanh::<F>(gates[2], sharing.is_shader);
            gates[3] = sigmoid::<F>(gates[3], sharing.is_shader);
            cell = gates[1] * cell + gates[0] * gates[2];
            output = gates[3] * tanh::<F>(cell, sharing.is_shader);
            matrix.set(walk.cell, output);

            hidden[walk.hidden(step, cells)] = output;
            #[unroll]
            for gate in 0..GATES {
                trace[walk.traced(gate, step, cells)] = gates[gate];
            }
            trace[walk.traced(GATES, step, cells)] = cell;
        }
    }
    if has_cell {
        last_state[walk.cell_state()] = cell;
        last_state[walk.hidden_state()] = output;
    }
}
