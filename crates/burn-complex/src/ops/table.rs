//! Tensors of known values, which a GPU keeps, since an upload takes as long as a few launches.

use alloc::{sync::Arc, vec, vec::Vec};

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, Shape, TensorData, TensorMetadata};

use crate::contract::floats::untracked;
use crate::contract::{self, prelude::*};
use crate::plan::storage::{Format, Storage};

/// Maps some arguments to a table's floats: all of one part, and then all of the next.
pub type Recipe = fn(&[f64]) -> Vec<f64>;

/// Its one input only names the device and the dtype.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    recipe: Recipe,
    arguments: Arc<[f64]>,
    form: Form,
}

/// An untracked tensor of `values`, with the device and the dtype of `like`.
pub fn table<B: Backend>(
    values: impl IntoIterator<Item = f64>,
    shape: impl Into<Shape>,
    like: &FloatTensor<B>,
) -> FloatTensor<B> {
    let form = Form { format: Format::Real, shape: shape.into() };
    computed::<B>(<[f64]>::to_vec, values, form, like).into_first()
}

/// As [`table`], for a tensor of any format that `recipe` makes of `arguments`. While a GPU keeps the table, the
/// recipe does not run again.
pub fn computed<B: Backend>(
    recipe: Recipe,
    arguments: impl IntoIterator<Item = f64>,
    form: Form,
    like: &FloatTensor<B>,
) -> Values<B> {
    /// Finding a table by more arguments would take as long as uploading them.
    const MOST_ARGUMENTS: usize = 1 << 13;
    const MOST_KEPT: usize = 1 << 20;
    let op = Table { recipe, arguments: arguments.into_iter().collect(), form };
    let is_kept = op.arguments.len() <= MOST_ARGUMENTS
        && (1..=MOST_KEPT).contains(&op.form.shape.num_elements())
        && like.dtype().size() >= size_of::<f32>()
        && !like.shape().contains(&0);
    let inputs = vec![Storage::Real(untracked::<B>(like.clone()))];
    only(if is_kept { contract::run::<B, _>(&op, inputs) } else { op.portable::<B>(inputs) })
}

impl Table {
    /// The floats of each part.
    fn parts(&self) -> Storage<Vec<f64>> {
        let (mut floats, format) = ((self.recipe)(&self.arguments), self.form.format);
        let len = self.form.storage_shape().num_elements();
        assert_eq!(
            floats.len(),
            len * format.parts(),
            "table: the values do not fill {:?}",
            self.form
        );
        Storage::from_fn(format, || floats.drain(..len).collect())
    }
}

impl Op for Table {
    fn name(&self) -> &'static str {
        "table"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        inputs.len() == 1
    }

    fn outputs(&self, _: &[Form]) -> Vec<Form> {
        vec![self.form.clone()]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let like = inputs[0].first();
        vec![self.parts().map(|floats| {
            let data = TensorData::new(floats, self.form.storage_shape());
            B::float_from_data(data.convert_dtype(like.dtype()), &B::float_device(like))
        })]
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

        // Where the table lies, the address of its recipe, its form, and the bits of its arguments.
        type Key = ((TypeId, DeviceId, StreamId, DType), usize, Form, Vec<u64>);
        static TABLES: contract::Cache<Key, Storage<Handle>> = contract::Cache::new();

        let CubeTensor { client, device, dtype, .. } = inputs[0].first();
        let place = (TypeId::of::<R>(), device.id(), StreamId::current(), *dtype);
        let bits = self.arguments.iter().map(|argument| argument.to_bits()).collect();
        let key = (place, self.recipe as usize, self.form.clone(), bits);
        let handles = TABLES.get_or_insert(key, |_| {
            let upload = |floats: Vec<f64>| {
                crate::kernel::upload(client, (*dtype).into(), floats.into_iter())
            };
            (self.parts().map(upload), 2 * size_of::<f64>() * self.form.shape.num_elements())
        });
        Some(vec![handles.map(|handle| {
            let shape = self.form.storage_shape();
            CubeTensor::new_contiguous(client.clone(), device.clone(), shape, handle, *dtype)
        })])
    }
}
