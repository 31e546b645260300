//! An LSTM's recurrence. A task walks the steps of a few sequences of one real LSTM.
//!
//! Every tensor but the parameters is packed as `[lstm, slot, batch, floats]`.

use alloc::vec::Vec;
use core::array::from_fn;
use core::ops::Range;

use super::CpuFloat;
use super::fill::for_each;
use crate::plan::lstm::{GATES, Sizes, TRACED};

/// Complex sequences per task. They share each read of the weights.
const SEQUENCES_PER_TASK: usize = 4;

/// Slots in the state: the cells' real and imaginary parts, then the hidden values' two parts.
const STATE: usize = 4;

/// A range of the batch, in one of the two LSTMs.
struct Task {
    lstm: usize,
    batch: Range<usize>,
    sizes: Sizes,
}

/// The indices of one cell of one real sequence of a task, at one step.
#[derive(Clone, Copy)]
struct Seat {
    /// The index of the real sequence within the task.
    row: usize,
    cell: usize,
    part: usize,
    /// The offset in a slot of the state, and (`in_steps`) in a real `[batch, steps, cells]` slot.
    in_state: usize,
    in_steps: usize,
}

impl Seat {
    fn in_pairs(&self) -> usize {
        2 * self.in_steps + self.part
    }
}

impl Task {
    fn all(sizes: Sizes) -> impl Iterator<Item = Self> {
        (0..2).flat_map(move |lstm| {
            (0..sizes.batch).step_by(SEQUENCES_PER_TASK).map(move |start| Self {
                lstm,
                batch: start..sizes.batch.min(start + SEQUENCES_PER_TASK),
                sizes,
            })
        })
    }

    fn rows(&self) -> usize {
        2 * self.batch.len()
    }

    fn seats(&self, step: usize) -> impl Iterator<Item = Seat> + use<> {
        let Sizes { steps, cells, .. } = self.sizes;
        (0..self.rows()).flat_map(move |row| {
            (0..cells).map(move |cell| Seat {
                row,
                cell,
                part: row % 2,
                in_state: row / 2 * cells + cell,
                in_steps: (row / 2 * steps + step) * cells + cell,
            })
        })
    }

    /// This task's slice of each slot of a tensor that has `len` floats per sequence.
    fn read<'a, F, const N: usize>(&self, floats: &'a [F], len: usize) -> [&'a [F]; N] {
        from_fn(|slot| {
            let first = (self.lstm * N + slot) * self.sizes.batch + self.batch.start;
            &floats[first * len..][..self.batch.len() * len]
        })
    }
}

/// Each task's share of each of the `N` slots, in the order of [`Task::all`].
fn deal<F, const N: usize>(floats: &mut [F], batch: usize) -> impl Iterator<Item = [&mut [F]; N]> {
    let len = floats.len() / (2 * N * batch);
    floats.chunks_mut(N * batch * len).flat_map(move |lstm| {
        let mut slots: Vec<_> = (lstm.chunks_mut(batch * len))
            .map(|slot| slot.chunks_mut(SEQUENCES_PER_TASK * len))
            .collect();
        (0..batch.div_ceil(SEQUENCES_PER_TASK))
            .map(move |_| from_fn(|slot| slots[slot].next().expect("a share for each task")))
    })
}

/// `product = lhs·rhs`, for row-major matrices.
fn multiply<F: CpuFloat>(product: &mut [F], lhs: &[F], rhs: &[F], rows: usize) {
    let (columns, depth) = (product.len() / rows, lhs.len() / rows);
    let rhs = &rhs[..depth * columns];
    // SAFETY: the three slices hold dense matrices of these sizes.
    #[rustfmt::skip]
    unsafe {
        gemm::gemm(
            rows, columns, depth,
            product.as_mut_ptr(), 1, columns as isize, false,
            lhs.as_ptr(), 1, depth as isize,
            rhs.as_ptr(), 1, columns as isize,
            F::one(), F::one(), false, false, false, gemm::Parallelism::None,
        );
    };
}

fn sigmoid<F: CpuFloat>(x: F) -> F {
    (F::one() + (-x).exp()).recip()
}

