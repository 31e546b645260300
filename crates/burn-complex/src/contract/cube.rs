//! Runs an op's CubeCL body, and provides the helpers that CubeCL bodies share.

use alloc::{vec, vec::Vec};

use burn_backend::{DType, DeviceHandle, DeviceOps, Shape, TensorMetadata};
use burn_cubecl::tensor::CubeTensor;
use burn_cubecl::{BoolElement, CubeBackend, CubeRuntime, FloatElement, IntElement};
use cubecl::client::ComputeClient;
use cubecl::std::tensor::is_contiguous_pitched;

use super::checks::{admit, expect_fits};
use super::dtype::in_at_least_f32;
use super::submission::submit_if_due;
use super::{Form, Halves, InterleavedOps, Limits, Op, Path, is_large, merged_axes};
use crate::kernel::copy;
use crate::plan::copy::Transfer;
use crate::plan::storage::Storage;
use crate::plan::tile::VECTOR_BYTES;

pub use crate::kernel::{
    INDEPENDENT_THREADS, REVISION, Revision, address, at_most, bind, complex, cube_count,
    has_shared_memory, limits, logarithm, precision, upload, with_limits,
};

/// A real or complex tensor of any CubeCL backend on the runtime `R`.
pub type CubeValues<R> = Storage<CubeTensor<R>>;

impl<R: CubeRuntime, F: FloatElement, I: IntElement, BT: BoolElement> InterleavedOps
    for CubeBackend<R, F, I, BT>
{
    const PATH: Path = Path::CubeCl;

    fn run<O: Op>(op: &O, inputs: Vec<CubeValues<R>>) -> Vec<CubeValues<R>> {
        let outputs = admit::<Self>(op, &inputs);
        expect_outputs_fit(
            op,
            &outputs,
            inputs[0].dtype(),
            buffer_bytes(&inputs[0].first().client),
        );
        if !op.has_kernels(Self::PATH) {
            return op.portable::<Self>(inputs);
        }
        let inputs = match op.takes_any_start() {
            true => inputs,
            false => inputs.into_iter().map(from_a_vector).collect(),
        };
        let native = |inputs: &[CubeValues<R>]| {
            // SAFETY: `admit` checked the inputs, and at most a cast to f32 has changed them since.
            let outputs = unsafe { op.cube(inputs) }?;
            let parts = inputs.iter().chain(&outputs).flat_map(|tensor| tensor.as_ref().into_vec());
            if is_large(parts.map(|part| part.meta.num_elements())) {
                submit_if_due(inputs[0].first());
                Self::start_queued(&inputs[0].first().device);
            }
            Some(outputs)
        };
        let body = |inputs: Vec<CubeValues<R>>| {
            native(&inputs).unwrap_or_else(|| op.portable::<Self>(inputs))
        };
        match op.halves() {
            Halves::Moved => body(inputs),
            Halves::Loaded if inputs[0].dtype().size() < size_of::<f32>() => {
                native(&inputs).unwrap_or_else(|| in_at_least_f32::<Self>(inputs, body))
            }
            _ => in_at_least_f32::<Self>(inputs, body),
        }
    }

    fn limits(device: &R::Device, dtype: DType) -> Option<Limits> {
        Some(limits(&R::client(device), dtype.into()))
    }

    fn start_queued(device: &R::Device) {
        DeviceHandle::<R::Server>::new(device.id()).flush_queue();
    }
}

fn buffer_bytes<R: CubeRuntime>(client: &ComputeClient<R>) -> usize {
    client.properties().memory.max_page_size.try_into().unwrap_or(usize::MAX)
}

/// Whether one set of strides describes the tensor, and any pairs can be loaded as aligned vectors.
pub fn has_one_layout<R: CubeRuntime>(values: &CubeValues<R>) -> bool {
    match values {
        Storage::Real(_) => true,
        Storage::Split { re, im } => re.meta.strides() == im.meta.strides(),
        Storage::Interleaved(pairs) => {
            let axes = pairs.meta.shape().iter().zip(pairs.meta.strides().iter());
            let mut strides = axes.rev().filter(|(len, _)| **len > 1).map(|(_, stride)| *stride);
            strides.next() == Some(1) && strides.all(|stride| stride % 2 == 0)
        }
    }
}

