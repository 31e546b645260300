//! The recurrence on CubeCL tensors.

use alloc::vec::Vec;

use burn_cubecl::CubeRuntime;
use burn_cubecl::kernel::into_contiguous;

use super::Recurrence;
use crate::contract::Op;
use crate::contract::cube::{CubeValues, allocate, has_shared_memory};
use crate::kernel;
use crate::plan::lstm::{Sharing, steps_per_launch};
use crate::plan::storage::Storage;

/// Declines if the device cannot bind all the buffers at once, or the layer is too wide for one cube.
///
/// # Safety
/// `op` must accept the inputs.
pub(super) unsafe fn launch<R: CubeRuntime>(
    op: &Recurrence,
    inputs: &[CubeValues<R>],
) -> Option<Vec<CubeValues<R>>> {
    let (first, forms) = (inputs[0].first(), op.outputs(&[]));
    let (client, dtype) = (&first.client, first.dtype.into());
    let (hardware, limits) = (&client.properties().hardware, kernel::limits(client, dtype));
    if !has_shared_memory(hardware) || inputs.len() + forms.len() > limits.buffers {
        return None;
    }
    let sharing = Sharing::new(op.direction, &op.sizes, &limits)?;

    let outputs: Vec<_> = (forms.iter())
        .map(|form| Storage::from_fn(form.format, || allocate("lstm", first, form.storage_shape())))
        .collect();
    let buffers = (inputs.iter().chain(&outputs))
        .map(|values| into_contiguous(values.first().clone()).handle)
        .collect();
    let walk = (op.direction, op.sizes, sharing);
    // SAFETY: the inputs have the shapes of these sizes, as do the outputs, and all are packed.
    unsafe { kernel::lstm::launch(client, dtype, walk, steps_per_launch(&limits), buffers) };
    Some(outputs)
}