pub(crate) fn forward<F: CpuFloat>(
    sizes: Sizes,
    [inputs, weights, biases, state]: [&[F]; 4],
    [hidden, trace, last_state]: [&mut [F]; 3],
) {
    let Sizes { batch, steps, cells } = sizes;
    let shares = deal::<F, 2>(hidden, batch).zip(deal::<F, TRACED>(trace, batch));
    let tasks = Task::all(sizes).zip(shares).zip(deal::<F, STATE>(last_state, batch));
    for_each(tasks.collect(), Vec::new, |sums, ((task, (hidden, trace)), carried)| {
        let inputs: [_; GATES] = task.read(inputs, 2 * steps * cells);
        let (weights, biases) = (
            &weights[task.lstm * GATES * cells * cells..],
            &biases[task.lstm * GATES * 2 * cells..],
        );
        let (rows, [mut memory, mut outputs]) = (task.rows(), load_state(&task, state));
        sums.resize(GATES * rows * cells, F::zero());

        for step in 0..steps {
            for (gate, sums) in sums.chunks_mut(rows * cells).enumerate() {
                multiply(sums, &outputs, &weights[gate * cells * cells..], rows);
            }
            task.seats(step).enumerate().for_each(|(at, seat)| {
                let [input, forget, candidate, output] = from_fn(|gate| {
                    let bias = |which| biases[(2 * gate + which) * cells + seat.cell];
                    inputs[gate][seat.in_pairs()]
                        + bias(0)
                        + bias(1)
                        + sums[gate * rows * cells + at]
                });
                let ([input, forget, output], candidate) =
                    ([input, forget, output].map(sigmoid), candidate.tanh());
                memory[at] = forget * memory[at] + input * candidate;
                outputs[at] = output * memory[at].tanh();
                hidden[seat.part][seat.in_steps] = outputs[at];
                for (slot, value) in
                    [input, forget, candidate, output, memory[at]].iter().enumerate()
                {
                    trace[slot][seat.in_pairs()] = *value;
                }
            });
        }
        store_state(&task, [&memory, &outputs], carried);
    });
}

pub(crate) fn backward<F: CpuFloat>(
    sizes: Sizes,
    [trace, transposed, state, hidden_grad, trace_grad, last_state_grad]: [&[F]; 6],
    [inputs_grad, earlier_hidden, state_grad]: [&mut [F]; 3],
) {
    let (Sizes { batch, steps, cells }, one) = (sizes, F::one());
    let shares = deal::<F, GATES>(inputs_grad, batch).zip(deal::<F, 1>(earlier_hidden, batch));
    let tasks = Task::all(sizes).zip(shares).zip(deal::<F, STATE>(state_grad, batch));
    for_each(tasks.collect(), Vec::new, |grads, ((task, (inputs_grad, [earlier])), carried)| {
        let [trace, trace_grad]: [[_; TRACED]; 2] =
            [trace, trace_grad].map(|floats| task.read(floats, 2 * steps * cells));
        let hidden_grad: [_; 2] = task.read(hidden_grad, steps * cells);
        let transposed = &transposed[task.lstm * GATES * cells * cells..];
        let state: [_; STATE] = task.read(state, cells);
        let [mut memory_grad, mut outputs_grad] = load_state(&task, last_state_grad);
        grads.resize(task.rows() * GATES * cells, F::zero());

        for step in (0..steps).rev() {
            task.seats(step).enumerate().for_each(|(at, seat)| {
                let pair = seat.in_pairs();
                let [input, forget, candidate, output, cell] = trace.map(|slot| slot[pair]);
                let (own, squashed) = (trace_grad.map(|slot| slot[pair]), cell.tanh());
                let earlier_cell = match step {
                    0 => state[seat.part][seat.in_state],
                    _ => trace[GATES][pair - 2 * cells],
                };
                let output_grad = outputs_grad[at] + hidden_grad[seat.part][seat.in_steps];
                let cell_grad = memory_grad[at]
                    + own[GATES]
                    + output_grad * output * (one - squashed * squashed);
                let gates = [
                    (cell_grad * candidate + own[0]) * input * (one - input),
                    (cell_grad * earlier_cell + own[1]) * forget * (one - forget),
                    (cell_grad * input + own[2]) * (one - candidate * candidate),
                    (output_grad * squashed + own[3]) * output * (one - output),
                ];
                memory_grad[at] = cell_grad * forget;
                for (gate, grad) in gates.into_iter().enumerate() {
                    grads[(seat.row * GATES + gate) * cells + seat.cell] = grad;
                    inputs_grad[gate][pair] = grad;
                }
                if step + 1 < steps {
                    earlier[pair + 2 * cells] = output * squashed;
                }
                if step == 0 {
                    earlier[pair] = state[2 + seat.part][seat.in_state];
                }
            });
            multiply(&mut outputs_grad, grads, transposed, task.rows());
        }
        store_state(&task, [&memory_grad, &outputs_grad], carried);
    });
}

/// The cells and the hidden values, each in the order of the task's seats.
fn load_state<F: CpuFloat>(task: &Task, state: &[F]) -> [Vec<F>; 2] {
    let slots: [_; STATE] = task.read(state, task.sizes.cells);
    [0, 2].map(|first| task.seats(0).map(|seat| slots[first + seat.part][seat.in_state]).collect())
}

fn store_state<F: CpuFloat>(task: &Task, values: [&[F]; 2], slots: [&mut [F]; STATE]) {
    for (at, seat) in task.seats(0).enumerate() {
        slots[seat.part][seat.in_state] = values[0][at];
        slots[2 + seat.part][seat.in_state] = values[1][at];
    }
}
