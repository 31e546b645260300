//! A fused op over CubeCL tensors.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use burn_cubecl::CubeRuntime;
use burn_cubecl::ops::permute;

use super::order::{Order, transposed_plane};
use super::{Port, Recorded};
use crate::contract::cube::{CubeValues, allocate, has_shared_memory, packed, with_one_layout};
use crate::kernel::{self, fused::Launch};
use crate::plan::fused::Walk;
use crate::plan::storage::Storage;

/// A transposed tensor of fewer floats takes less time than one more launch.
const LARGE: usize = 1 << 21;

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

    let strides = |at: usize| inputs[at].as_ref().map(|part| &part.meta.strides()[..]);
    let order = Order::shared(fused, strides, LARGE);
    let needs_tiles = |input: &CubeValues<R>| {
        let meta = &input.first().meta;
        !sums
            && order.0.is_none()
            && transposed_plane(meta.shape(), meta.strides(), LARGE).is_some()
    };
    let inputs: Vec<_> = (inputs.iter())
        .map(|input| match input {
            Storage::Split { re, im } if re.meta.strides() != im.meta.strides() => {
                Cow::Owned(with_one_layout(input.clone()))
            }
            _ if needs_tiles(input) => Cow::Owned(input.clone().map(packed)),
            _ => Cow::Borrowed(input),
        })
        .collect();
    let outputs: Vec<_> = (ports.iter())
        .map(|Port { form, .. }| {
            Storage::from_fn(form.format, || match &order.0 {
                Some(order) => {
                    let (shape, places) = form.in_order(order);
                    permute(allocate(name, first, shape), &places)
                }
                None => allocate(name, first, form.storage_shape()),
            })
        })
        .collect();
    let tensors = inputs.iter().map(|input| &**input).chain(&outputs);
    let buffers: Vec<_> =
        tensors.clone().map(|tensor| tensor.as_ref().map(|part| &part.handle).into_vec()).collect();

    let layouts = (tensors.zip(operands.iter().chain(ports)))
        .map(|(tensor, port)| order.layout(port, tensor.first().meta.strides()));
    let starts = buffers.iter().map(|parts| {
        let bytes =
            parts.iter().filter_map(|part| part.offset_start).fold(0, |bits, start| bits | start);
        bytes as usize / first.dtype.size()
    });
    let [shape, reduced]: [Vec<_>; 2] = [shape, reduced].map(|lens| order.of_axes(lens));
    let walk =
        Walk::new(program, [&shape, &reduced], &layouts.zip(starts).collect::<Vec<_>>(), &limits);
    // SAFETY: the inputs have the forms of their ports, which were checked against the program.
    unsafe {
        kernel::fused::launch(
            client,
            &limits,
            Launch {
                name,
                program,
                scalars,
                walk,
                starts_at_end: fused.starts_at_end,
                buffers,
                dtype,
            },
        )
    };
    Some(outputs)
}
