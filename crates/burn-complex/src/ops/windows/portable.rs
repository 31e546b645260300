//! Windows by Burn's own pooling, and by slices.

use alloc::{vec, vec::Vec};

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, Shape, TensorMetadata, get_device_settings};

use super::Windows;
use crate::contract::dtype::in_at_least_f32;
use crate::contract::floats::{reshape, window_of, zeros};
use crate::contract::{Form, Op, Values};
use crate::ops::movement::{Movement, Span};
use crate::plan::storage::Storage;
use crate::plan::windows::{Pooled, Slide};

impl Windows {
    pub(super) fn in_float_ops<B: Backend>(&self, mut inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let format = inputs[0].format();
        inputs[0] = inputs[0].clone().into_unpaired::<B>(false);
        let mut outputs = match self.is_unfold() {
            true => {
                let Slide { size, stride, .. } = self.sliding.slides[0];
                vec![inputs.remove(0).map(|part| B::float_unfold(part, self.axis, size, stride))]
            }
            false => in_at_least_f32::<B>(inputs, |inputs| self.of_parts::<B>(inputs)),
        };
        outputs[0] = outputs[0].clone().into_format::<B>(format);
        outputs
    }

    fn of_parts<B: Backend>(&self, mut inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let [rows, columns] = self.sliding.slides;
        let (size, stride) = ([rows.size, columns.size], [rows.stride, columns.stride]);
        let padding = [rows.padding, columns.padding];
        let shape = self.outputs(&[Form::of(&inputs[0])]).remove(0).shape;
        let (values, other) = (inputs.remove(0), inputs.pop().map(Storage::into_first));
        let (device, dtype) = (B::float_device(values.first()), values.dtype());
        let (ints, blank) = (get_device_settings::<B>(&device).int_dtype, || {
            zeros::<B>(shape.clone(), &device, dtype)
        });
        let by_image = |own: &Shape| Shape::from([own[0] * own[1], own[2] * own[3]]);
        let flat = |part: FloatTensor<B>| reshape::<B>(part.clone(), by_image(&part.shape()));

        match (self.sliding.pooled, self.sliding.is_adjoint, other) {
            (Pooled::Greatest, false, Some(ranks)) => {
                let places =
                    B::max_pool2d_with_indices(ranks, size, stride, padding, [1, 1], false).indices;
                let rows = B::int_reshape(places.clone(), by_image(&shape));
                let chosen = |part| {
                    reshape::<B>(B::float_gather(1, flat(part), rows.clone()), shape.clone())
                };
                vec![values.map(chosen), Storage::Real(B::int_into_float(places, dtype.into()))]
            }
            (Pooled::Greatest, _, Some(places)) => {
                let places = B::float_into_int(flat(places), ints);
                let added =
                    |part| B::float_scatter_add(1, flat(blank()), places.clone(), flat(part));
                vec![values.map(|part| reshape::<B>(added(part), shape.clone()))]
            }
            (Pooled::All, ..) => vec![self.overlapped::<B>(values, shape.clone())],
            (_, false, _) => {
                vec![values.map(|part| B::avg_pool2d(part, size, stride, padding, true, false))]
            }
            (_, true, _) => {
                vec![values.map(|part| {
                    B::avg_pool2d_backward(blank(), part, size, stride, padding, true, false)
                })]
            }
        }
    }

    /// Adds each column of the windows at its own offset.
    fn overlapped<B: Backend>(&self, windows: Values<B>, shape: Shape) -> Values<B> {
        let (slide, last) = (self.sliding.slides[0], shape.rank() - 1);
        let placed = (0..slide.size).map(|tap| {
            let mut spans = Span::whole(&shape);
            spans[self.axis] = Span { step: slide.stride, ..Span::new(tap, slide.count()) };
            Movement::Embed(spans, shape.clone()).of::<B>(window_of::<B>(
                windows.clone(),
                last,
                tap..tap + 1,
            ))
        });
        let add = |sum: Values<B>, term| sum.zip(term).map(|(sum, term)| B::float_add(sum, term));
        placed.reduce(add).expect("a window is not empty")
    }
}
