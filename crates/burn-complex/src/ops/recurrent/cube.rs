//! A recurrent layer on CubeCL tensors.

use alloc::vec::Vec;

use burn_cubecl::CubeRuntime;

use super::Recurrent;
use crate::contract::Op;
use crate::contract::cube::{CubeValues, allocate, has_shared_memory};
use crate::kernel;
use crate::plan::storage::Storage;

/// Declines if the device cannot bind all the buffers at once.
///
/// # Safety
/// `op` must accept the inputs.
pub(super) unsafe fn launch<R: CubeRuntime>(
    op: &Recurrent,
    inputs: &[CubeValues<R>],
) -> Option<Vec<CubeValues<R>>> {
    let (first, forms) = (inputs[0].first(), op.outputs(&[]));
    let (client, dtype) = (&first.client, first.dtype.into());
    let (hardware, limits) = (&client.properties().hardware, kernel::limits(client, dtype));
    let packed =
        |values: &CubeValues<R>| crate::contract::cube::packed(values.first().clone()).handle;
    let sources: Vec<_> = inputs.iter().map(packed).collect();
    if !has_shared_memory(hardware) || inputs.len() + forms.len() > limits.buffers {
        return None;
    }

    let outputs: Vec<_> = forms
        .into_iter()
        .map(|form| Storage::Real(allocate(op.name(), first, form.shape)))
        .collect();
    let targets: Vec<_> = outputs.iter().map(packed).collect();
    // SAFETY: the inputs have the shapes of this walk, as do the outputs, and all are packed.
    unsafe { kernel::recurrent::launch(client, dtype, (&op.walk, &limits), [&sources, &targets]) };
    Some(outputs)
}
