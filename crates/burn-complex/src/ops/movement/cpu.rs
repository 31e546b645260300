//! Movements of tensors in main memory.

use alloc::vec::Vec;

use burn_backend::TensorMetadata;
use burn_backend::tensor::FloatTensor;

use super::blocks::Copies;
use super::{Movement, Span};
use crate::contract::cpu::{CpuBackend, CpuFloat, CpuView};
use crate::contract::{Form, Op, Values, only};
use crate::cpu::copy::{alternating, copy, interleaved};
use crate::cpu::fill::buffer;
use crate::plan::storage::Storage;

pub(super) fn run<B: CpuBackend, F: CpuFloat>(
    op: &Movement,
    inputs: &mut [Values<B>],
) -> Option<Vec<Values<B>>> {
    // Burn's own op returns a view here, with no copy.
    let is_view = match op {
        Movement::Slice(spans) | Movement::View(spans) => {
            spans.iter().all(|span| span.step == 1 && !span.is_reversed)
        }
        Movement::Reshape(..) => (inputs[0].as_ref().into_vec().into_iter())
            .all(|part| B::view::<F>(part).is_packed(&part.shape())),
        _ => false,
    };
    if is_view {
        return None;
    }
    let forms: Vec<_> = inputs.iter().map(Form::of).collect();
    let in_place = op.overwrites(&forms[0].shape)
        && inputs[0].as_mut().into_vec().into_iter().all(|part| B::floats_mut::<F>(part).is_some());
    // The parts may have different strides, so each has its own plan.
    let format = forms[0].format;
    let moved = (0..format.parts()).map(|part| {
        let own = inputs.iter_mut().map(|input| input.as_mut().into_vec().swap_remove(part));
        Some(move_part::<B, F>(op, own.collect(), &forms, in_place)?.into_iter())
    });
    let mut parts: Vec<_> = moved.collect::<Option<_>>()?;
    let count = parts[0].len();
    Some(
        (0..count)
            .map(|_| Storage::from_tensors(format, parts.iter_mut().filter_map(Iterator::next)))
            .collect(),
    )
}

fn move_part<B: CpuBackend, F: CpuFloat>(
    op: &Movement,
    mut inputs: Vec<&mut FloatTensor<B>>,
    forms: &[Form],
    in_place: bool,
) -> Option<Vec<FloatTensor<B>>> {
    let device = B::float_device(inputs[0]);
    let mut changed = in_place.then(|| inputs.remove(0));
    let stand_in = in_place.then(|| CpuView::packed(Vec::new(), &forms[0].storage_shape()));
    let views: Vec<_> =
        stand_in.into_iter().chain(inputs.iter().map(|part| B::view::<F>(part))).collect();
    if let Some(floats) =
        with_short_rows(op, &views, forms).or_else(|| with_gaps(op, &views, forms))
    {
        let shape = only(op.outputs(forms)).storage_shape();
        return Some(vec![B::from_vec(floats, shape, &device)]);
    }
    let strides: Vec<_> = views.iter().map(|view| &view.strides[..]).collect();
    let Copies { outputs, transfers } = op.copies(forms, &strides, in_place)?;

    let shapes = outputs.iter().skip(in_place.into()).map(Form::storage_shape);
    let mut fresh: Vec<Vec<F>> = shapes.clone().map(|shape| buffer(shape.num_elements())).collect();
    let mut own = changed.as_mut().and_then(|part| B::floats_mut::<F>(part));
    for transfer in transfers.into_iter().flatten() {
        let source = &views[transfer.source.unwrap_or(0)].data;
        match (&mut own, transfer.target) {
            (Some(own), 0) => copy(source, own, transfer),
            // Only the first input is copied to another output.
            (Some(own), target) => copy(own, &mut fresh[target - 1], transfer),
            (None, target) => copy(source, &mut fresh[target], transfer),
        }
    }
    let fresh =
        fresh.into_iter().zip(shapes).map(|(floats, shape)| B::from_vec(floats, shape, &device));
    Some(changed.map(|part| part.clone()).into_iter().chain(fresh).collect())
}

/// The floats of a `cat` of packed tensors that each give only a few adjacent ones, as a `stack` on the last axis does.
fn with_short_rows<F: CpuFloat>(
    op: &Movement,
    views: &[CpuView<'_, F>],
    forms: &[Form],
) -> Option<Vec<F>> {
    const LONGEST: usize = 4;
    let &Movement::Cat { dim, .. } = op else { return None };
    let pieces = views.iter().zip(forms).map(|(view, form)| {
        let shape = form.storage_shape();
        let len = shape[dim..].iter().product();
        (len <= LONGEST && view.is_packed(&shape)).then(|| (&view.data[..], len))
    });
    Some(interleaved(&pieces.collect::<Option<Vec<_>>>()?, forms[0].shape[..dim].iter().product()))
}

/// The floats of the gradient of a slice that takes every other position of each row.
fn with_gaps<F: CpuFloat>(
    op: &Movement,
    views: &[CpuView<'_, F>],
    forms: &[Form],
) -> Option<Vec<F>> {
    let Movement::Embed(spans, shape) = op else { return None };
    let ((&span, outer), (&width, rows)) = (spans.split_last()?, shape.split_last()?);
    let suits = span.step == 2
        && !span.is_reversed
        && outer == Span::whole(rows)
        && forms[0].format.floats_per_value() == 1
        && views[0].is_packed(&forms[0].shape);
    suits.then(|| alternating(&views[0].data[..forms[0].shape.num_elements()], span, width))
}
