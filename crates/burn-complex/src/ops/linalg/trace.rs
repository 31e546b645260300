//! The trace. It is an op so that Fusion queues its few small steps as one.

use alloc::{vec, vec::Vec};

use burn_backend::Backend;

use super::{Matrix, is_one_batch, resized, size};
use crate::contract::prelude::*;
use crate::ops::movement::{Movement, Span, reshape};
use crate::ops::sum::view;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Trace;

impl Op for Trace {
    fn name(&self) -> &'static str {
        "trace"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        is_one_batch(inputs, |_| true)
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        vec![resized(&inputs[0], inputs[0].format, [1, 1])]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        vec![Matrix::<B>::new(only(inputs)).diagonal().summed([1, 1]).into_values()]
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let form = &saved.forms[0];
        let [rows, columns] = size(form);
        let [line, flat] = [rows.min(columns), rows * columns]
            .map(|len| resized(form, form.format, [1, len]).shape);
        let mut spans = Span::whole(&line);
        spans[line.rank() - 1].step = columns + 1;
        let grad = Movement::Embed(spans, flat).of::<B>(view::<B>(only(grads), line));
        vec![Some(reshape::<B>(grad, form.shape.clone()))]
    }
}
