//! A fused op over CubeCL tensors.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::cmp::Reverse;

use burn_cubecl::CubeRuntime;
use burn_cubecl::ops::permute;
use burn_cubecl::tensor::CubeTensor;

use super::{Port, Recorded};
use crate::contract::cube::{
    CubeValues, allocate, has_one_layout, has_shared_memory, packed, with_one_layout,
};
use crate::kernel::{self, fused::Launch};
use crate::plan::copy::Transfer;
use crate::plan::fused::{Layout, Walk};
use crate::plan::storage::{Format, Storage};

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

/// The axes from outermost to innermost in memory, if a formula's large operands are all transposed alike. Complex
/// results then keep that order, as in PyTorch, which saves a copy. Real ones go to Burn, so they never do.
fn shared_order<R: CubeRuntime>(fused: &Recorded, inputs: &[CubeValues<R>]) -> Option<Vec<usize>> {
    let is_plain = |port: &Port| port.form.shape == fused.shape && port.dims == fused.shape;
    let is_full = |(_, port): &(_, &Port)| port.dims == fused.shape;
    let full = inputs.iter().zip(&fused.operands).filter(is_full);
    let first = full.clone().next().filter(|(input, _)| is_large_and_transposed(input.first()))?.0;
    let order_of = |tensor: &CubeTensor<R>| {
        let mut order: Vec<_> = (0..fused.shape.rank()).collect();
        order.sort_by_key(|&axis| Reverse(tensor.meta.strides()[axis]));
        order
    };
    let agrees = |(input, port): (&CubeValues<R>, _)| {
        is_plain(port)
            && has_one_layout(input)
            && order_of(input.first()) == order_of(first.first())
    };
    let is_fit = fused.program.last_stage() == 0
        && fused.outputs.iter().all(|port| is_plain(port) && port.form.format != Format::Real)
        && full.clone().all(agrees);
    is_fit.then(|| order_of(first.first()))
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

    let order = shared_order(fused, inputs);
    let inputs: Vec<_> = (inputs.iter())
        .map(|input| match input {
            Storage::Split { re, im } if re.meta.strides() != im.meta.strides() => {
                Cow::Owned(with_one_layout(input.clone()))
            }
            _ if !sums && order.is_none() && is_large_and_transposed(input.first()) => {
                Cow::Owned(input.clone().map(packed))
            }
            _ => Cow::Borrowed(input),
        })
        .collect();
    let outputs: Vec<_> = (ports.iter())
        .map(|Port { form, .. }| {
            Storage::from_fn(form.format, || match &order {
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

    let in_order = |axes: &[usize]| match &order {
        Some(order) => order.iter().map(|&axis| axes[axis]).collect(),
        None => axes.to_vec(),
    };
    let layouts = tensors.zip(operands.iter().chain(ports)).map(|(tensor, port)| {
        let layout = port.layout(tensor.first().meta.strides());
        if order.is_some() {
            Layout { strides: in_order(&layout.strides), ..layout }
        } else {
            layout
        }
    });
    let starts = buffers.iter().map(|parts| {
        let bytes =
            parts.iter().filter_map(|part| part.offset_start).fold(0, |bits, start| bits | start);
        bytes as usize / first.dtype.size()
    });
    let [shape, reduced]: [Vec<_>; 2] = [shape, reduced].map(|lens| in_order(lens));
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
