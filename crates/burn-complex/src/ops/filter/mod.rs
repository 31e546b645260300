//! IIR filters along the last axis, with coefficients that may differ from line to line.

mod backward;
mod portable;

use alloc::{vec, vec::Vec};
use core::ops::Range;

use burn_backend::{Backend, Shape, TensorMetadata};

use super::elementwise::broadcast_shape;
use super::movement::{Movement, Span, cat};
use crate::contract::floats::full;
use crate::contract::{self, prelude::*, zero_storage};
use crate::plan::storage::Format;

pub use crate::plan::filter::{Cascade, MOST_STATES};

/// Takes a signal and the coefficients of a [`Cascade`], whose other axes broadcast. With a first state as a
/// third input, it gives the last state as a second output. The results have the signal's format.
#[derive(Clone, Copy, Debug)]
pub struct Filter {
    /// The op's name in messages.
    pub name: &'static str,
    /// Its sections.
    pub cascade: Cascade,
    /// Whether it starts from the far end. If so it has no state.
    pub reverse: bool,
    /// Whether it takes and gives a state.
    pub has_state: bool,
}

/// The length of the last axis.
pub fn len<T: TensorMetadata>(values: &crate::plan::storage::Storage<T>) -> usize {
    values.shape()[values.shape().rank() - 1]
}

/// The positions `range` of the last axis, with zeros where they are outside it.
pub fn taken<B: Backend>(mut values: Values<B>, range: Range<isize>) -> Values<B> {
    let (mut shape, own) = (values.shape(), len(&values));
    let (last, start) = (shape.rank() - 1, range.start.max(0));
    let inside = Span::new(start as usize, (range.end.min(own as isize) - start).max(0) as usize);
    let mut spans = Span::whole(&shape);
    shape[last] = range.len();
    if inside.len == 0 {
        return zero_storage::<B>(values.format(), shape, values.dtype(), values.first());
    }
    if inside.len < own {
        spans[last] = inside;
        values = Movement::Slice(spans.clone()).of::<B>(values);
    }
    spans[last] = Span::new((start - range.start) as usize, inside.len);
    if inside.len < range.len() { Movement::Embed(spans, shape).of::<B>(values) } else { values }
}

/// `count` positions of the last axis from `start` on, with zeros past its end.
pub fn piece<B: Backend>(values: &Values<B>, start: usize, count: usize) -> Values<B> {
    taken::<B>(values.clone(), start as isize..(start + count) as isize)
}

/// Joins pieces of one format along the last axis.
pub fn joined<B: Backend>(pieces: Vec<Values<B>>) -> Values<B> {
    let last = pieces[0].shape().rank() - 1;
    cat::<B>(pieces, last)
}

fn with_len(mut shape: Shape, len: usize) -> Shape {
    let last = shape.rank() - 1;
    shape[last] = len;
    shape
}

impl Filter {
    /// Runs the op on inputs that are not empty, in as many pieces as its state needs.
    pub fn apply<B: Backend>(self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        match MOST_STATES / self.cascade.order {
            most if most >= self.cascade.sections => contract::run::<B, _>(&self, inputs),
            most => self.in_groups::<B>(most, inputs, |group, inputs| {
                contract::run::<B, _>(&group, inputs)
            }),
        }
    }

    /// Has `run` apply at most `most` sections at a time.
    fn in_groups<B: Backend>(
        self,
        most: usize,
        inputs: Vec<Values<B>>,
        mut run: impl FnMut(Self, Vec<Values<B>>) -> Vec<Values<B>>,
    ) -> Vec<Values<B>> {
        let (Cascade { sections, order }, stride) = (self.cascade, self.cascade.stride());
        let (mut signal, mut states) = (inputs[0].clone(), Vec::new());
        for first in (0..sections).step_by(most) {
            let count = most.min(sections - first);
            let own = inputs[1..]
                .iter()
                .zip([stride, order])
                .map(|(all, len)| piece::<B>(all, first * len, count * len));
            let group = Self { cascade: Cascade { sections: count, order }, ..self };
            let mut outputs = run(group, [signal].into_iter().chain(own).collect());
            signal = outputs.remove(0);
            states.append(&mut outputs);
        }
        [signal].into_iter().chain(self.has_state.then(|| joined::<B>(states))).collect()
    }

    /// Filters from rest.
    fn of<B: Backend>(self, signal: Values<B>, taps: Values<B>) -> Values<B> {
        only(contract::run::<B, _>(&Self { has_state: false, ..self }, vec![signal, taps]))
    }

