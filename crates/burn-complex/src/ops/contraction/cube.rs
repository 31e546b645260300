//! Contractions of CubeCL tensors.

use alloc::borrow::Cow;
use alloc::sync::Arc;
use alloc::{vec, vec::Vec};

use burn_backend::TensorMetadata;
use burn_cubecl::CubeRuntime;

use super::Contracted;
use super::plans::Plan;
use crate::contract::cube::{
    CubeValues, allocate, has_one_layout, has_shared_memory, with_one_layout,
};
use crate::kernel::contraction::{Buffers, Gpu};
use crate::kernel::limits;
use crate::plan::contraction::Strided;
use crate::plan::storage::Storage;

pub(in crate::ops) fn run<R: CubeRuntime>(
    op: &impl Contracted,
    inputs: &[CubeValues<R>],
) -> Option<Vec<CubeValues<R>>> {
    let first = inputs[0].first();
    if !has_shared_memory(&first.client.properties().hardware) {
        return None;
    }
    let limits = Gpu { client: &first.client, dtype: first.dtype.into() }.limits();
    run_with(op, inputs, |layouts| Plan::remembered(op, layouts, limits))
}

/// Declines if the device cannot bind all the buffers at once.
pub(super) fn run_with<R: CubeRuntime>(
    op: &impl Contracted,
    inputs: &[CubeValues<R>],
    plan: impl FnOnce(Vec<Strided>) -> Arc<Plan>,
) -> Option<Vec<CubeValues<R>>> {
    let inputs: Vec<_> = (inputs.iter())
        .map(|input| match has_one_layout(input) {
            true => Cow::Borrowed(input),
            false => Cow::Owned(with_one_layout(input.clone())),
        })
        .collect();
    let layouts = inputs.iter().map(|input| {
        Strided::of_floats(input.format(), &input.shape(), input.first().meta.strides())
    });
    let Plan { output: form, launches } = &*plan(layouts.collect());

    let handles =
        |values: &CubeValues<R>| values.as_ref().map(|part| part.handle.clone()).into_vec();
    let buffers: Vec<_> = inputs.iter().map(|input| handles(input)).collect();
    let first = inputs[0].first();
    let bindings = buffers.iter().flatten().count() + 2 / form.format.floats_per_value();
    if bindings > limits(&first.client, first.dtype.into()).buffers {
        return None;
    }

    let output = Storage::from_fn(form.format, || allocate(op.name(), first, form.storage_shape()));
    let (gpu, written) =
        (Gpu { client: &first.client, dtype: first.dtype.into() }, handles(&output));
    let [lhs, rhs, bias] = [0, 1, 2].map(|input| buffers.get(input).map_or(&[][..], Vec::as_slice));
    for (contraction, method) in launches {
        let [lhs, rhs] = contraction.ordered([lhs, rhs]);
        let buffers = Buffers { lhs, rhs, bias, output: &written };
        gpu.contract(contraction, *method, buffers);
    }
    Some(vec![output])
}
