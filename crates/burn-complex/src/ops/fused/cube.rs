//! A fused op over CubeCL tensors.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;

use super::{Port, Recorded};
use crate::contract::cube::{CubeValues, allocate, has_shared_memory, packed, with_one_layout};
use crate::kernel::{self, fused::Launch};
use crate::plan::copy::Transfer;
use crate::plan::fused::{Layout, Walk};
use crate::plan::storage::Storage;

/// Whether a copy by tiles costs less than the kernel's reading one float of each sector.
fn is_large_and_transposed<R: CubeRuntime>(tensor: &CubeTensor<R>) -> bool {
    const LARGE: usize = 1 << 21;
    const FLOATS_OF_A_LINE: usize = 32;
    let (shape, strides) = (tensor.meta.shape(), tensor.meta.strides());
    shape.num_elements() >= LARGE && !strides.contains(&0) && {
        let copy = Transfer::packing(shape, strides);
        copy.transposes() && copy.loops[..2].iter().all(|each| each.len >= FLOATS_OF_A_LINE)
    }
}

/// Declines if the device cannot bind all the buffers at once, or lacks the shared memory for a sum.
///
/// # Safety
/// As for [`Op::cube`](crate::contract::Op::cube).
pub(super) unsafe fn launch<R: CubeRuntime>(
    fused: &Recorded,
    inputs: &[CubeValues<R>],
) -> Option<Vec<CubeValues<R>>> {
    let Recorded { name, program, scalars, shape, reduced, operands, outputs: ports, .. } = fused;
    let first = inputs[0].first();
    let (client, dtype, sums) = (&first.client, first.dtype.into(), program.last_stage() > 0);
    let hardware = &client.properties().hardware;
    let limits = kernel::limits(client, kernel::precision::working_type(dtype));
    let bindings: usize = operands.iter().chain(ports).map(|port| port.form.format.parts()).sum();
    if bindings + usize::from(sums) > limits.buffers || sums && !has_shared_memory(hardware) {
        return None;
    }

    let inputs: Vec<_> = (inputs.iter())
        .map(|input| match input {
            Storage::Split { re, im } if re.meta.strides() != im.meta.strides() => {
                Cow::Owned(with_one_layout(input.clone()))
            }
            _ if !sums && is_large_and_transposed(input.first()) => {
                Cow::Owned(input.clone().map(packed))
            }
            _ => Cow::Borrowed(input),
        })
        .collect();
    let outputs: Vec<_> = (ports.iter())
        .map(|Port { form, .. }| {
            Storage::from_fn(form.format, || allocate(name, first, form.storage_shape()))
        })
        .collect();
    let tensors = inputs.iter().map(|input| &**input).chain(&outputs);
    let buffers: Vec<_> =
        tensors.map(|tensor| tensor.as_ref().map(|part| &part.handle).into_vec()).collect();

    let layouts = (inputs
        .iter()
        .zip(operands)
        .map(|(input, port)| port.layout(input.first().meta.strides())))
    .chain(
        ports.iter().map(|port| Layout::packed(port.form.format.parts(), port.width(), &port.dims)),
    );
    let starts = buffers.iter().map(|parts| {
        let bytes =
            parts.iter().filter_map(|part| part.offset_start).fold(0, |bits, start| bits | start);
        bytes as usize / first.dtype.size()
    });
    let walk =
        Walk::new(program, [shape, reduced], &layouts.zip(starts).collect::<Vec<_>>(), &limits);
    // SAFETY: the inputs have the forms of their ports, which were checked against the program.
    unsafe {
        kernel::fused::launch(
            client,
            &limits,
            Launch { name, program, scalars, walk, buffers, dtype },
        )
    };
    Some(outputs)
}
