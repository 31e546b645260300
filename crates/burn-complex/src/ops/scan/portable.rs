//! Scans in float ops. A short line is scanned by recursive doubling. A long one is cut into blocks, which
//! are scanned separately and then joined, so that a GPU kernel can take each of those scans. Both methods
//! form products of gates alone, which could overflow or underflow, so the gates are [balanced](Balanced).

use alloc::{vec, vec::Vec};

use burn_backend::{Backend, Shape, TensorMetadata};

use super::balanced::joined;
use super::{Balanced, Scan};
use crate::contract::dtype::in_at_least_f32;
use crate::contract::floats::{cat_of, reshape_of, window, window_of};
use crate::contract::{self, Values, only};
use crate::ops::elementwise::broadcast_shape;
use crate::ops::fused::{Z, map};
use crate::ops::sum::spread;
use crate::plan::scan::{Kind, Operands};
use crate::plan::storage::{Format, Storage};

const BLOCK: usize = 128;

/// `[outer, len, inner]`, whose middle axis is `dim`.
pub(super) fn three_axes(shape: &[usize], dim: usize) -> [usize; 3] {
    [shape[..dim].iter().product(), shape[dim], shape[dim + 1..].iter().product()]
}

/// A real tensor that holds a single 1, with the rank of `like`.
pub(super) fn ones_like<B: Backend>(like: &Values<B>) -> Values<B> {
    let (shape, device) =
        (Shape::from(vec![1; like.shape().rank()]), B::float_device(like.first()));
    Storage::Real(B::float_ones(shape, &device, like.dtype().into()))
}

/// Ones in the format and shape of `like`, but with length 1 along `dim`.
pub(super) fn ones_along<B: Backend>(like: &Values<B>, dim: usize) -> Values<B> {
    let mut shape = like.shape();
    shape[dim] = 1;
    spread::<B>(ones_like::<B>(like), shape).into_format::<B>(like.format())
}

