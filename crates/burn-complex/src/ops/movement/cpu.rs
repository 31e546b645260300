//! Movements of tensors in main memory.

use alloc::vec::Vec;

use super::Movement;
use super::blocks::Copies;
use crate::contract::cpu::{CpuBackend, CpuFloat};
use crate::contract::{Form, Values};
use crate::cpu::copy::copy;
use crate::cpu::fill::buffer;
use crate::plan::storage::Storage;

pub(super) fn run<B: CpuBackend, F: CpuFloat>(
    op: &Movement,
    inputs: &[Values<B>],
) -> Option<Vec<Values<B>>> {
    // Burn's own slice returns a view here, with no copy.
    if matches!(op, Movement::Slice(spans) if spans.iter().all(|span| span.step == 1 && !span.is_reversed))
    {
        return None;
    }
    let forms: Vec<_> = inputs.iter().map(Form::of).collect();
    let device = B::float_device(inputs[0].first());
    // The parts may have different strides, so each has its own plan.
    let moved = |part: usize| {
        let views: Vec<_> =
            inputs.iter().map(|z| B::view::<F>(z.as_ref().into_vec()[part])).collect();
        let strides: Vec<_> = views.iter().map(|view| &view.strides[..]).collect();
        let Copies { outputs, transfers } = op.copies(&forms, &strides)?;
        let shapes: Vec<_> = outputs.iter().map(Form::storage_shape).collect();
        let mut targets: Vec<Vec<F>> =
            shapes.iter().map(|shape| buffer(shape.num_elements())).collect();
        for transfer in transfers.into_iter().flatten() {
            copy(
                &views[transfer.source.unwrap_or(0)].data,
                &mut targets[transfer.target],
                transfer,
            );
        }
        let tensors = targets.into_iter().zip(shapes);
        Some(tensors.map(|(floats, shape)| B::from_vec(floats, shape, &device)).collect::<Vec<_>>())
    };
    let format = forms[0].format;
    let mut parts: Vec<_> =
        (0..format.parts()).map(|part| Some(moved(part)?.into_iter())).collect::<Option<_>>()?;
    let count = parts[0].len();
    Some(
        (0..count)
            .map(|_| Storage::from_tensors(format, parts.iter_mut().filter_map(Iterator::next)))
            .collect(),
    )
}
