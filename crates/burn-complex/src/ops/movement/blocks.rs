//! A movement as a list of copies between boxes (rectangular regions of tensors).
#![allow(dead_code, reason = "the features may list no backend")]

use alloc::{vec, vec::Vec};

use super::{Movement, Span, lens};
use crate::contract::{Form, Op};
use crate::plan::axes::merged_axes;
use crate::plan::copy::{Block, Region, Transfer, complement};
use crate::plan::fused::Layout;

/// The outputs that a native body allocates, and the copies that fill them.
pub(super) struct Copies {
    pub outputs: Vec<Form>,
    /// Two lists, run in order. Within one list, no float is written twice.
    pub transfers: [Vec<Transfer>; 2],
}

impl Movement {
    /// Plans the copies, given each input's strides in floats. Declines where Burn's own op needs no copy, or
    /// can write in place.
    pub(super) fn copies(&self, inputs: &[Form], strides: &[&[usize]]) -> Option<Copies> {
        let outputs = self.outputs(inputs);
        let (format, mut targets) = (inputs[0].format, &outputs[..]);
        match self {
            Self::Assign(spans)
                if 4 * lens(spans).num_elements() < inputs[0].shape.num_elements() =>
            {
                return None;
            }
            Self::Reshape(..) if can_be_viewed(&inputs[0], strides[0], &outputs[0]) => return None,
            Self::Reshape(..) => targets = inputs,
            _ => {}
        }
        let shapes: Vec<_> = targets.iter().map(Form::storage_shape).collect();
        let transfer = |mut block: Block| {
            if format.floats_per_value() == 2 {
                let regions = block.source.iter_mut().chain([&mut block.target]);
                regions.for_each(|region| region.spans.push(Span::new(0, 2)));
            }
            let strides = block.source.as_ref().map_or(&[][..], |source| strides[source.tensor]);
            Transfer::new(&block, strides, &shapes[block.target.tensor])
        };
        let transfers = self.blocks(inputs).map(|list| list.into_iter().map(transfer).collect());
        Some(Copies { outputs, transfers })
    }

    fn blocks(&self, inputs: &[Form]) -> [Vec<Block>; 2] {
        let (shape, at) = (&inputs[0].shape, |tensor, spans| Region { tensor, spans });
        let copy = |source, target| Block { source: Some(source), target };
        let whole = |tensor, shape: &[usize]| at(tensor, Span::whole(shape));
        let pieces = |dim: usize, lens: Vec<usize>| {
            (0..).zip(lens).scan(0, move |start, (piece, len)| {
                let (mut own, mut placed) = (whole(piece, shape), whole(0, shape));
                (own.spans[dim], placed.spans[dim]) = (Span::new(0, len), Span::new(*start, len));
                *start += len;
                Some((own, placed))
            })
        };
        let blocks = match self {
            Self::Slice(spans) => vec![copy(at(0, spans.clone()), whole(0, &lens(spans)))],
            Self::Embed(spans, all) => return overlay(all, None, spans, Some(0)),
            Self::Assign(spans) => return overlay(shape, Some(0), spans, Some(1)),
            Self::Clear(spans) => return overlay(shape, Some(0), spans, None),
            &Self::Cat(dim) => {
                let lens = inputs.iter().map(|input| input.shape[dim]).collect();
                pieces(dim, lens).map(|(own, placed)| copy(own, placed)).collect()
            }
            Self::Split(dim, lens) => {
                pieces(*dim, lens.clone()).map(|(own, placed)| copy(placed, own)).collect()
            }
            Self::Roll(firsts) => {
                let mut boxes = vec![[Vec::new(), Vec::new()]];
                for (&first, &len) in firsts.iter().zip(shape.iter()) {
                    let halves = [(first, 0, len - first), (0, len - first, first)];
                    let halves =
                        halves.into_iter().filter(|half| half.2 > 0).flat_map(|(from, to, len)| {
                            boxes.iter().map(move |[source, target]| {
                                [(source, from), (target, to)].map(|(spans, start)| {
                                    [&spans[..], &[Span::new(start, len)]].concat()
                                })
                            })
                        });
                    boxes = halves.collect();
                }
                boxes
                    .into_iter()
                    .map(|[source, target]| copy(at(0, source), at(0, target)))
                    .collect()
            }
            Self::Reshape(..) => vec![copy(whole(0, shape), whole(0, shape))],
        };
        [blocks, Vec::new()]
    }
}

/// Fills an output of `shape` from input number `inside` at `spans`, and from input number `outside`
/// elsewhere. `None` stands for zeros.
fn overlay(
    shape: &[usize],
    outside: Option<usize>,
    spans: &[Span],
    inside: Option<usize>,
) -> [Vec<Block>; 2] {
    let block = |tensor: Option<usize>, from, to| Block {
        source: tensor.map(|tensor| Region { tensor, spans: from }),
        target: Region { tensor: 0, spans: to },
    };
    let background = |spans: Vec<Span>| block(outside, spans.clone(), spans);
    let foreground = block(inside, Span::whole(&lens(spans)), spans.into());
    if spans.iter().any(|span| span.step > 1 && span.len > 1) {
        return [vec![background(Span::whole(shape))], vec![foreground]];
    }
    let margins = complement(spans, shape).into_iter().map(background);
    [[foreground].into_iter().chain(margins).collect(), Vec::new()]
}

/// Whether the input lies in row-major order, with no gaps inside an axis of the output.
fn can_be_viewed(input: &Form, strides: &[usize], output: &Form) -> bool {
    let shape = input.storage_shape();
    let axes = merged_axes(&shape, [strides]);
    let (lens, strides): (Vec<_>, Vec<_>) =
        axes.iter().rev().map(|axis| (axis.len, axis.strides[0])).unzip();
    strides.last() == Some(&1)
        && strides.is_sorted_by(|outer, inner| outer > inner)
        && Layout::of(1, &lens, &strides, &output.storage_shape()).is_some()
}
