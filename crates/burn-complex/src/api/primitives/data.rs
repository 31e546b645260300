//! Moves between complex tensors and `TensorData`.
//!
//! Complex `TensorData` has the tensor's shape and the dtype of its parts, with two floats for each element.
//! Burn's own conversions would drop half of the floats, so they only ever get a flat list.

use alloc::vec::Vec;

use burn_backend::ops::FloatTensorOps;
use burn_backend::tensor::Device;
use burn_backend::{DType, Element, ExecutionError, TensorData, TensorMetadata};

use super::elementwise::from_real;
use super::structure::create;
use crate::backend::{ComplexTensorBackend, Format, Inner, Primitive, Storage};
use crate::contract::dtype::expect_dtype;

/// The floats of complex `data`, as real data of twice the length.
pub(crate) fn as_floats(data: TensorData) -> TensorData {
    let len = 2 * data.num_elements();
    TensorData::from_bytes(data.bytes, [len], data.dtype)
}

/// The values of complex `data`.
pub(crate) fn complex_values<F: Element>(data: TensorData) -> Vec<num_complex::Complex<F>> {
    if data.bytes.is_empty() {
        return Vec::new();
    }
    let floats: Vec<F> = as_floats(data).iter().collect();
    floats.chunks_exact(2).map(|pair| num_complex::Complex::new(pair[0], pair[1])).collect()
}

/// Reads complex data, or real data as numbers with no imaginary part.
pub(crate) fn from_data<C: ComplexTensorBackend>(
    data: TensorData,
    device: &Device<Inner<C>>,
    dtype: DType,
) -> Primitive<C> {
    expect_dtype::<Inner<C>>(device, dtype);
    let shape = data.shape.clone();
    let upload = |data: TensorData| Inner::<C>::float_from_data(data, device);
    let real_bytes =
        shape.iter().fold(data.dtype.size(), |bytes, &size| bytes.saturating_mul(size));
    if real_bytes == 0 && data.bytes.is_empty() {
        return create::<C>(shape, device, dtype, Inner::<C>::float_zeros);
    }
    if data.bytes.len() == real_bytes {
        return from_real::<C>(upload(data.convert_dtype(dtype)));
    }
    assert!(
        data.bytes.len() == real_bytes.saturating_mul(2),
        "from_data: {} bytes are neither real nor complex {:?} data of shape {shape}",
        data.bytes.len(),
        data.dtype
    );

    let floats = as_floats(data).convert_dtype(dtype);
    if C::FORMAT == Format::Interleaved {
        let pairs = Inner::<C>::float_reshape(upload(floats), C::FORMAT.storage_shape(shape));
        return C::from_storage(Storage::Interleaved(pairs));
    }
    let [re, im] = [0, 1].map(|part| {
        let mut bytes = Vec::with_capacity(floats.bytes.len() / 2);
        for value in floats.bytes.chunks_exact(dtype.size()).skip(part).step_by(2) {
            bytes.extend_from_slice(value);
        }
        upload(TensorData::from_bytes_vec(bytes, shape.clone(), dtype))
    });
    C::from_storage(Storage::Split { re, im })
}

pub(crate) async fn into_data<C: ComplexTensorBackend>(
    z: Primitive<C>,
) -> Result<TensorData, ExecutionError> {
    let (shape, dtype) = (z.shape(), z.dtype());
    let len = 2 * shape.num_elements();
    let mut floats = match C::into_storage(z) {
        _ if len == 0 => TensorData::full_dtype([0], 0.0, dtype),
        Storage::Split { re, im } => {
            let re = Inner::<C>::float_into_data(re).await?;
            let im = Inner::<C>::float_into_data(im).await?;
            let mut floats = TensorData::full_dtype([len], 0.0, re.dtype);
            let size = re.dtype.size();
            let parts = re.bytes.chunks_exact(size).zip(im.bytes.chunks_exact(size));
            for (pair, (re, im)) in floats.bytes.chunks_exact_mut(2 * size).zip(parts) {
                pair[..size].copy_from_slice(re);
                pair[size..].copy_from_slice(im);
            }
            floats
        }
        pairs => Inner::<C>::float_into_data(pairs.into_first()).await?,
    };
    // `into_scalar` and `Display` read one element as the kind's f64 `Elem`, and from any other
    // dtype they would read its real part alone.
    if shape.num_elements() == 1 {
        floats = floats.convert_dtype(DType::F64);
    }
    Ok(TensorData::from_bytes(floats.bytes, shape, floats.dtype))
}
