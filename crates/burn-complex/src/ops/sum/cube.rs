//! Sums of CubeCL tensors.

use burn_backend::TensorMetadata;
use burn_cubecl::CubeRuntime;

use super::Sum;
use crate::contract::cube::{CubeValues, allocate, has_shared_memory, with_one_layout};
use crate::kernel;
use crate::plan::reduction::Reduction;
use crate::plan::storage::Storage;

pub(super) fn launch<R: CubeRuntime>(op: &Sum, input: &CubeValues<R>) -> Option<CubeValues<R>> {
    if !has_shared_memory(&input.first().client.properties().hardware) {
        return None;
    }
    let input = with_one_layout(input.clone());
    let (first, shape) = (input.first(), input.format().storage_shape(op.shape.clone()));
    let output = Storage::from_fn(input.format(), || allocate("sum", first, shape.clone()));
    let [sources, targets] =
        [&input, &output].map(|values| values.as_ref().map(|part| part.handle.clone()).into_vec());
    let plan = Reduction::new(first.meta.shape(), first.meta.strides(), &shape);
    let divisor = op.divisor(&input.shape());
    kernel::sum::launch(&first.client, first.dtype.into(), &plan, [&sources, &targets], divisor);
    Some(output)
}
