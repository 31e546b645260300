//! One walk over all positions of a fused op, on all cores. The result does not depend on the core count.

use alloc::borrow::Cow;
use alloc::{vec, vec::Vec};
use core::ops::Range;

use super::machine::{Machine, block_len};
use super::routine::Routine;
use super::rows::{add, gather};
use super::tasks::{Share, shares};
use crate::cpu::fill::buffer;
use crate::cpu::output::Output;
use crate::cpu::threads::for_each;
use crate::cpu::{CpuFloat, LINE_BYTES, prefetch, to_line_start, vectorised};
use crate::formula::program::{Node, Program};
use crate::plan::axes::{Axis, merged_axes};
use crate::plan::fused::Layout;
use crate::plan::storage::Storage;

/// With fewer steps, the processor's own prefetcher keeps up.
const LEAST_PREFETCHING: usize = 3;

/// A node whose values are already in memory.
pub(super) enum Source<'a, F: Clone> {
    Number(F),
    Floats { data: Cow<'a, [F]>, strides: Cow<'a, [usize]> },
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
    block: usize,
    /// The sources that are not mere numbers, each with its register.
    sources: Vec<(usize, &'a [F])>,
    /// At least two merged axes, innermost first. Each has a stride per source, then one for the sums.
    axes: Vec<Axis>,
    wanted: &'a Wanted<'a>,
    buffers: Vec<Output<'a, F>>,
    /// For each buffer, the step that writes straight to it, if any. The others are copied from registers.
    writers: Vec<Option<usize>>,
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
    let (sources, strides): (Vec<_>, Vec<_>) = (routine.sources.iter().enumerate())
        .filter_map(|(register, &node)| match &known[node] {
            Some(Source::Floats { data, strides }) => Some(((register, &data[..]), &strides[..])),
            _ => None,
        })
        .unzip();
    let of_sums =
        if terms.is_empty() { vec![0; shape.len()] } else { Layout::packed(1, 1, reduced).strides };
    let mut axes = merged_axes(shape, strides.into_iter().chain([&of_sums[..]]));
    axes.resize_with(axes.len().max(2), || Axis { len: 1, strides: vec![0; sources.len() + 1] });

    let [count, outputs] = [shape, reduced].map(|lens| lens.iter().product::<usize>());
    let mut written: Vec<Vec<F>> =
        buffers.iter().map(|floats| buffer(count * floats.len())).collect();
    let mut totals: Vec<Vec<F>> = terms.iter().map(|_| buffer(outputs)).collect();
    let [buffers, finished]: [Vec<_>; 2] = [&mut written, &mut totals].map(|all| {
        all.iter_mut().map(|floats| Output::new(Storage::Real(&mut floats[..]))).collect()
    });
    let mut writers = Vec::new();
    for floats in wanted.buffers {
        let step = routine.step_of(floats[0]).filter(|_| floats.len() == 1);
        writers.push(step.filter(|_| !writers.contains(&step)));
    }
    let walk =
        Walk { block: block_len(&routine), routine, sources, axes, wanted, buffers, writers };

    let row = if walk.has_short_rows() { walk.axes[0].len } else { walk.block };
    let shares = shares(&walk.axes, if terms.is_empty() { 0 } else { outputs }, row);
    let have_copies = shares.len() > 1 && shares[0].sums == shares[1].sums;
    let mut copies = vec![Vec::new(); shares.len()];
    let state = || {
        let mut machine = Machine::new(&walk.routine, count.min(walk.block));
        for (register, &node) in walk.routine.sources.iter().enumerate() {
            if let Some(Source::Number(number)) = known[node] {
                machine.source(register).fill(number);
            }
        }
        (machine, Vec::new())
    };
    for_each(shares.iter().zip(&mut copies).collect(), state, |(machine, sums), (share, copy)| {
        sums.clear();
        let count = terms.len() * share.sums.len();
        sums.resize(count + LINE_BYTES / size_of::<f64>(), 0.0);
        let start = to_line_start(sums);
        let sums = &mut sums[start..start + count];
        vectorised(
            #[inline(always)]
            || {
                walk.run(machine, share, sums);
                let each = finished.iter().zip(sums.chunks(share.sums.len().max(1)));
                for (output, sums) in each.filter(|_| !have_copies) {
                    let rounded = sums.iter().map(|&sum| F::from_elem(sum));
                    // SAFETY: no other share has these sums.
                    unsafe { output.write_each(0, share.sums.start, 1, rounded) };
                }
            },
        );
        if have_copies {
            *copy = sums.to_vec();
        }
    });

    if let (true, [first, rest @ ..]) = (have_copies, &mut copies[..]) {
        rest.iter()
            .for_each(|copy| first.iter_mut().zip(copy).for_each(|(sum, term)| *sum += term));
        totals.iter_mut().flatten().zip(first).for_each(|(total, sum)| *total = F::from_elem(*sum));
    }
    [written, totals]
}

impl<'a, F: CpuFloat> Walk<'a, F> {
    /// Whether a block holds whole rows of the innermost axis. Otherwise it is a piece of one.
    fn has_short_rows(&self) -> bool {
        self.axes[0].len < self.block / 2
    }

