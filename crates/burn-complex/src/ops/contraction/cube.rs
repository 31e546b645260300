//! Contractions of CubeCL tensors.

use alloc::{vec, vec::Vec};

use burn_backend::TensorMetadata;
use burn_cubecl::CubeRuntime;

use super::Contracted;
use crate::contract::cube::{CubeValues, allocate, with_one_layout};
use crate::contract::{Form, only};
use crate::kernel::contraction::{Buffers, Gpu};
use crate::plan::contraction::{Contraction, Strided};
use crate::plan::method::Method;
use crate::plan::storage::Storage;
use crate::plan::tile::VECTOR_BYTES;

pub(in crate::ops) fn run<R: CubeRuntime>(
    op: &impl Contracted,
    inputs: &[CubeValues<R>],
) -> Option<Vec<CubeValues<R>>> {
    let first = inputs[0].first();
    let limits = Gpu { client: &first.client, dtype: first.dtype.into() }.limits(op.allows_tf32());
    run_with(op, inputs, |contraction| Method::new(contraction, &limits))
}

/// Declines if the device cannot bind all the buffers at once, or load vectors from them.
pub(super) fn run_with<R: CubeRuntime>(
    op: &impl Contracted,
    inputs: &[CubeValues<R>],
    method: impl Fn(&Contraction) -> Method,
) -> Option<Vec<CubeValues<R>>> {
    let form = only(op.outputs(&inputs.iter().map(Form::of).collect::<Vec<_>>()));
    let inputs: Vec<_> = inputs.iter().cloned().map(with_one_layout).collect();
    let handles =
        |values: &CubeValues<R>| values.as_ref().map(|part| part.handle.clone()).into_vec();
    let buffers: Vec<_> = inputs.iter().map(handles).collect();
    let first = inputs[0].first();
    let bindings = buffers.iter().flatten().count() + 2 / form.format.floats_per_value();
    let mut offsets = buffers.iter().flatten().filter_map(|buffer| buffer.offset_start);
    if bindings > first.client.properties().hardware.max_bindings as usize
        || offsets.any(|offset| !offset.is_multiple_of(VECTOR_BYTES as u64))
    {
        return None;
    }

    let layouts: Vec<_> = (inputs.iter())
        .map(|input| {
            Strided::of_floats(input.format(), &input.shape(), input.first().meta.strides())
        })
        .collect();
    let output = Storage::from_fn(form.format, || allocate(op.name(), first, form.storage_shape()));
    let (gpu, written) =
        (Gpu { client: &first.client, dtype: first.dtype.into() }, handles(&output));
    let [lhs, rhs, bias] = [0, 1, 2].map(|input| buffers.get(input).map_or(&[][..], Vec::as_slice));
    for contraction in op.contractions(&layouts, &Strided::packed(form.format, &form.shape)) {
        let [lhs, rhs] = contraction.ordered([lhs, rhs]);
        let buffers = Buffers { lhs, rhs, bias, output: &written };
        gpu.contract(&contraction, method(&contraction), buffers);
    }
    Some(vec![output])
}