    /// `values`, as they were `lag` steps earlier.
    fn delayed<B: Backend>(self, values: &Values<B>, lag: usize) -> Values<B> {
        let start = if self.reverse { lag as isize } else { -(lag as isize) };
        taken::<B>(values.clone(), start..start + len(values) as isize)
    }

    /// The coefficients of `1 / A`, from those of one section.
    fn poles<B: Backend>(self, taps: &Values<B>) -> Values<B> {
        let (order, first) = (self.cascade.order, taps.first());
        let one = full::<B>(with_len(taps.shape(), 1), 1.0, &B::float_device(first), first.dtype());
        let one = Values::<B>::Real(one).into_format::<B>(taps.format());
        joined::<B>(vec![piece::<B>(&one, 0, order + 1), piece::<B>(taps, order + 1, order)])
    }

    /// The number of lines, and their length.
    #[cfg(any(feature = "cubecl", feature = "flex", feature = "ndarray"))]
    fn extent(self, inputs: &[Form]) -> [usize; 2] {
        let shape = self.outputs(inputs).remove(0).shape;
        [shape[..shape.rank() - 1].iter().product(), shape[shape.rank() - 1]]
    }
}

impl Op for Filter {
    fn name(&self) -> &'static str {
        self.name
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        let (cascade, last) = (self.cascade, inputs[0].shape.rank() - 1);
        let lens = [inputs[0].shape[last], cascade.sections * cascade.stride(), cascade.states()];
        let fits = |(input, len): (&Form, usize)| {
            let whole = with_len(self.outputs(inputs).remove(0).shape, len);
            input.shape[last] == len
                && super::sum::broadcasts_to(&input.shape, &whole)
                && (input.format == Format::Real || inputs[0].format != Format::Real)
        };
        inputs.len() == 2 + usize::from(self.has_state)
            && (1..=MOST_STATES).contains(&cascade.states())
            && inputs.iter().all(|input| input.shape.rank() == last + 1)
            && inputs.iter().zip(lens).all(fits)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let lines = broadcast_shape(inputs.iter().map(|input| with_len(input.shape.clone(), 1)));
        let lens = [inputs[0].shape[lines.rank() - 1], self.cascade.states()];
        let form =
            |&len: &usize| Form { format: inputs[0].format, shape: with_len(lines.clone(), len) };
        lens[..inputs.len() - 1].iter().map(form).collect()
    }

    fn portable<B: Backend>(&self, mut inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let shape = self.outputs(&inputs.iter().map(Form::of).collect::<Vec<_>>()).remove(0).shape;
        inputs[0] = super::sum::spread::<B>(inputs[0].clone(), shape);
        self.in_groups::<B>(1, inputs, portable::section::<B>)
    }

    fn has_backward(&self) -> bool {
        !self.has_state
    }

    fn keeps(&self, tensor: Kept, wanted: &[bool]) -> bool {
        tensor == Kept::Input(1) || wanted[1]
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        backward::gradients::<B>(*self, saved, only(grads))
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        use crate::kernel::filter::{launch, table_bytes};
        let forms: Vec<_> = inputs.iter().map(Form::of).collect();
        let [lines, steps] = self.extent(&forms);
        let bindings: usize =
            forms.iter().chain(&self.outputs(&forms)).map(|form| form.format.parts()).sum();
        let plan = |limits: &contract::Limits| {
            let sizes = [lines, steps, crate::plan::filter::chunk_len(lines, steps, limits)];
            let has_room = bindings < limits.buffers
                && table_bytes(self.cascade, sizes)
                    .iter()
                    .all(|&bytes| bytes <= limits.buffer_bytes);
            Some(if has_room { sizes } else { [lines, steps, steps] })
        };
        super::bodies::cube::run(
            self,
            inputs,
            &[forms[0].shape.rank() - 1],
            plan,
            |client, dtype, sizes, tensors| {
                // SAFETY: the op accepts the inputs, and the plan cuts only lines of f32.
                unsafe { launch(client, dtype, (self.cascade, self.reverse), sizes, tensors) }
            },
        )
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        let forms: Vec<_> = inputs.iter().map(Form::of).collect();
        super::bodies::cpu::run::<B, F>(self, inputs, &[forms[0].shape.rank() - 1], |sources, _| {
            Some(crate::cpu::filter::filter(
                (self.cascade, self.reverse),
                sources,
                forms[0].format,
                self.extent(&forms),
            ))
        })
    }
}
