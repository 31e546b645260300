//! Movements of CubeCL tensors.

use alloc::vec::Vec;

use burn_backend::{Shape, TensorMetadata};
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::zspace::metadata::Metadata;

use super::blocks::Copies;
use super::{Movement, Span, lens};
use crate::contract::cube::{
    CubeValues, allocate, has_one_layout, is_in_row_order, limits, with_one_layout,
};
use crate::contract::{Form, Op};
use crate::kernel::copy;
use crate::plan::axes::{has_even_gaps, merged_axes};
use crate::plan::fused::Layout;
use crate::plan::storage::Storage;
use crate::plan::tile::VECTOR_BYTES;

/// # Safety
/// `op` must accept the inputs.
pub(super) unsafe fn launch<R: CubeRuntime>(
    op: &Movement,
    inputs: &[CubeValues<R>],
) -> Option<Vec<CubeValues<R>>> {
    let first = inputs[0].first();
    if let Movement::View(spans) = op {
        let views = inputs[0].as_ref().into_vec().into_iter().map(|part| viewed(part, spans));
        if let Some(views) = views.collect::<Option<Vec<_>>>() {
            return Some(vec![Storage::from_tensors(inputs[0].format(), views)]);
        }
    }
    // Whether Burn's own op makes no copy.
    let is_view = match op {
        Movement::Slice(spans) | Movement::View(spans) => {
            trims(first, spans).is_some_and(|trims| {
                let block = first.client.properties().memory.alignment;
                trims.iter().all(|bytes| bytes.is_multiple_of(block))
            })
        }
        Movement::Reshape(_, shape) => {
            let shape = inputs[0].format().storage_shape(shape.clone());
            inputs[0].as_ref().into_vec().into_iter().all(|part| can_be_viewed(part, &shape))
        }
        _ => false,
    };
    if is_view {
        return None;
    }
    let in_place = op.overwrites(&inputs[0].shape())
        && has_one_layout(&inputs[0])
        && inputs[0]
            .as_ref()
            .into_vec()
            .into_iter()
            .all(|part| part.can_mut() && is_in_row_order(part));
    let inputs: Vec<_> = inputs.iter().cloned().map(with_one_layout).collect();
    let forms: Vec<_> = inputs.iter().map(Form::of).collect();
    let strides: Vec<_> = inputs.iter().map(|input| &input.first().meta.strides()[..]).collect();
    let Copies { outputs, transfers } = op.copies(&forms, &strides, in_place)?;
    let outputs: Vec<_> = (outputs.iter().enumerate())
        .map(|(at, form)| match in_place && at == 0 {
            true => inputs[0].clone(),
            false => {
                Storage::from_fn(form.format, || allocate(op.name(), first, form.storage_shape()))
            }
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

fn sliced_shape<R: CubeRuntime>(tensor: &CubeTensor<R>, spans: &[Span]) -> Shape {
    lens(spans).iter().chain(&tensor.meta.shape()[spans.len()..]).copied().collect()
}

/// The bytes that a slice takes off each end of the buffer, if it can keep the strides.
fn trims<R: CubeRuntime>(tensor: &CubeTensor<R>, spans: &[Span]) -> Option<[u64; 2]> {
    let axes = || spans.iter().zip(tensor.meta.shape().iter().zip(tensor.meta.strides().iter()));
    let before: usize = axes().map(|(span, (_, stride))| span.start * stride).sum();
    let after: usize = axes().map(|(span, (len, stride))| (len - span.end()) * stride).sum();
    let is_plain = spans.iter().all(|span| span.step == 1 && !span.is_reversed);
    (is_plain && has_even_gaps(&sliced_shape(tensor, spans), tensor.meta.strides()))
        .then(|| [before, after].map(|floats| (floats * tensor.dtype.size()) as u64))
}

/// A slice as a view, which outside a shader need only start at a whole vector. A small slice is better copied,
/// since a view would keep its source from being freed or changed in place.
fn viewed<R: CubeRuntime>(tensor: &CubeTensor<R>, spans: &[Span]) -> Option<CubeTensor<R>> {
    const LEAST_SHARE: usize = 8;
    let ([before, after], shape) = (trims(tensor, spans)?, sliced_shape(tensor, spans));
    let is_fit = before.is_multiple_of(VECTOR_BYTES as u64)
        && LEAST_SHARE * shape.num_elements() >= tensor.meta.num_elements()
        && !limits(&tensor.client, tensor.dtype.into()).is_shader;
    is_fit.then(|| {
        let mut view = tensor.clone();
        *view.meta = Metadata::new(shape, tensor.meta.strides().clone());
        view.handle = view.handle.offset_start(before).offset_end(after);
        view
    })
}

/// Whether the tensor lies in row-major order, with no gaps inside an axis of `shape`.
fn can_be_viewed<R: CubeRuntime>(tensor: &CubeTensor<R>, shape: &[usize]) -> bool {
    let axes = merged_axes(tensor.meta.shape(), [&tensor.meta.strides()[..]]);
    let (lens, strides): (Vec<_>, Vec<_>) =
        axes.iter().rev().map(|axis| (axis.len, axis.strides[0])).unzip();
    strides.last() == Some(&1)
        && strides.is_sorted_by(|outer, inner| outer > inner)
        && Layout::of(1, &lens, &strides, shape).is_some()
}
