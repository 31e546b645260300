//! The gradients of a fused op.

use alloc::{boxed::Box, vec, vec::Vec};

use burn_backend::{Backend, Shape, TensorMetadata};

use super::{Arithmetic, Output, Recorded, run_formula};
use crate::contract::{prelude::*, zero_storage};
use crate::formula::program::Seed;

/// Computes the wanted gradients of operands of shapes `dims`, with one fused op per shape that they are
/// summed to. Gradients that need no sum join the first op, whose shape is `reduced` if that is given.
pub(crate) fn by_reduced_shape<B: Backend>(
    dims: &[&Shape],
    wanted: &[bool],
    shape: &Shape,
    reduced: Option<&Shape>,
    fused: impl Fn(Option<Shape>, &[usize]) -> Vec<Values<B>>,
) -> Gradients<B> {
    let mut left: Vec<_> = (0..dims.len()).filter(|&at| wanted[at]).collect();
    let (mut grads, mut first) = (vec![None; dims.len()], reduced);
    while !left.is_empty() {
        let reduced = first.take().or(left.iter().map(|&at| dims[at]).find(|dims| *dims != shape));
        let group: Vec<_> =
            left.extract_if(.., |at| dims[*at] == shape || Some(dims[*at]) == reduced).collect();
        if !group.is_empty() {
            let found = fused(reduced.cloned(), &group);
            group.iter().zip(found).for_each(|(&at, grad)| grads[at] = Some(grad));
        }
    }
    grads
}

pub(super) fn gradients<B: Backend>(
    fused: &Recorded,
    saved: &Saved<B>,
    grads: Vec<Values<B>>,
) -> Gradients<B> {
    let Recorded { program, operands: ports, outputs, .. } = fused;
    let seeded: Vec<_> = (0..outputs.len()).filter(|&at| fused.is_differentiable[at]).collect();
    let (like, last) = (grads[0].first().clone(), outputs.len() - 1);
    let sums = fused.saves_sums.then(|| (&outputs[last], saved.find(Kept::Output(last))));
    let given = (ports.iter().zip((0..).map(|at| saved.find(Kept::Input(at)))))
        .chain(seeded.iter().map(|&at| &outputs[at]).zip(grads.into_iter().map(Some)))
        .chain(sums);
    let given: (Vec<_>, Vec<_>) = given.map(|(port, values)| (port.clone(), values)).unzip();

    let dims: Vec<_> = ports.iter().map(|port| &port.dims).collect();
    let own = (!program.reductions().is_empty()).then_some(&fused.reduced);
    by_reduced_shape::<B>(&dims, &saved.wanted, &fused.shape, own, |reduced, group| {
        let leads = program.leads_to(|operand| group.contains(&operand));
        if !program.floats_of(seeded.iter().copied()).into_iter().any(|node| leads[node]) {
            // No gradient reaches these operands, and a fused op of only zeros would have no input.
            let zeros = |&at: &usize| {
                let Form { format, shape } = ports[at].form.clone();
                zero_storage::<B>(format, shape, like.dtype(), &like)
            };
            return group.iter().map(zeros).collect();
        }
        run_formula::<B>(
            fused.name,
            given.clone(),
            reduced,
            like.dtype(),
            Box::new(|tape, floats| {
                let (inputs, rest) = floats.split_at(ports.len());
                let (grads, sums) = rest.split_at(seeded.len());
                let values = program.replay(tape, &fused.scalars, inputs, &sums.concat());
                let seeds = seeded.iter().zip(grads).flat_map(|(&at, grads)| {
                    let (output, grads) = (&program.outputs[at], grads.iter().copied());
                    let is_reduced = output.is_reduced;
                    output.floats.iter().zip(grads).map(move |(&node, grad)| Seed {
                        node,
                        grad,
                        is_reduced,
                    })
                });
                let zero = values[0].constant(0.0);
                let mut found: Vec<_> =
                    inputs.iter().map(|floats| vec![zero; floats.len()]).collect();
                program.differentiate(&values, seeds, &leads, |operand, float, grad| {
                    found[operand][float] = grad
                });
                group
                    .iter()
                    .map(|&at| Output { port: ports[at].clone(), floats: found[at].clone() })
                    .collect()
            }),
        )
    })
}