    /// The strides within a row and between rows, of a source or of the sums.
    fn strides(&self, at: usize) -> [usize; 2] {
        [self.axes[0].strides[at], self.axes[1].strides[at]]
    }

    #[inline(always)]
    fn run(&'a self, machine: &mut Machine<'a, F>, share: &Share, sums: &mut [f64]) {
        let (row, count) = (self.axes[0].len, self.sources.len());
        let (mut pieces, mut offsets, mut filled) = (Vec::new(), Vec::new(), vec![None; count]);
        let (mut run, mut start) = (share.run.clone(), share.run.start);
        while start < share.end {
            let most = if self.has_short_rows() {
                self.block / row * row
            } else {
                self.block.min(row - start % row)
            };
            let len = most.min(run.end - start);
            let next = if start + len < run.end { start + len } else { run.start + share.period };
            self.cut(start..start + len, &mut pieces, &mut offsets);
            let (row, each) =
                (row.min(len), || pieces.iter().cloned().zip(offsets.chunks(count + 1)));

            for (at, &(register, data)) in self.sources.iter().enumerate() {
                let strides @ [along, across] = self.strides(at);
                let is_even = pieces.len() == 1 && (len == row || across == along * row);
                machine.borrowed[register] = (is_even && along == 1).then(|| &data[offsets[at]..]);
                // A source that is the same in each row is often in its register already.
                let is_repeated = pieces.len() == 1 && (across == 0 || is_even && along == 0);
                let held = is_repeated.then_some([offsets[at], len]);
                if machine.borrowed[register].is_none() && (held.is_none() || held != filled[at]) {
                    let register = machine.source(register);
                    for (piece, offsets) in each() {
                        gather(&mut register[piece], row, &data[offsets[at]..], strides);
                    }
                    filled[at] = held;
                }
            }
            // A loop takes its last few floats one at a time. So it runs on to a whole vector, if later blocks will
            // overwrite those results.
            let whole = len.next_multiple_of(LINE_BYTES / size_of::<F>());
            let has_room = |&(register, _): &(usize, _)| {
                machine.borrowed[register].is_none_or(|floats| whole <= floats.len())
            };
            let can_pad = start + whole <= run.end && self.sources.iter().all(has_room);
            let padded = if can_pad { whole } else { len };
            // One buffer is prefetched before each step, so that loads overlap arithmetic.
            let read = (0..count)
                .map(|at| (self.sources[at].1.as_ptr(), offsets[at], self.axes[0].strides[at]));
            let written = self.buffers.iter().zip(self.wanted.buffers);
            let written = written
                .map(|(buffer, floats)| (buffer.start(), start * floats.len(), floats.len()));
            let mut streams = read.chain(written).filter(|(.., stride)| (1..=2).contains(stride));
            let mut fetch = || {
                let (data, offset, stride) = streams.next()?;
                prefetch(data.wrapping_add(offset + (next - start) * stride), len * stride);
                Some(())
            };
            let block_of = |at: usize, len: usize| {
                let width = self.wanted.buffers[at].len();
                // SAFETY: each run belongs to one task, which holds one block of each buffer at a time.
                unsafe { self.buffers[at].slice(start * width, len * width) }
            };
            for (at, step) in self.writers.iter().enumerate() {
                if let &Some(step) = step {
                    machine.targets[step] = Some(block_of(at, padded));
                }
            }
            let mut has_more = next < share.end && self.routine.steps.len() >= LEAST_PREFETCHING;
            machine.run([len, padded], || has_more = has_more && fetch().is_some());
            while has_more && fetch().is_some() {}

            for (at, floats) in self.wanted.buffers.iter().enumerate() {
                if self.writers[at].is_none() {
                    scatter(block_of(at, len), floats, machine);
                }
            }
            for (sums, &term) in sums.chunks_mut(share.sums.len().max(1)).zip(self.wanted.terms) {
                for (piece, offsets) in each() {
                    let sums = &mut sums[offsets[count] - share.sums.start..];
                    add(sums, row, &machine.values(term)[piece], self.strides(count));
                }
            }
            if start + len == run.end {
                run = next..next + run.len();
            }
            start = next;
        }
    }

    /// Cuts `block` where it leaves the two innermost axes, with each piece's offset in every source and the sums.
    #[inline(always)]
    fn cut(&self, block: Range<usize>, pieces: &mut Vec<Range<usize>>, offsets: &mut Vec<usize>) {
        let (plane, mut at) = (self.axes[0].len * self.axes[1].len, 0);
        pieces.clear();
        offsets.clear();
        while at < block.len() {
            let (mut rest, first) = (block.start + at, offsets.len());
            let within = if rest < plane { rest } else { rest % plane };
            let end = block.len().min(at + plane - within);
            offsets.resize(first + self.sources.len() + 1, 0);
            for Axis { len, strides } in &self.axes {
                // A division takes as long as a step of the block, and outer axes seldom need one.
                let (outer, position) =
                    if rest < *len { (0, rest) } else { (rest / len, rest % len) };
                offsets[first..]
                    .iter_mut()
                    .zip(strides)
                    .for_each(|(offset, stride)| *offset += position * stride);
                rest = outer;
            }
            pieces.push(at..end);
            at = end;
        }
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
