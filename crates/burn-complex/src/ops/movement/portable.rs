//! Movements as Burn's own ops on each part.

use alloc::{vec, vec::Vec};

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, Slice, TensorMetadata};

use super::{Movement, Region, Span, lens};
use crate::contract::floats::{cat_of, reshape_of, window_of};
use crate::contract::{Values, exactly, only, zero_storage};
use crate::plan::copy::overlap;

pub(super) fn run<B: Backend>(op: &Movement, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
    let zeros =
        |shape| zero_storage::<B>(inputs[0].format(), shape, inputs[0].dtype(), inputs[0].first());
    vec![match op {
        Movement::Slice(spans) | Movement::View(spans) => slice::<B>(only(inputs), spans),
        Movement::Embed(spans, shape) => assign::<B>([zeros(shape.clone()), only(inputs)], spans),
        Movement::Assign(spans) => assign::<B>(exactly(inputs), spans),
        Movement::Add(spans) => add::<B>(exactly(inputs), spans),
        Movement::Take(spans) => {
            let (zeros, taken) = (zeros(lens(spans)), slice::<B>(inputs[0].clone(), spans));
            return vec![assign::<B>([only(inputs), zeros], spans), taken];
        }
        Movement::Cat { dim, .. } => cat_of::<B>(inputs, *dim),
        Movement::Split(dim, lens) => {
            let pieces = lens.iter().scan(0, |end, len| {
                *end += len;
                Some(window_of::<B>(inputs[0].clone(), *dim, *end - len..*end))
            });
            return pieces.collect();
        }
        Movement::Place(boxes, shapes) => {
            let mut outputs: Vec<_> = shapes.iter().cloned().map(zeros).collect();
            for (at, [from, to]) in boxes.iter().enumerate() {
                let meets = |[_, other]: &[Region; 2]| {
                    other.tensor == to.tensor && overlap(&other.spans, &to.spans)
                };
                let update = if boxes[..at].iter().any(meets) { add::<B> } else { assign::<B> };
                let values = slice::<B>(inputs[from.tensor].clone(), &from.spans);
                let whole = outputs.remove(to.tensor);
                outputs.insert(to.tensor, update([whole, values], &to.spans));
            }
            return outputs;
        }
        Movement::Reshape(_, shape) => reshape_of::<B>(only(inputs), shape.clone()),
    }]
}

/// `spans` as ascending slices, plus the whole last axis of an interleaved tensor.
fn ascending(spans: &[Span], tensor: &impl TensorMetadata) -> Vec<Slice> {
    let pairs = Span::whole(&tensor.shape()[spans.len()..]);
    let slice = |span: &Span| {
        Slice::new(span.start as isize, Some(span.end() as isize), span.step as isize)
    };
    spans.iter().chain(&pairs).map(slice).collect()
}

fn flipped<B: Backend>(tensor: FloatTensor<B>, spans: &[Span]) -> FloatTensor<B> {
    let axes: Vec<_> = (0..spans.len()).filter(|&axis| spans[axis].is_reversed).collect();
    if axes.is_empty() { tensor } else { B::float_flip(tensor, &axes) }
}

fn slice<B: Backend>(values: Values<B>, spans: &[Span]) -> Values<B> {
    values.map(|part| {
        let is_whole = part.shape().starts_with(&lens(spans));
        let slices = ascending(spans, &part);
        flipped::<B>(if is_whole { part } else { B::float_slice(part, &slices) }, spans)
    })
}

fn assign<B: Backend>([whole, values]: [Values<B>; 2], spans: &[Span]) -> Values<B> {
    whole.zip(values).map(|(whole, values)| {
        let slices = ascending(spans, &whole);
        B::float_slice_assign(whole, &slices, flipped::<B>(values, spans))
    })
}

fn add<B: Backend>([whole, terms]: [Values<B>; 2], spans: &[Span]) -> Values<B> {
    let sums = slice::<B>(whole.clone(), spans).zip(terms);
    assign::<B>([whole, sums.map(|(own, terms)| B::float_add(own, terms))], spans)
}
