//! The backward pass, which walks from the last step to the first.

use cubecl::prelude::*;

use super::activation::tanh;
use super::matrix::Matrix;
use super::walk::{Span, Walk};
use crate::kernel::Revision;
use crate::plan::lstm::{GATES, Sharing, TRACED};

/// What a step reads from memory.
#[derive(CubeType)]
struct Fetched<F: Float> {
    /// The step's trace, and the cell of the step before.
    trace: Array<F>,
    /// The gradients of the step's trace, and of its hidden value.
    grads: Array<F>,
}

#[cube]
impl<F: Float> Fetched<F> {
    fn new() -> Fetched<F> {
        let len = comptime![TRACED + 1];
        Fetched::<F> { trace: Array::new(len), grads: Array::new(len) }
    }

    fn fetch(
        &mut self,
        trace: &Array<F>,
        trace_grad: &Array<F>,
        hidden_grad: &Array<F>,
        walk: Walk,
        step: usize,
        #[comptime] cells: usize,
    ) {
        #[unroll]
        for slot in 0..TRACED {
            self.trace[slot] = trace[walk.traced(slot, step, cells)];
            self.grads[slot] = trace_grad[walk.traced(slot, step, cells)];
        }
        self.trace[TRACED] = trace[walk.traced(GATES, max(step, 1) - 1, cells)];
        self.grads[TRACED] = hidden_grad[walk.hidden(step, cells)];
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
#[allow(clippy::too_many_arguments)]
pub(super) fn walk_backward<F: Float>(
    trace: &Array<F>,
    transposed: &Array<F>,
    state: &Array<F>,
    hidden_grad: &Array<F>,
    trace_grad: &Array<F>,
    last_state_grad: &Array<F>,
    inputs_grad: &mut Array<F>,
    earlier_hidden: &mut Array<F>,
    state_grad: &mut Array<F>,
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
    let mut matrix = Matrix::<F>::load(transposed, walk.lstm, sharing);

    let first_cell = state[walk.cell_state()];
    let mut cell_grad = last_state_grad[walk.cell_state()];
    let mut output_grad = last_state_grad[walk.hidden_state()];
    let mut fetched = Fetched::<F>::new();
    fetched.fetch(trace, trace_grad, hidden_grad, walk, span.end - 1, cells);

    for taken in 0..span.end - span.start {
        let step = span.end - 1 - taken;
        if has_cell {
            let one = F::new(1.0);
            let (input, forget) = (fetched.trace[0], fetched.trace[1]);
            let (candidate, output) = (fetched.trace[2], fetched.trace[3]);
            let squashed = tanh::<F>(fetched.trace[GATES], sharing.is_shader);
            let earlier_cell = select(step == 0, first_cell, fetched.trace[TRACED]);
            output_grad += fetched.grads[TRACED];
            cell_grad += fetched.grads[GATES] + output_grad * output * (one - squashed * squashed);

            let mut grads = Array::<F>::new(GATES);
            grads[0] = (cell_grad * candidate + fetched.grads[0]) * input * (one - input);
            grads[1] = (cell_grad * earlier_cell + fetched.grads[1]) * forget * (one - forget);
            grads[2] = (cell_grad * input + fetched.grads[2]) * (one - candidate * candidate);
            grads[3] = (output_grad * squashed + fetched.grads[3]) * output * (one - output);
            cell_grad *= forget;
            #[unroll]
            for gate in 0..GATES {
                matrix.set(comptime![gate * cells] + walk.cell, grads[gate]);
                inputs_grad[walk.gate(gate, step, cells)] = grads[gate];
            }
            if step + 1 < span.steps {
                earlier_hidden[walk.pair(0, step + 1, 1usize, cells)] = output * squashed;
            }
        }
        sync_cube();
        if has_cell {
            fetched.fetch(trace, trace_grad, hidden_grad, walk, max(step, 1) - 1, cells);
        }
        matrix.multiply(transposed, sharing);
        sync_cube();
        if has_cell {
            output_grad = matrix.product(walk.cell, sharing);
        }
    }
    if has_cell {
        state_grad[walk.cell_state()] = cell_grad;
        state_grad[walk.hidden_state()] = output_grad;
        if span.start == 0 {
            earlier_hidden[walk.pair(0, 0, 1usize, cells)] = state[walk.hidden_state()];
        }
    }
}
