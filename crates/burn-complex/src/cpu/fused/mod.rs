//! Runs a fused op's program on the CPU, with one walk over all positions for each stage.

pub(super) mod machine;
pub(super) mod routine;
mod rows;
pub(super) mod single;
mod tasks;
mod walk;

use alloc::borrow::Cow;
use alloc::{vec, vec::Vec};

use self::walk::{Source, Wanted, walk};
use super::{CpuFloat, CpuView};
use crate::formula::program::{Node, Program, Step};
use crate::plan::fused::Layout;

/// A program's operands: the layout and the floats of each buffer of each operand.
pub(crate) type Operands<'a, F> = [Vec<(Layout, CpuView<'a, F>)>];

/// Returns the buffers of each output. `parts` gives the number of buffers per output.
pub(crate) fn run<F: CpuFloat>(
    program: &Program,
    scalars: &[f64],
    [shape, reduced]: [&[usize]; 2],
    operands: &Operands<'_, F>,
    parts: &[usize],
) -> Vec<Vec<Vec<F>>> {
    let uniform = |data: Vec<F>| {
        let strides = Layout::packed(1, 1, reduced).strides;
        Some(Source::Floats { data: Cow::Owned(data), strides: Cow::Owned(strides) })
    };
    let given = |step: &Step| match *step {
        Step::Input { operand, float } => {
            let width = operands[operand][0].0.width;
            let (layout, view) = &operands[operand][float / width];
            let data = Cow::Borrowed(&view.data[float % width * layout.spacing..]);
            Some(Source::Floats { data, strides: Cow::Borrowed(&layout.strides) })
        }
        Step::Scalar(at) => Some(Source::Number(F::from_elem(scalars[at]))),
        Step::Constant(bits) => Some(Source::Number(F::from_elem(f64::from_bits(bits)))),
        _ => None,
    };
    let mut known: Vec<_> = program.steps.iter().map(given).collect();

    let mut results = vec![Vec::new(); parts.len()];
    let mut write = |known: &[_], shape: &[usize], outputs: &[usize], terms: &[Node]| {
        let buffers = outputs.iter().flat_map(|&output| {
            let floats = &program.outputs[output].floats;
            floats.chunks(floats.len() / parts[output])
        });
        let wanted = Wanted { shape, buffers: &buffers.collect::<Vec<_>>(), terms, reduced };
        let [mut buffers, sums] = walk(program, known, &wanted);
        outputs
            .iter()
            .for_each(|&output| results[output] = buffers.drain(..parts[output]).collect());
        sums
    };

    for stage in 0..=program.last_stage() {
        let due = program.stage(stage);
        if due.roots.is_empty() {
            continue;
        }
        // The uniform values that this stage reads are computed first, over the reduced shape only. For a single
        // block that would cost more than it saves.
        let is_uniform = |node: Node| !program.roles[node].varies;
        let is_long = shape.iter().product::<usize>() > machine::BLOCK;
        let mut read = if is_long { program.needs(&due.roots, is_uniform) } else { Vec::new() };
        read.retain(|&node| is_uniform(node) && known[node].is_none());
        if !read.is_empty() {
            let buffers: Vec<_> = read.chunks(1).collect();
            let wanted = Wanted { shape: reduced, buffers: &buffers, terms: &[], reduced };
            let [buffers, _] = walk(program, &known, &wanted);
            read.iter().zip(buffers).for_each(|(&node, part)| known[node] = uniform(part));
        }
        let (sums, terms): (Vec<_>, Vec<_>) = due.sums.into_iter().unzip();
        for (sum, totals) in sums.into_iter().zip(write(&known, shape, &due.outputs, &terms)) {
            known[sum] = uniform(totals);
        }
    }
    let last: Vec<_> = program.reduced_outputs().collect();
    if !last.is_empty() {
        write(&known, reduced, &last, &[]);
    }
    results
}
