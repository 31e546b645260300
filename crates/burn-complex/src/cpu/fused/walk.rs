//! One walk over all positions of a fused op, on all cores. The result does not depend on the core count.

use alloc::borrow::Cow;
use alloc::{vec, vec::Vec};
use core::ops::Range;

use super::machine::{BLOCK, Machine, Routine};
use crate::cpu::CpuFloat;
use crate::cpu::fill::{TASK_LEN, buffer, for_each};
use crate::formula::program::{Node, Program};
use crate::plan::axes::{Axis, merged_axes};
use crate::plan::fused::Layout;

/// Each task keeps its own partial sums, so it should add at least this many terms to each.
const FEWEST_TERMS: usize = 16;
const MOST_SUMMING_TASKS: usize = 64;

/// A node whose values are already in memory.
pub(super) struct Source<'a, F: Clone> {
    pub data: Cow<'a, [F]>,
    pub strides: Vec<usize>,
}

/// What a walk must compute.
pub(super) struct Wanted<'a> {
    pub shape: &'a [usize],
    /// For each output buffer, the nodes that it stores at each position.
    pub buffers: &'a [&'a [Node]],
    /// The nodes to sum. `reduced` is the shape of each sum.
    pub terms: &'a [Node],
    pub reduced: &'a [usize],
}

struct Walk<'a, F> {
    routine: Routine,
    sources: Vec<&'a [F]>,
    /// The merged axes, innermost first. Each has a stride per source, then one for the sums.
    axes: Vec<Axis>,
    wanted: &'a Wanted<'a>,
}

struct Task<'a, F> {
    positions: Range<usize>,
    buffers: Vec<&'a mut [F]>,
    sums: &'a mut [f64],
}

/// Returns the output buffers, then the sum of each of `wanted.terms`.
pub(super) fn walk<F: CpuFloat>(
    program: &Program,
    known: &[Option<Source<'_, F>>],
    wanted: &Wanted<'_>,
) -> [Vec<Vec<F>>; 2] {
    let Wanted { shape, buffers, terms, reduced } = *wanted;
    let roots = [&buffers.concat(), terms].concat();
    let routine = Routine::new(program, &roots, |node| known[node].is_some());
    let sources: Vec<_> = routine.sources.iter().flat_map(|&node| &known[node]).collect();
    let mut of_sums = Layout::packed(1, 1, reduced).strides;
    if terms.is_empty() {
        of_sums.fill(0);
    }
    let strides = sources.iter().map(|source| &source.strides[..]).chain([&of_sums[..]]);
    let (axes, sources) = (merged_axes(shape, strides), sources.iter().map(|s| &*s.data).collect());
    let walk = Walk { routine, sources, axes, wanted };

    let [count, outputs] = [shape, reduced].map(|lens| lens.iter().product::<usize>());
    let most_tasks = match terms {
        [] => usize::MAX,
        _ => (count / outputs / FEWEST_TERMS).clamp(1, MOST_SUMMING_TASKS),
    };
    let task_len = count.div_ceil(most_tasks).next_multiple_of(TASK_LEN);
    let sums_len = terms.len() * outputs;
    let mut sums = vec![0.0; sums_len * count.div_ceil(task_len)];
    let mut written: Vec<Vec<F>> =
        buffers.iter().map(|floats| buffer(count * floats.len())).collect();

    let mut unwritten: Vec<_> = written.iter_mut().map(Vec::as_mut_slice).collect();
    let mut unused = &mut sums[..];
    let tasks = (0..count).step_by(task_len).map(|start| {
        let positions = start..count.min(start + task_len);
        let buffers = (unwritten.iter_mut().zip(buffers))
            .flat_map(|(rest, floats)| rest.split_off_mut(..positions.len() * floats.len()));
        let (buffers, sums) = (buffers.collect(), unused.split_off_mut(..sums_len));
        Task { positions, buffers, sums: sums.expect("each task has sums") }
    });
    let machine = || Machine::new(&walk.routine, count);
    for_each(tasks.collect(), machine, |machine, task| {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || walk.run(machine, task),
        );
    });

    let total = |at: usize| F::from_elem(sums[at..].iter().step_by(sums_len).sum::<f64>());
    let totals = (0..terms.len()).map(|sum| (sum * outputs..).take(outputs).map(total).collect());
    [written, totals.collect()]
}

