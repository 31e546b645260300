//! A movement as a list of copies between boxes (rectangular regions of tensors).
#![allow(dead_code, reason = "the features may list no backend")]

use alloc::{vec, vec::Vec};

use super::{Movement, Span, lens};
use crate::contract::{Form, Op};
use crate::plan::axes::row_major;
use crate::plan::copy::{Block, Region, Transfer, in_layers};

/// The outputs that a native body allocates, and the copies that fill them.
pub(super) struct Copies {
    pub outputs: Vec<Form>,
    /// Lists that run in order. Within one list, no float is written twice.
    pub transfers: Vec<Vec<Transfer>>,
}

impl Movement {
    /// Plans the copies, given each input's strides in floats. With `in_place`, the first output is the first input,
    /// which must be in row-major order. Declines where Burn's own op needs no copy, or may write in place.
    pub(super) fn copies(
        &self,
        inputs: &[Form],
        strides: &[&[usize]],
        in_place: bool,
    ) -> Option<Copies> {
        let outputs = self.outputs(inputs);
        let (format, mut targets) = (inputs[0].format, &outputs[..]);
        match self {
            Self::Assign(_) if !in_place && self.overwrites(&inputs[0].shape) => return None,
            Self::Reshape(..) => targets = inputs,
            _ => {}
        }
        let mut written: Vec<_> =
            targets.iter().map(|form| row_major(&form.storage_shape())).collect();
        if in_place {
            written[0] = strides[0].into();
        }
        let transfer = |mut block: Block| {
            if format.floats_per_value() == 2 {
                let regions = block.source.iter_mut().chain([&mut block.target]);
                regions.for_each(|region| region.spans.push(Span::new(0, 2)));
            }
            let strides = block.source.as_ref().map_or(&[][..], |source| strides[source.tensor]);
            Transfer::new(&block, strides, &written[block.target.tensor])
        };
        let lists = self.blocks(inputs, in_place).into_iter();
        let transfers = lists.map(|list| list.into_iter().map(transfer).collect()).collect();
        Some(Copies { outputs, transfers })
    }

    fn blocks(&self, inputs: &[Form], in_place: bool) -> Vec<Vec<Block>> {
        let (shape, at) = (&inputs[0].shape, |tensor, spans| Region { tensor, spans });
        let copy = |source, target| Block { source: Some(source), target, adds: false };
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
            Self::Slice(spans) | Self::View(spans) => {
                vec![copy(at(0, spans.clone()), whole(0, &lens(spans)))]
            }
            Self::Embed(spans, all) => return overlay(all, None, spans, Some(0)),
            Self::Assign(spans) if in_place => {
                vec![copy(whole(1, &lens(spans)), at(0, spans.clone()))]
            }
            Self::Assign(spans) => return overlay(shape, Some(0), spans, Some(1)),
            Self::Add(spans) => {
                let kept = (!in_place).then(|| copy(whole(0, shape), whole(0, shape)));
                let added =
                    Block { adds: true, ..copy(whole(1, &lens(spans)), at(0, spans.clone())) };
                return vec![kept.into_iter().collect(), vec![added]];
            }
            Self::Take(spans) => {
                let zeros = Block { source: None, target: at(0, spans.clone()), adds: false };
                let mut lists = if in_place {
                    vec![Vec::new(), vec![zeros]]
                } else {
                    overlay(shape, Some(0), spans, None)
                };
                lists[0].push(copy(at(0, spans.clone()), whole(1, &lens(spans))));
                return lists;
            }
            &Self::Cat { dim, .. } => {
                let lens = inputs.iter().map(|input| input.shape[dim]).collect();
                pieces(dim, lens).map(|(own, placed)| copy(own, placed)).collect()
            }
            Self::Split(dim, lens) => {
                pieces(*dim, lens.clone()).map(|(own, placed)| copy(placed, own)).collect()
            }
            Self::Place(boxes, shapes) => {
                let mut lists: Vec<Vec<Block>> = Vec::new();
                for (output, shape) in shapes.iter().enumerate() {
                    let own = boxes.iter().filter(|[_, to]| to.tensor == output).cloned();
                    let layers =
                        in_layers(own.map(|[from, to]| copy(from, to)).collect(), shape, None);
                    lists.resize_with(lists.len().max(layers.len()), Vec::new);
                    lists.iter_mut().zip(layers).for_each(|(list, layer)| list.extend(layer));
                }
                return lists;
            }
            Self::Reshape(..) => vec![copy(whole(0, shape), whole(0, shape))],
        };
        vec![blocks]
    }
}

/// Fills an output of `shape` from input number `inside` at `spans`, and from input number `outside`
/// elsewhere. `None` stands for zeros.
fn overlay(
    shape: &[usize],
    outside: Option<usize>,
    spans: &[Span],
    inside: Option<usize>,
) -> Vec<Vec<Block>> {
    let source = inside.map(|tensor| Region { tensor, spans: Span::whole(&lens(spans)) });
    let target = Region { tensor: 0, spans: spans.into() };
    in_layers(vec![Block { source, target, adds: false }], shape, outside)
}
