//! Contractions of tensors in main memory.

use alloc::{vec, vec::Vec};

use burn_backend::TensorMetadata;

use super::Contracted;
use crate::contract::cpu::{CpuBackend, CpuFloat, CpuView};
use crate::contract::{Form, Values, only};
use crate::cpu::contraction::{Operand, contract};
use crate::cpu::fill::buffer;
use crate::plan::contraction::Strided;
use crate::plan::storage::Storage;

pub(in crate::ops) fn run<B: CpuBackend, F: CpuFloat>(
    op: &impl Contracted,
    inputs: &[Values<B>],
) -> Vec<Values<B>> {
    let form = only(op.outputs(&inputs.iter().map(Form::of).collect::<Vec<_>>()));
    let views: Vec<_> = inputs.iter().map(with_one_layout::<B, F>).collect();
    let layouts: Vec<_> = (inputs.iter().zip(&views))
        .map(|(input, views)| {
            Strided::of_floats(input.format(), &input.shape(), &views.first().strides)
        })
        .collect();
    let given: Vec<_> =
        views.iter().map(|views| Operand::new(views.as_ref().map(|view| &view.data[..]))).collect();

    let shape = form.storage_shape();
    let mut output = Storage::from_fn(form.format, || buffer::<F>(shape.num_elements()));
    for contraction in op.contractions(&layouts, &Strided::packed(form.format, &form.shape)) {
        let operands = contraction.ordered([given[0], given[1]]);
        let output = output.as_mut().map(Vec::as_mut_slice);
        contract(&contraction, operands, given.get(2).copied(), output, op.allows_tf32());
    }
    let device = B::float_device(inputs[0].first());
    vec![output.map(|buffer| B::from_vec(buffer, shape.clone(), &device))]
}

/// Views of the buffers that share one set of strides. Copies only if split parts have different strides, or
/// if interleaved pairs are not adjacent or have an odd stride.
fn with_one_layout<B: CpuBackend, F: CpuFloat>(values: &Values<B>) -> Storage<CpuView<'_, F>> {
    let (views, shape) = (values.as_ref().map(B::view::<F>), values.first().shape());
    let axes = || (0..shape.rank()).rev().filter(|&axis| shape[axis] > 1);
    let is_fit = match &views {
        Storage::Real(_) => true,
        Storage::Split { re, im } => axes().all(|axis| re.strides[axis] == im.strides[axis]),
        Storage::Interleaved(pairs) => {
            let mut strides = axes().map(|axis| pairs.strides[axis]);
            strides.next() == Some(1) && strides.all(|stride| stride.is_multiple_of(2))
        }
    };
    if is_fit { views } else { views.map(|view| view.into_packed(&shape)) }
}