pub(super) fn scan<B: Backend>(op: Scan, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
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
            (Some(gate), Some(input), Some(states)) => adjoint::<B>([gate, input, states], initial),
            (Some(gate), Some(input), None) => {
                let input = match initial {
                    Some(initial) => with_first::<B>(
                        step::<B>([narrow::<B>(&gate, 0, 1), initial, narrow::<B>(&input, 0, 1)]),
                        &input,
                        1,
                    ),
                    None => input,
                };
                vec![recurrence::<B>(gate, input)]
            }
            (Some(gate), ..) => {
                let Balanced { mantissas, exponents } = Balanced::<B>::new(gate, 1);
                vec![joined::<B>(running::<B>(Kind::Product, mantissas), exponents)]
            }
            (None, input, _) => {
                input.into_iter().map(|terms| running::<B>(Kind::Sum, terms)).collect()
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

fn along_lines<B: Backend>(kind: Kind, inputs: Vec<Values<B>>) -> Values<B> {
    only(contract::run::<B, _>(
        &Scan { kind, dim: 1, reverse: false, format: Format::Split },
        inputs,
    ))
}

fn adjoint<B: Backend>(
    [gate, grad, states]: [Values<B>; 3],
    initial: Option<Values<B>>,
) -> Vec<Values<B>> {
    let gate = delayed::<B>(gate.into_unpaired::<B>(true), 1);
    let of_input = along_lines::<B>(Kind::Recurrence, vec![gate, grad]);
    let len = states.shape()[1];
    let earlier =
        narrow::<B>(&cat_of::<B>([states].into_iter().chain(initial).collect(), 1), 1, len + 1);
    let of_gate = product::<B>([of_input.clone(), earlier.into_unpaired::<B>(true)]);
    vec![of_input, of_gate]
}

/// Lines cut into `[outer·blocks, BLOCK, inner]`, with zero padding at the end of each line.
struct Blocks {
    outer: usize,
    len: usize,
    inner: usize,
    count: usize,
}

impl Blocks {
    /// `None` if one block holds a line.
    fn of(shape: Shape) -> Option<Self> {
        let [outer, len, inner] = shape.dims();
        (len > BLOCK).then(|| Self { outer, len, inner, count: len.div_ceil(BLOCK) })
    }

    fn cut<B: Backend>(&self, lines: &Values<B>) -> Values<B> {
        self.by_block::<B>(narrow::<B>(lines, 0, self.count * BLOCK))
    }

    /// From `[outer, blocks·steps, inner]` to `[outer·blocks, steps, inner]`.
    fn by_block<B: Backend>(&self, lines: Values<B>) -> Values<B> {
        let steps = lines.shape()[1] / self.count;
        reshape_of::<B>(lines, [self.outer * self.count, steps, self.inner])
    }

    fn by_line<B: Backend>(&self, blocks: Values<B>) -> Values<B> {
        let steps = blocks.shape()[1];
        reshape_of::<B>(blocks, [self.outer, self.count * steps, self.inner])
    }

    fn join<B: Backend>(&self, blocks: Values<B>) -> Values<B> {
        narrow::<B>(&self.by_line::<B>(blocks), 0, self.len)
    }
}

fn last<B: Backend>(blocks: &Values<B>) -> Values<B> {
    narrow::<B>(blocks, BLOCK - 1, BLOCK)
}

/// Selects a range of steps from each line.
type Part<'a, B> = &'a dyn Fn(&Values<B>) -> Values<B>;

/// Calls `round` for reach = 1, 2, 4, … below `len`. It gets selectors for the steps `..reach` (already
/// final), `..len − reach` (the earlier of each pair) and `reach..` (the later).
fn by_doubling<B: Backend>(len: usize, mut round: impl FnMut([Part<'_, B>; 3])) {
    for reach in (0..len.next_power_of_two().ilog2()).map(|power| 1 << power) {
        let [head, earlier, later] = [(0, reach), (0, len - reach), (reach, len)]
            .map(|(start, end)| move |lines: &Values<B>| narrow::<B>(lines, start, end));
        round([&head, &earlier, &later]);
    }
}

/// Running sums, or the running products of balanced factors.
fn running<B: Backend>(kind: Kind, mut lines: Values<B>) -> Values<B> {
    let Some(blocks) = Blocks::of(lines.shape()) else {
        if kind == Kind::Sum {
            return lines.map(|part| B::float_cumsum(part, 1));
        }
        by_doubling::<B>(lines.shape()[1], |[head, earlier, later]| {
            lines =
                cat_of::<B>(vec![head(&lines), product::<B>([later(&lines), earlier(&lines)])], 1);
        });
        return lines;
    };
    let within = along_lines::<B>(kind, vec![blocks.cut::<B>(&lines)]);
    // The last value of a block is one step of a scan over the blocks.
    let ends = along_lines::<B>(kind, vec![blocks.by_line::<B>(last::<B>(&within))]);
    let starts = delayed::<B>(ends, 1);
    blocks.join::<B>(match kind {
        Kind::Sum => {
            let operands = [within, blocks.by_block::<B>(starts)];
            map::<B, 2>("cumsum", operands, Format::Split, |[sum, start]| sum + start)
        }
        _ => {
            let starts = with_first::<B>(ones_along::<B>(&starts, 1), &starts, 1);
            product::<B>([within, blocks.by_block::<B>(starts)])
        }
    })
}

fn recurrence<B: Backend>(gate: Values<B>, mut state: Values<B>) -> Values<B> {
    const NAME: &str = "linear_recurrence";
    let Some(blocks) = Blocks::of(gate.shape()) else {
        let Balanced { mantissas: mut gain, exponents } = Balanced::<B>::new(gate, 1);
        by_doubling::<B>(gain.shape()[1], |[head, earlier, later]| {
            let operands = [
                later(&gain),
                earlier(&exponents),
                later(&exponents),
                earlier(&state),
                later(&state),
            ];
            let reached =
                map::<B, 5>(NAME, operands, Format::Split, |[gain, from, to, state, input]| {
                    (gain * state).shifted(to.re - from.re) + input
                });
            state = cat_of::<B>(vec![head(&state), reached], 1);
            gain = cat_of::<B>(vec![head(&gain), product::<B>([later(&gain), earlier(&gain)])], 1);
        });
        return state;
    };
    let [gate, input] = [gate, state].map(|lines| blocks.cut::<B>(&lines));
    let Balanced { mantissas, exponents } = Balanced::<B>::new(gate.clone(), 1);
    let gains = along_lines::<B>(Kind::Product, vec![mantissas]);
    let responses = along_lines::<B>(Kind::Recurrence, vec![gate, input]);

    // Each block becomes two steps of the scan over blocks, since its gain may not fit in one float.
    let halves = [0, 1].map(|half| {
        map::<B, 2>(NAME, [&gains, &exponents].map(last::<B>), Format::Split, |[gain, exponent]| {
            let factor = Z::halves_of(exponent.re)[half];
            if half == 0 { gain.scale(factor) } else { Z::from_real(factor) }
        })
    });
    let added = last::<B>(&responses).map(|part| window::<B>(part, 1, -1..1));
    let steps = [cat_of::<B>(halves.into(), 1), added].map(|steps| blocks.by_line::<B>(steps));
    let ends = along_lines::<B>(Kind::Recurrence, steps.into());
    let starts = narrow::<B>(&blocks.by_block::<B>(delayed::<B>(ends, 1)), 0, 1);
    let operands = [gains, exponents, starts, responses];
    blocks.join::<B>(map::<B, 4>(
        NAME,
        operands,
        Format::Split,
        |[gain, exponent, start, response]| (gain * start).shifted(exponent.re) + response,
    ))
}
