//! Movements of CubeCL tensors.

use alloc::vec::Vec;

use burn_backend::TensorMetadata;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;

use super::Movement;
use super::blocks::Copies;
use super::views::{burn_views, viewed};
use crate::contract::cube::{
    CubeValues, allocate, has_one_layout, is_in_row_order, with_one_layout,
};
use crate::contract::{Form, Op};
use crate::kernel::copy;
use crate::plan::axes::merged_axes;
use crate::plan::fused::Layout;
use crate::plan::storage::Storage;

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
            inputs[0].as_ref().into_vec().into_iter().all(|part| burn_views(part, spans))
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

/// Whether the tensor lies in row-major order, with no gaps inside an axis of `shape`.
fn can_be_viewed<R: CubeRuntime>(tensor: &CubeTensor<R>, shape: &[usize]) -> bool {
    let axes = merged_axes(tensor.meta.shape(), [&tensor.meta.strides()[..]]);
    let (lens, strides): (Vec<_>, Vec<_>) =
        axes.iter().rev().map(|axis| (axis.len, axis.strides[0])).unzip();
    strides.last() == Some(&1)
        && strides.is_sorted_by(|outer, inner| outer > inner)
        && Layout::of(1, &lens, &strides, shape).is_some()
}
