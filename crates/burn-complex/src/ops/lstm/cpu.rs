//! The recurrence on tensors in main memory.

use alloc::{vec, vec::Vec};

use burn_backend::TensorMetadata;

use super::Recurrence;
use crate::contract::cpu::{CpuBackend, CpuFloat};
use crate::contract::{Op, Values, exactly};
use crate::cpu::lstm::{backward, forward};
use crate::plan::lstm::Direction;
use crate::plan::storage::Storage;

pub(super) fn run<B: CpuBackend, F: CpuFloat>(
    op: &Recurrence,
    inputs: &[Values<B>],
) -> Vec<Values<B>> {
    let views: Vec<_> = (inputs.iter().map(Storage::first))
        .map(|floats| B::view::<F>(floats).into_packed(&floats.shape()))
        .collect();
    let floats = views.iter().map(|view| &view.data[..]).collect();
    let forms: [_; 3] = exactly(op.outputs(&[]));
    let mut outputs =
        forms.each_ref().map(|form| vec![F::zero(); form.storage_shape().num_elements()]);
    let targets = outputs.each_mut().map(Vec::as_mut_slice);
    match op.direction {
        Direction::Forward => forward(op.sizes, exactly(floats), targets),
        Direction::Backward => backward(op.sizes, exactly(floats), targets),
    }
    let device = B::float_device(inputs[0].first());
    let output = forms.into_iter().zip(outputs).map(|(form, floats)| {
        Storage::from_tensors(form.format, [B::from_vec(floats, form.storage_shape(), &device)])
    });
    output.collect()
}
