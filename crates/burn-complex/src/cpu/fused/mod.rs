//! Runs a program over main memory, with one walk for each stage.

mod machine;
mod single;
mod walk;

use alloc::borrow::Cow;
use alloc::{vec, vec::Vec};

use self::walk::{Source, Wanted, walk};
use super::{CpuFloat, CpuView};
use crate::formula::program::{Node, Program, Step};
use crate::plan::fused::Layout;

/// A program's operands: for each of their buffers, how it is laid out and where it starts.
pub(crate) type Operands<'a, F> = [Vec<(Layout, CpuView<'a, F>)>];

/// The buffers of each output, which has so many `parts`.
pub(crate) fn run<F: CpuFloat>(
    program: &Program,
    scalars: &[f64],
    [shape, reduced]: [&[usize]; 2],
    operands: &Operands<'_, F>,
    parts: &[usize],
) -> Vec<Vec<Vec<F>>> {
    let uniform = |value: f64| Source {
        data: Cow::Owned(vec![F::from_elem(value)]),
        strides: vec![0; shape.len()],
    };
    let steady = |data: Vec<F>| {
        Some(Source { data: Cow::Owned(data), strides: Layout::packed(1, 1, reduced).strides })
    };
    let given = |step: &Step| match *step {
        Step::Input { operand, float } => {
            let width = operands[operand][0].0.width;
            let (layout, view) = &operands[operand][float / width];
            let data = Cow::Borrowed(&view.data[float % width * layout.spacing..]);
            Some(Source { data, strides: layout.strides.clone() })
        }
        Step::Scalar(at) => Some(uniform(scalars[at])),
        Step::Constant(bits) => Some(uniform(f64::from_bits(bits))),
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
        // The steady values that the walk reads are computed before it, once for each sum.
        let is_steady = |node: Node| !program.roles[node].varies;
        let mut read = program.needs(&due.roots, is_steady);
        read.retain(|&node| is_steady(node) && known[node].is_none());
        if !read.is_empty() {
            let buffers: Vec<_> = read.chunks(1).collect();
            let wanted = Wanted { shape: reduced, buffers: &buffers, terms: &[], reduced };
            let [buffers, _] = walk(program, &known, &wanted);
            read.iter().zip(buffers).for_each(|(&node, part)| known[node] = steady(part));
        }
        let (sums, terms): (Vec<_>, Vec<_>) = due.sums.into_iter().unzip();
        for (sum, totals) in sums.into_iter().zip(write(&known, shape, &due.outputs, &terms)) {
            known[sum] = steady(totals);
        }
    }
    let last: Vec<_> = program.reduced_outputs().collect();
    if !last.is_empty() {
        write(&known, reduced, &last, &[]);
    }
    results
}
