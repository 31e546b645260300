//! Float precisions: which is wider, and which a device has.

use alloc::vec::Vec;

use burn_backend::tensor::{Device, FloatTensor};
use burn_backend::{Backend, DType, Element, TensorMetadata};

use super::Values;

/// The narrowest float dtype that holds every value of both `a` and `b`.
pub fn wider(a: DType, b: DType) -> DType {
    match (a, b) {
        _ if a == b => a,
        (DType::F64, _) | (_, DType::F64) => DType::F64,
        _ => DType::F32,
    }
}

/// Whether `device` supports `dtype`. For f64 this goes by the backend's name, the only way to see which
/// backend is behind Router, Dispatch or one that this crate has no feature for.
pub fn has_dtype<B: Backend>(device: &Device<B>, dtype: DType) -> bool {
    match dtype {
        DType::F32 => true,
        // Fusion cannot compile f64, and wgpu may claim it with no `exp` or `sin`.
        DType::F64 if ["fusion", "wgpu"].iter().any(|name| B::name(device).contains(name)) => false,
        // Router and Remote read every float back as their default element.
        DType::F64 if B::name(device).contains("router") => B::FloatElem::dtype() == dtype,
        // CUDA supports f64, but does not report it.
        DType::F64 if B::name(device).contains("cuda") => true,
        _ => dtype.is_float() && !B::dtype_usage(device, dtype).is_empty(),
    }
}

pub(crate) fn expect_dtype<B: Backend>(device: &Device<B>, dtype: DType) {
    assert!(
        has_dtype::<B>(device, dtype),
        "complex tensor: {} on {device:?} has no {dtype:?} floats; use DType::F32 (on CUDA, f64 needs \
         Burn's default features off, and with them `fusion`)",
        B::name(device)
    );
}

/// Casts, unless the tensor has that dtype already.
pub fn cast<B: Backend>(tensor: FloatTensor<B>, dtype: DType) -> FloatTensor<B> {
    if tensor.dtype() == dtype {
        return tensor;
    }
    expect_dtype::<B>(&B::float_device(&tensor), dtype);
    match tensor.shape().num_elements() {
        0 => B::float_empty(tensor.shape(), &B::float_device(&tensor), dtype.into()),
        _ => B::float_cast(tensor, dtype.into()),
    }
}

/// The dtype to compute in for values of `dtype`: at least f32, since half precision overflows too early.
pub fn working_dtype(dtype: DType) -> DType {
    wider(dtype, DType::F32)
}

/// Casts all of `inputs` to the widest of their dtypes.
pub fn promote<B: Backend>(inputs: Vec<Values<B>>) -> Vec<Values<B>> {
    let dtype = inputs.iter().map(TensorMetadata::dtype).fold(inputs[0].dtype(), wider);
    cast_all::<B>(inputs, dtype)
}

/// Gives `body` half-precision inputs as f32, and rounds its outputs once.
pub fn in_at_least_f32<B: Backend>(
    inputs: Vec<Values<B>>,
    body: impl FnOnce(Vec<Values<B>>) -> Vec<Values<B>>,
) -> Vec<Values<B>> {
    match inputs[0].dtype() {
        half if half.size() < DType::F32.size() => {
            cast_all::<B>(body(cast_all::<B>(inputs, DType::F32)), half)
        }
        _ => body(inputs),
    }
}

fn cast_all<B: Backend>(tensors: Vec<Values<B>>, dtype: DType) -> Vec<Values<B>> {
    tensors.into_iter().map(|tensor| tensor.map(|part| cast::<B>(part, dtype))).collect()
}
