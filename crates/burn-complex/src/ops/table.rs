//! Small tensors of known values, which a GPU keeps, since an upload takes as long as a few launches.

use alloc::{sync::Arc, vec, vec::Vec};

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, Shape, TensorData, TensorMetadata};

use crate::contract::floats::untracked;
use crate::contract::{self, prelude::*};
use crate::plan::storage::{Format, Storage};

/// Its one input only names the device and the dtype.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    /// Each value's bits in f64.
    bits: Arc<[u64]>,
    shape: Shape,
}

/// An untracked tensor of `values`, with the device and the dtype of `like`.
pub fn table<B: Backend>(
    values: impl IntoIterator<Item = f64>,
    shape: impl Into<Shape>,
    like: &FloatTensor<B>,
) -> FloatTensor<B> {
    /// Finding a longer table would take as long as uploading it.
    const MOST_KEPT: usize = 1 << 13;
    let op = Table { bits: values.into_iter().map(f64::to_bits).collect(), shape: shape.into() };
    let is_kept = (1..=MOST_KEPT).contains(&op.bits.len())
        && like.dtype().size() >= size_of::<f32>()
        && !like.shape().contains(&0);
    let inputs = vec![Storage::Real(untracked::<B>(like.clone()))];
    only(if is_kept { contract::run::<B, _>(&op, inputs) } else { op.portable::<B>(inputs) })
        .into_first()
}

impl Op for Table {
    fn name(&self) -> &'static str {
        "table"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        inputs.len() == 1 && self.bits.len() == self.shape.num_elements()
    }

    fn outputs(&self, _: &[Form]) -> Vec<Form> {
        vec![Form { format: Format::Real, shape: self.shape.clone() }]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let (values, like) = (self.bits.iter().copied().map(f64::from_bits), inputs[0].first());
        let data =
            TensorData::new(values.collect(), self.shape.clone()).convert_dtype(like.dtype());
        vec![Storage::Real(B::float_from_data(data, &B::float_device(like)))]
    }

    fn is_differentiable(&self, _: usize) -> bool {
        false
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        use burn_backend::{DType, DeviceId, DeviceOps};
        use burn_cubecl::tensor::CubeTensor;
        use core::any::TypeId;
        use cubecl::{server::Handle, stream_id::StreamId};

        type Key = (TypeId, DeviceId, StreamId, DType, Arc<[u64]>);
        static TABLES: contract::Cache<Key, Handle> = contract::Cache::new();

        let CubeTensor { client, device, dtype, .. } = inputs[0].first().clone();
        let key = (TypeId::of::<R>(), device.id(), StreamId::current(), dtype, self.bits.clone());
        let handle = TABLES.get_or_insert(key, |_| {
            let values = self.bits.iter().copied().map(f64::from_bits);
            (crate::kernel::upload(&client, dtype.into(), values), 2 * size_of_val(&*self.bits))
        });
        Some(vec![Storage::Real(CubeTensor::new_contiguous(
            client,
            device,
            self.shape.clone(),
            handle,
            dtype,
        ))])
    }
}