impl<'a, F: CpuFloat> Walk<'a, F> {
    #[inline(always)]
    fn run(&'a self, machine: &mut Machine<'a, F>, mut task: Task<'_, F>) {
        let (inner, columns) = (&self.axes[0], self.sources.len() + 1);
        let (mut pieces, mut offsets) = (Vec::new(), Vec::new());
        let mut filled_from = vec![None; self.sources.len()];
        let mut start = task.positions.start;
        while start < task.positions.end {
            let mut len = BLOCK.min(task.positions.end - start);
            if inner.len >= BLOCK / 2 {
                len = len.min(inner.len - start % inner.len);
            }
            self.cut_into_rows(start..start + len, &mut pieces, &mut offsets);
            let rows = || pieces.iter().cloned().zip(offsets.chunks(columns));

            for (at, (&data, &stride)) in self.sources.iter().zip(&inner.strides).enumerate() {
                let (register, is_whole) = (&mut machine.registers[at], pieces.len() == 1);
                machine.borrowed[at] = (is_whole && stride == 1).then(|| &data[offsets[at]..]);
                let uniform = (is_whole && stride == 0).then_some(offsets[at]);
                if uniform.is_some() && uniform != filled_from[at] {
                    register.fill(data[offsets[at]]);
                } else if uniform.is_none() && machine.borrowed[at].is_none() {
                    for (piece, offsets) in rows() {
                        gather(&mut register[piece], &data[offsets[at]..], stride);
                    }
                }
                filled_from[at] = uniform;
            }
            machine.run(len);

            for (part, floats) in task.buffers.iter_mut().zip(self.wanted.buffers) {
                let block = part.split_off_mut(..len * floats.len()).expect("a part has room");
                scatter(block, floats, machine);
            }
            let outputs = task.sums.len() / self.wanted.terms.len().max(1);
            for (sum, &term) in self.wanted.terms.iter().enumerate() {
                for (piece, offsets) in rows() {
                    let sums = &mut task.sums[sum * outputs + offsets[columns - 1]..];
                    add(sums, &machine.values(term)[piece], inner.strides[columns - 1]);
                }
            }
            start += len;
        }
    }

    /// Cuts `block` into rows of the innermost axis, with each piece's offset in every source and the sums.
    #[inline(always)]
    fn cut_into_rows(
        &self,
        block: Range<usize>,
        pieces: &mut Vec<Range<usize>>,
        offsets: &mut Vec<usize>,
    ) {
        let (row_len, columns, mut at) = (self.axes[0].len, self.sources.len() + 1, 0);
        pieces.clear();
        offsets.clear();
        while at < block.len() {
            let (mut rest, first) = (block.start + at, offsets.len());
            let end = block.len().min(at + row_len - rest % row_len);
            offsets.resize(first + columns, 0);
            for Axis { len, strides } in &self.axes {
                for (offset, stride) in offsets[first..].iter_mut().zip(strides) {
                    *offset += rest % len * stride;
                }
                rest /= len;
            }
            pieces.push(at..end);
            at = end;
        }
    }
}

#[inline(always)]
fn gather<F: CpuFloat>(piece: &mut [F], data: &[F], stride: usize) {
    let last = piece.len() - 1;
    match stride {
        0 => piece.fill(data[0]),
        1 => piece.copy_from_slice(&data[..=last]),
        2 => {
            for (float, pair) in piece.iter_mut().zip(data.as_chunks::<2>().0) {
                *float = pair[0];
            }
            piece[last] = data[2 * last];
        }
        _ => piece.iter_mut().enumerate().for_each(|(at, float)| *float = data[at * stride]),
    }
}

/// Interleaves the values of the nodes `floats` into `block`, overwriting all of it.
#[inline(always)]
fn scatter<F: CpuFloat>(block: &mut [F], floats: &[Node], machine: &Machine<'_, F>) {
    let len = block.len() / floats.len();
    let values = |node: Node| &machine.values(node)[..len];
    match *floats {
        [only] => block.copy_from_slice(values(only)),
        [re, im] => {
            let pairs = block.as_chunks_mut::<2>().0.iter_mut();
            for (pair, (&re, &im)) in pairs.zip(values(re).iter().zip(values(im))) {
                *pair = [re, im];
            }
        }
        _ => {
            for (at, float) in block.iter_mut().enumerate() {
                *float = values(floats[at % floats.len()])[at / floats.len()];
            }
        }
    }
}

/// Adds all `terms` to `sums[0]` if `stride` is zero, and element by element otherwise.
#[inline(always)]
fn add<F: CpuFloat>(sums: &mut [f64], terms: &[F], stride: usize) {
    const LANES: usize = 16;
    if stride > 0 {
        for (sum, term) in sums.iter_mut().zip(terms) {
            *sum += term.elem::<f64>();
        }
        return;
    }
    let ((whole, rest), mut lanes) = (terms.as_chunks::<LANES>(), [F::zero(); LANES]);
    for chunk in whole {
        for lane in 0..LANES {
            lanes[lane] += chunk[lane];
        }
    }
    for (lane, &term) in lanes.iter_mut().zip(rest) {
        *lane += term;
    }
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] += lanes[lane + half];
        }
    }
    sums[0] += lanes[0].elem::<f64>();
}
