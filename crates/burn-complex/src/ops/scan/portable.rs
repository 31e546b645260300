//! Scans in float ops. A short one doubles the reach of each step until it spans the line. A long one
//! is cut into blocks, which are scanned apart and then joined, so that a GPU can take each part.

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, Shape, TensorMetadata};

use super::Scan;
use crate::contract::dtype::in_at_least_f32;
use crate::contract::floats::{cat_of, reshape_of, window, window_of};
use crate::contract::{Run, Values, only};
use crate::ops::elementwise::broadcast_shape;
use crate::ops::pass::map;
use crate::ops::sum::spread;
use crate::plan::scan::{Kind, Operands};
use crate::plan::storage::{Format, Storage};

const BLOCK: usize = 128;

/// `[outer, len, inner]`, whose middle axis is `dim`.
pub(super) fn three_axes(shape: &[usize], dim: usize) -> [usize; 3] {
    [shape[..dim].iter().product(), shape[dim], shape[dim + 1..].iter().product()]
}

/// A single real one, of the rank of `like`.
pub(super) fn ones_like<B: Backend>(like: &Values<B>) -> Values<B> {
    let (shape, device) =
        (Shape::from(vec![1; like.shape().rank()]), B::float_device(like.first()));
    Storage::Real(B::float_ones(shape, &device, like.dtype().into()))
}

pub(super) fn scan<B: Backend>(
    op: Scan,
    inputs: Vec<Values<B>>,
    run: Run<B, Scan>,
) -> Vec<Values<B>> {
    let shape = broadcast_shape(inputs.iter().map(TensorMetadata::shape));
    let in_order = |values: Values<B>| match op.reverse {
        true => values.map(|part| B::float_flip(part, &[1])),
        false => values,
    };
    let as_lines = |values: Values<B>, len: usize| {
        let mut whole = shape.clone();
        whole[op.dim] = len;
        let values = spread::<B>(values.into_format::<B>(Format::Split), whole.clone());
        in_order(reshape_of::<B>(values, three_axes(&whole, op.dim)))
    };
    in_at_least_f32::<B>(inputs, |inputs| {
        let Operands { gate, input, states, initial } = op.kind.operands(inputs);
        let [gate, input, states] = [gate, input, states]
            .map(|values| values.map(|values| as_lines(values, shape[op.dim])));
        let initial = initial.map(|values| as_lines(values, 1));
        let results = match (gate, input, states) {
            (Some(gate), Some(input), Some(states)) => {
                adjoint::<B>([gate, input, states], initial, run)
            }
            (Some(gate), Some(input), None) => {
                let input = match initial {
                    Some(initial) => with_first::<B>(
                        step::<B>([narrow::<B>(&gate, 0, 1), initial, narrow::<B>(&input, 0, 1)]),
                        &input,
                        1,
                    ),
                    None => input,
                };
                vec![forward::<B>(Kind::Recurrence, vec![gate, input], run)]
            }
            (gate, input, _) => {
                vec![forward::<B>(op.kind, gate.into_iter().chain(input).collect(), run)]
            }
        };
        let restored =
            |values| reshape_of::<B>(in_order(values), shape.clone()).into_format::<B>(op.format);
        results.into_iter().map(restored).collect()
    })
}

fn narrow<B: Backend>(lines: &Values<B>, start: usize, end: usize) -> Values<B> {
    window_of::<B>(lines.clone(), 1, start..end)
}

/// Each step gets the value from `by` steps earlier, or zero if there is none.
fn delayed<B: Backend>(lines: Values<B>, by: isize) -> Values<B> {
    let len = lines.shape()[1] as isize;
    lines.map(|part| window::<B>(part, 1, -by..len - by))
}

/// `head`, and then `lines` from step `start`.
fn with_first<B: Backend>(head: Values<B>, lines: &Values<B>, start: usize) -> Values<B> {
    match lines.shape()[1] {
        len if len == start => head,
        len => cat_of::<B>(vec![head, narrow::<B>(lines, start, len)], 1),
    }
}

fn step<B: Backend>(operands: [Values<B>; 3]) -> Values<B> {
    map::<B, 3>("linear_recurrence", operands, Format::Split, |[gate, state, input]| {
        gate * state + input
    })
}

