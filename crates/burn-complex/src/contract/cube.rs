//! Runs an op's CubeCL body, and what such bodies share.

use alloc::vec::Vec;

use burn_backend::{DType, DeviceHandle, DeviceOps, Shape, TensorMetadata};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use burn_cubecl::{BoolElement, CubeBackend, CubeRuntime, FloatElement, IntElement};
use cubecl::client::ComputeClient;

use super::checks::{admit, byte_len};
use super::dtype::in_at_least_f32;
use super::submission::submit_if_due;
use super::{Form, NativeBackend, Op, Path, is_large, run_portable};
use crate::plan::storage::Storage;

pub use crate::kernel::{
    RELEASE, Release, address, at_most, bind, complex, has_shared_memory, is_emulated,
};

/// A real or complex tensor of any CubeCL backend on the runtime `R`.
pub type CubeValues<R> = Storage<CubeTensor<R>>;

impl<R: CubeRuntime, F: FloatElement, I: IntElement, BT: BoolElement> NativeBackend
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
        if !op.has_kernels() {
            return run_portable::<Self, O>(op, inputs);
        }
        in_at_least_f32::<Self>(inputs, |inputs| {
            // SAFETY: the inputs were admitted, and have since only been widened.
            let Some(outputs) = (unsafe { op.cube(&inputs) }) else {
                return op.portable::<Self>(inputs, Self::run);
            };
            let parts = inputs.iter().chain(&outputs).flat_map(|tensor| tensor.as_ref().into_vec());
            if is_large(parts.map(|part| part.meta.num_elements())) {
                submit_if_due(inputs[0].first());
                Self::start_queued(&inputs[0].first().device);
            }
            outputs
        })
    }

    fn buffer_bytes(device: &R::Device) -> usize {
        buffer_bytes(&R::client(device))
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
    if has_one_layout(&values) { values } else { values.map(into_contiguous) }
}

/// Panics if a device whose buffers hold `limit` bytes cannot store the outputs, in f32 at least.
pub(super) fn expect_outputs_fit(op: &impl Op, outputs: &[Form], dtype: DType, limit: usize) {
    for output in outputs.iter().filter(|_| !op.is_view()) {
        expect_fits(op.name(), &output.storage_shape(), dtype.size().max(4), limit);
    }
}

fn expect_fits(op: &str, shape: &[usize], float_bytes: usize, limit: usize) {
    let bytes = byte_len(shape, float_bytes);
    assert!(
        bytes <= limit,
        "{op}: a buffer of shape {shape:?} takes {bytes} bytes, and this device binds at most \
         {limit}; work on smaller batches"
    );
}

/// A packed tensor on the device of `like`. Burn's own allocation pads each row on CUDA.
///
/// # Panics
/// If the device cannot bind a buffer of that size.
pub fn allocate<R: CubeRuntime>(op: &str, like: &CubeTensor<R>, shape: Shape) -> CubeTensor<R> {
    let (float_bytes, limit) = (like.dtype.size(), buffer_bytes(&like.client));
    expect_fits(op, &shape, float_bytes, limit);
    let handle = like.client.empty(shape.num_elements() * float_bytes);
    CubeTensor::new_contiguous(like.client.clone(), like.device.clone(), shape, handle, like.dtype)
}
