//! What a thread does at one cell of one sequence, at one step.

use alloc::vec::Vec;

use cubecl::{intrinsic, prelude::*};

use crate::formula::cell::Update;
use crate::kernel::fused::inline;
use crate::plan::recurrent::Layer;

/// A launch takes the steps `start..end`, counted in the order in which each group walks them.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Span {
    pub batch: usize,
    pub steps: usize,
    pub reversed: u32,
    pub start: usize,
    pub end: usize,
}

#[derive(CubeType, Clone, Copy)]
pub(super) struct Site {
    pub group: usize,
    pub sequence: usize,
    pub cell: usize,
}

#[cube]
impl Site {
    /// The offset of the first carried value.
    pub fn carried(self, span: &Span, #[comptime] layer: Layer) -> usize {
        let row = self.group * span.batch + self.sequence;
        row * comptime![layer.update.carried() * layer.cells] + self.cell
    }

    /// The row of a tensor that has values for each step.
    pub fn row(self, span: &Span, taken: usize, #[comptime] layer: Layer) -> usize {
        let is_reversed = (span.reversed >> self.group as u32) & 1 == 1;
        let step = select(is_reversed, span.steps - 1 - taken, taken);
        (self.sequence * span.steps + step) * layer.groups + self.group
    }
}

/// Loads the step's own values into the last of `arguments`.
#[cube]
pub(super) fn fetch<F: Float>(
    reads: &Sequence<Array<F>>,
    arguments: &mut Array<F>,
    row: usize,
    cell: usize,
    #[comptime] layer: Layer,
) {
    #[unroll]
    for tensor in 0..comptime![reads.len()] {
        let slots = comptime![layer.update.reads()[tensor]];
        let left = comptime![layer.update.reads()[tensor..].iter().sum::<usize>()];
        let source = reads.index(tensor);
        #[unroll]
        for slot in 0..slots {
            arguments[comptime![layer.update.arguments() - left + slot]] =
                source[(row * slots + slot) * layer.cells + cell];
        }
    }
}

#[cube]
#[allow(unused_variables)]
fn by_formula<F: Float>(
    arguments: Sequence<F>,
    #[comptime] update: Update,
    #[comptime] is_shader: bool,
) -> Sequence<F> {
    intrinsic!(|scope| {
        let arguments: Vec<_> = arguments.into_iter().map(|value| *value.expand).collect();
        let mut results = Sequence::<F>::__expand_new(scope);
        for result in inline(scope, &arguments, is_shader, |values| update.apply(values, is_shader))
        {
            results.__expand_push_method(scope, result.into());
        }
        results
    })
}

/// Takes the step: stores what it writes, and replaces the carried values at the start of `arguments`.
#[cube]
pub(super) fn advance<F: Float>(
    writes: &mut Sequence<Array<F>>,
    arguments: &mut Array<F>,
    row: usize,
    cell: usize,
    #[comptime] layer: Layer,
    #[comptime] is_shader: bool,
) {
    let mut values = Sequence::<F>::new();
    #[unroll]
    for at in 0..comptime![layer.update.arguments()] {
        values.push(arguments[at]);
    }
    let results = by_formula::<F>(values, layer.update, is_shader);
    let carried = comptime![layer.update.carried()];
    #[unroll]
    for slot in 0..carried {
        arguments[slot] = results[slot];
    }
    #[unroll]
    for tensor in 0..comptime![writes.len()] {
        let slots = comptime![layer.update.writes()[tensor]];
        let first = comptime![carried + layer.update.writes()[..tensor].iter().sum::<usize>()];
        let target = writes.index_mut(tensor);
        #[unroll]
        for slot in 0..slots {
            target[(row * slots + slot) * layer.cells + cell] = results[comptime![first + slot]];
        }
    }
}