fn product<B: Backend>(operands: [Values<B>; 2]) -> Values<B> {
    map::<B, 2>("cumprod", operands, Format::Split, |[gate, state]| gate * state)
}

fn along_lines<B: Backend>(kind: Kind, inputs: Vec<Values<B>>, run: Run<B, Scan>) -> Values<B> {
    only(run(&Scan { kind, dim: 1, reverse: false, format: Format::Split }, inputs))
}

fn adjoint<B: Backend>(
    [gate, grad, states]: [Values<B>; 3],
    initial: Option<Values<B>>,
    run: Run<B, Scan>,
) -> Vec<Values<B>> {
    let gate = delayed::<B>(gate.into_planes::<B>(true), 1);
    let of_input = along_lines::<B>(Kind::Recurrence, vec![gate, grad], run);
    let len = states.shape()[1];
    let earlier =
        narrow::<B>(&cat_of::<B>([states].into_iter().chain(initial).collect(), 1), 1, len + 1);
    let of_gate = product::<B>([of_input.clone(), earlier.into_planes::<B>(true)]);
    vec![of_input, of_gate]
}

fn forward<B: Backend>(kind: Kind, inputs: Vec<Values<B>>, run: Run<B, Scan>) -> Values<B> {
    let [outer, len, inner] = inputs[0].shape().dims();
    if len <= BLOCK {
        return by_doubling::<B>(kind, inputs);
    }
    let blocks = len.div_ceil(BLOCK);
    let cut = |lines: &Values<B>| {
        reshape_of::<B>(narrow::<B>(lines, 0, blocks * BLOCK), [outer * blocks, BLOCK, inner])
    };
    let inputs: Vec<_> = inputs.iter().map(cut).collect();
    let mut within = vec![along_lines::<B>(kind, inputs.clone(), run)];
    if kind == Kind::Recurrence {
        within.insert(0, along_lines::<B>(Kind::Product, vec![inputs[0].clone()], run));
    }

    // The last values of a block are one step of a scan over the blocks.
    let last = |values: &Values<B>| {
        reshape_of::<B>(narrow::<B>(values, BLOCK - 1, BLOCK), [outer, blocks, inner])
    };
    let ends = along_lines::<B>(kind, within.iter().map(last).collect(), run);
    let mut starts = delayed::<B>(ends, 1);
    if kind == Kind::Product {
        let ones = spread::<B>(ones_like::<B>(&starts), [outer, 1, inner].into());
        starts = with_first::<B>(ones.into_format::<B>(Format::Split), &starts, 1);
    }
    let (starts, first) = (reshape_of::<B>(starts, [outer * blocks, 1, inner]), within.remove(0));
    let joined = match kind {
        Kind::Sum => {
            map::<B, 2>("cumsum", [first, starts], Format::Split, |[sum, start]| sum + start)
        }
        Kind::Product => product::<B>([first, starts]),
        _ => step::<B>([first, starts, only(within)]),
    };
    narrow::<B>(&reshape_of::<B>(joined, [outer, blocks * BLOCK, inner]), 0, len)
}

fn by_doubling<B: Backend>(kind: Kind, mut inputs: Vec<Values<B>>) -> Values<B> {
    if kind == Kind::Sum {
        return only(inputs).map(|part| B::float_cumsum(part, 1));
    }
    let (len, mut gate) = (inputs[0].shape()[1], inputs.remove(0));
    let mut state = inputs.pop();
    for reach in
        core::iter::successors(Some(1), |reach| Some(2 * reach)).take_while(|&reach| reach < len)
    {
        let [head, earlier, later] = [(0, reach), (0, len - reach), (reach, len)]
            .map(|(start, end)| move |lines: &Values<B>| narrow::<B>(lines, start, end));
        state = state.map(|state| {
            cat_of::<B>(
                vec![head(&state), step::<B>([later(&gate), earlier(&state), later(&state)])],
                1,
            )
        });
        gate = cat_of::<B>(vec![head(&gate), product::<B>([later(&gate), earlier(&gate)])], 1);
    }
    state.unwrap_or(gate)
}