/// Packs the tensor, unless it [has one layout](has_one_layout).
pub fn with_one_layout<R: CubeRuntime>(values: CubeValues<R>) -> CubeValues<R> {
    if has_one_layout(&values) { values } else { values.map(packed) }
}

/// The tensor in row-major order, with no gaps. Burn's own copy takes several times as long on a transposed view.
pub fn packed<R: CubeRuntime>(tensor: CubeTensor<R>) -> CubeTensor<R> {
    let shape = tensor.meta.shape().clone();
    if matches!(&merged_axes(&shape, [&tensor.meta.strides()[..]])[..], [all] if all.len == 1 || all.strides == [1])
    {
        // Axes of length 1 can still have any stride, so reset them.
        return CubeTensor::new_contiguous(
            tensor.client,
            tensor.device,
            shape,
            tensor.handle,
            tensor.dtype,
        );
    }
    copied(tensor)
}

/// Whether the tensor's first float lies at a whole vector, as those of Burn's own tensors do.
pub(crate) fn starts_at_a_vector<R: CubeRuntime>(tensor: &CubeTensor<R>) -> bool {
    tensor.handle.offset_start.is_none_or(|start| start.is_multiple_of(VECTOR_BYTES as u64))
}

/// Copies the tensor, unless each part [starts at a vector](starts_at_a_vector).
fn from_a_vector<R: CubeRuntime>(values: CubeValues<R>) -> CubeValues<R> {
    let is_fit = match &values {
        Storage::Split { re, im } => starts_at_a_vector(re) && starts_at_a_vector(im),
        single => starts_at_a_vector(single.first()),
    };
    if is_fit { values } else { values.map(copied) }
}

fn copied<R: CubeRuntime>(tensor: CubeTensor<R>) -> CubeTensor<R> {
    let shape = tensor.meta.shape().clone();
    let (transfer, output) =
        (Transfer::packing(&shape, tensor.meta.strides()), allocate("copy", &tensor, shape));
    let buffers = [tensor.handle, output.handle.clone()].map(|handle| [vec![handle]]);
    // SAFETY: the transfer reads the tensor by its own strides, and fills an output of its shape.
    unsafe {
        copy::launch(&tensor.client, tensor.dtype.into(), &[transfer], [&buffers[0], &buffers[1]])
    };
    output
}

/// Whether the tensor is row-major with optional row padding, like Burn's own.
pub(crate) fn is_in_row_order<R: CubeRuntime>(tensor: &CubeTensor<R>) -> bool {
    let (shape, strides) = (tensor.meta.shape(), tensor.meta.strides());
    let last = shape.rank() - 1;
    is_contiguous_pitched(shape, strides) && (last == 0 || strides[last - 1] >= shape[last])
}

/// Panics if a device whose buffers hold `limit` bytes cannot store the outputs, in f32 at least.
pub(super) fn expect_outputs_fit(op: &impl Op, outputs: &[Form], dtype: DType, limit: usize) {
    for output in outputs.iter().filter(|_| !op.is_view()) {
        expect_fits(op.name(), &output.storage_shape(), dtype.size().max(4), limit);
    }
}

/// A contiguous tensor on the device of `like`. Burn's own allocation pads each row on CUDA.
///
/// # Panics
/// If the device cannot bind a buffer of that size.
pub fn allocate<R: CubeRuntime>(op: &str, like: &CubeTensor<R>, shape: Shape) -> CubeTensor<R> {
    let (float_bytes, limit) = (like.dtype.size(), buffer_bytes(&like.client));
    expect_fits(op, &shape, float_bytes, limit);
    let handle = like.client.empty(shape.num_elements() * float_bytes);
    CubeTensor::new_contiguous(like.client.clone(), like.device.clone(), shape, handle, like.dtype)
}
