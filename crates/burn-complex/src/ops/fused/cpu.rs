//! A fused op over tensors in main memory.

use alloc::vec::Vec;

use super::order::{Order, transposed_plane};
use super::{Port, Recorded};
use crate::contract::Values;
use crate::contract::cpu::{CpuBackend, CpuFloat, CpuView};
use crate::cpu::copy::packed;

/// A smaller result is better left in row-major order, since Burn's own ops may get it.
const LARGE: usize = 1 << 15;
/// A transposed matrix of more floats is first copied by tiles, since it would not stay in the L2 cache.
const CACHED: usize = 1 << 17;

pub(super) fn run<B: CpuBackend, F: CpuFloat>(
    fused: &Recorded,
    inputs: &[Values<B>],
) -> Vec<Values<B>> {
    let Recorded { program, scalars, shape, reduced, operands, outputs, .. } = fused;
    let views: Vec<_> = inputs.iter().map(|input| input.as_ref().map(B::view::<F>)).collect();
    let order = Order::shared(fused, |at| views[at].as_ref().map(|view| &view.strides[..]), LARGE);
    let device = B::float_device(inputs[0].first());
    // The copies are tensors, whose memory later results reuse.
    let copies: Vec<_> = (views.iter().zip(operands))
        .map(|(parts, port)| {
            parts.as_ref().map(|CpuView { data, strides }| {
                let shape = port.form.storage_shape();
                (order.0.is_none() && transposed_plane(&shape, strides, LARGE) > Some(CACHED))
                    .then(|| B::from_vec(packed(data, &shape, strides), shape, &device))
            })
        })
        .collect();
    let operands = views.into_iter().zip(&copies).zip(operands).map(|((parts, copies), port)| {
        let views =
            parts.zip(copies.as_ref()).map(|(own, copy)| copy.as_ref().map_or(own, B::view));
        views.map(|view| (order.layout(port, &view.strides), view)).into_vec()
    });
    let parts: Vec<_> = outputs.iter().map(|port| port.form.format.parts()).collect();
    let ([shape, reduced], operands): (_, Vec<_>) =
        ([shape, reduced].map(|lens| order.of_axes(lens)), operands.collect());
    let results = crate::cpu::fused::run(program, scalars, [&shape, &reduced], &operands, &parts);

    let tensors = results.into_iter().zip(outputs).map(|(buffers, Port { form, .. })| {
        let parts = buffers.into_iter().map(|part| match &order.0 {
            Some(order) => {
                let (shape, places) = form.in_order(order);
                B::float_permute(B::from_vec(part, shape, &device), &places)
            }
            None => B::from_vec(part, form.storage_shape(), &device),
        });
        Values::<B>::from_tensors(form.format, parts)
    });
    tensors.collect()
}
