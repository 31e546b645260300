//! Interleaved ops on CubeCL backends, each as one kernel.

mod kernel;
mod traced;

use alloc::vec::Vec;

use burn_backend::{DType, DeviceHandle, DeviceOps, Shape, TensorMetadata};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use burn_cubecl::{BoolElement, CubeBackend, CubeRuntime, FloatElement, IntElement};
use cubecl::{calculate_cube_count_elemwise, prelude::*};

use super::axes::merged_axes;
use crate::backend::{ElementwiseOp, Format, InterleavedOps, Storage};
use crate::dtype::cast;
use crate::ops::elementwise::broadcast_shape;

impl<R: CubeRuntime, F: FloatElement, I: IntElement, BT: BoolElement> InterleavedOps
    for CubeBackend<R, F, I, BT>
{
    fn interleaved_elementwise(
        op: ElementwiseOp,
        operands: Vec<Storage<CubeTensor<R>>>,
    ) -> Storage<CubeTensor<R>> {
        let dtype = operands[0].dtype();
        if dtype.size() >= DType::F32.size() {
            return launch(op, operands);
        }
        let widen = |operand: Storage<_>| operand.map(|tensor| cast::<Self>(tensor, DType::F32));
        launch(op, operands.into_iter().map(widen).collect())
            .map(|tensor| cast::<Self>(tensor, dtype))
    }
}

/// Packs a tensor whose pairs cannot be loaded as aligned vectors.
pub fn with_whole_pairs<R: CubeRuntime>(pairs: CubeTensor<R>) -> CubeTensor<R> {
    let axes = pairs.meta.shape().iter().zip(pairs.meta.strides().iter());
    let mut strides = axes.rev().filter(|(len, _)| **len > 1).map(|(_, stride)| *stride);
    match strides.next() == Some(1) && strides.all(|stride| stride % 2 == 0) {
        true => pairs,
        false => into_contiguous(pairs),
    }
}

/// A packed tensor on the device of `like`. Burn's own allocation pads each row on CUDA.
///
/// # Panics
/// If the device cannot bind a buffer of that size.
pub fn allocate<R: CubeRuntime>(op: &str, like: &CubeTensor<R>, shape: Shape) -> CubeTensor<R> {
    let bytes = shape.iter().fold(like.dtype.size(), |bytes, &len| bytes.saturating_mul(len));
    let limit = like.client.properties().memory.max_page_size;
    assert!(
        bytes as u64 <= limit,
        "{op}: a buffer of shape {shape} takes {bytes} bytes, and this device binds at most \
         {limit}; work on smaller batches"
    );
    let handle = like.client.empty(bytes);
    CubeTensor::new_contiguous(like.client.clone(), like.device.clone(), shape, handle, like.dtype)
}

/// Hands the queued launches to the device if `result` is large, without waiting for them.
pub fn start_if_large<R: CubeRuntime>(result: &CubeTensor<R>) {
    if result.meta.num_elements() >= super::LARGE_RESULT {
        DeviceHandle::<R::Server>::new(result.device.id()).flush_queue();
    }
}

/// Binds a tensor's whole buffer, whatever its strides.
fn bind<R: CubeRuntime>(tensor: &CubeTensor<R>) -> ArrayArg<R> {
    let len = tensor.handle.size_in_used() as usize / tensor.dtype.size();
    // SAFETY: the length is that of the buffer behind the handle.
    unsafe { ArrayArg::from_raw_parts(tensor.handle.clone(), len) }
}

fn launch<R: CubeRuntime>(
    op: ElementwiseOp,
    operands: Vec<Storage<CubeTensor<R>>>,
) -> Storage<CubeTensor<R>> {
    let operands: Vec<_> = (operands.into_iter())
        .map(|operand| match operand {
            Storage::Interleaved(pairs) => Storage::Interleaved(with_whole_pairs(pairs)),
            real => real,
        })
        .collect();
    let (shape, format) = (broadcast_shape(&operands), op.result_format());
    let output =
        allocate("element-wise op", operands[0].first(), format.storage_shape(shape.clone()));

    let complex: Vec<_> = operands.iter().map(|operand| operand.format() != Format::Real).collect();
    let layouts =
        operands.iter().map(|operand| (operand.shape(), &operand.first().meta.strides()[..]));
    let axes = merged_axes(&shape, layouts);
    let strides = complex.iter().enumerate().flat_map(|(operand, &complex)| {
        axes.iter().map(move |axis| axis.strides[operand] / if complex { 2 } else { 1 })
    });

    let inputs = |format: Format| {
        let matching = operands.iter().filter(move |operand| operand.format() == format);
        matching.map(|operand| bind(operand.first()))
    };
    let outputs = |wanted: Format| (format == wanted).then(|| bind(&output)).into_iter();
    let tensors = operands.iter().map(Storage::first);
    let address_type = tensors.fold(output.required_address_type(), |widest, tensor| {
        widest.max(tensor.required_address_type())
    });
    let (client, count) = (&output.client, shape.num_elements());
    let cube_dim = CubeDim::new(client, count);

    // SAFETY: units past `count` stop at once. The others write their own element of `output`, and
    // read each operand at a position inside its shape.
    unsafe {
        kernel::elementwise::launch_unchecked::<R>(
            client,
            calculate_cube_count_elemwise(client, count, cube_dim),
            cube_dim,
            address_type,
            inputs(Format::Real).collect(),
            inputs(Format::Interleaved).collect(),
            outputs(Format::Real).collect(),
            outputs(Format::Interleaved).collect(),
            count,
            axes.iter().map(|axis| axis.len).collect(),
            strides.collect(),
            kernel::Signature { op, complex: complex.clone() },
            output.dtype.into(),
        );
    }
    start_if_large(&output);
    Storage::from_tensors(format, [output])
}
