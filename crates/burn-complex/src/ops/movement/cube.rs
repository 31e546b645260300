//! Movements of CubeCL tensors.

use alloc::vec::Vec;

use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;

use super::blocks::Copies;
use super::{Movement, Span};
use crate::contract::cube::{CubeValues, allocate, with_one_layout};
use crate::contract::{Form, Op};
use crate::kernel::copy;
use crate::plan::storage::Storage;

/// # Safety
/// `op` must accept the inputs.
pub(super) unsafe fn launch<R: CubeRuntime>(
    op: &Movement,
    inputs: &[CubeValues<R>],
) -> Option<Vec<CubeValues<R>>> {
    let first = inputs[0].first();
    if matches!(op, Movement::Slice(spans) if is_view(first, spans)) {
        return None;
    }
    let inputs: Vec<_> = inputs.iter().cloned().map(with_one_layout).collect();
    let forms: Vec<_> = inputs.iter().map(Form::of).collect();
    let strides: Vec<_> = inputs.iter().map(|input| &input.first().meta.strides()[..]).collect();
    let Copies { outputs, transfers } = op.copies(&forms, &strides)?;
    let outputs: Vec<_> = (outputs.iter())
        .map(|form| {
            Storage::from_fn(form.format, || allocate(op.name(), first, form.storage_shape()))
        })
        .collect();
    let [sources, targets]: [Vec<_>; 2] = [&inputs, &outputs].map(|tensors| {
        tensors.iter().map(|z| z.as_ref().map(|part| part.handle.clone()).into_vec()).collect()
    });
    for transfers in &transfers {
        // SAFETY: the op accepts the inputs, so every box lies inside its input or output.
        unsafe { copy::launch(&first.client, first.dtype.into(), transfers, [&sources, &targets]) };
    }
    Some(outputs)
}

/// Whether Burn's slice is a view: it is if it only trims a multiple of the alignment from each end.
fn is_view<R: CubeRuntime>(tensor: &CubeTensor<R>, spans: &[Span]) -> bool {
    let axes = || spans.iter().zip(tensor.meta.shape().iter().zip(tensor.meta.strides().iter()));
    let before: usize = axes().map(|(span, (_, stride))| span.start * stride).sum();
    let after: usize = axes().map(|(span, (len, stride))| (len - span.end()) * stride).sum();
    let block = tensor.client.properties().memory.alignment as usize;
    spans.iter().all(|span| span.step == 1 && !span.is_reversed)
        && [before, after].iter().all(|floats| (floats * tensor.dtype.size()).is_multiple_of(block))
}
