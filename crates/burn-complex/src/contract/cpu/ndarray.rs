use alloc::borrow::Cow;
use alloc::vec::Vec;

use burn_backend::TensorMetadata;
use burn_ndarray::{
    FloatNdArrayElement, IntNdArrayElement, NdArray, NdArrayTensor, QuantElement, SharedArray,
};

use super::{CpuBackend, CpuFloat, CpuView};
use crate::contract::{InterleavedOps, Op, Path, Values};

impl<E: FloatNdArrayElement, I: IntNdArrayElement, Q: QuantElement> CpuBackend for NdArray<E, I, Q>
where
    NdArrayTensor: From<SharedArray<E>> + From<SharedArray<I>>,
{
    fn view<F: CpuFloat>(tensor: &NdArrayTensor) -> CpuView<'_, F> {
        assert_eq!(tensor.dtype(), F::dtype(), "view: wrong element type");
        macro_rules! view {
            ($storage:expr) => {{
                let array = $storage.view();
                let strides = array.strides().iter().map(|&stride| usize::try_from(stride));
                match (array.to_slice_memory_order(), strides.collect()) {
                    (Some(data), Ok(strides)) => {
                        CpuView { data: Cow::Borrowed(bytemuck::cast_slice(data)), strides }
                    }
                    _ => {
                        let values: Vec<_> = array.iter().copied().collect();
                        CpuView::packed(bytemuck::cast_vec(values), array.shape())
                    }
                }
            }};
        }
        match tensor {
            NdArrayTensor::F32(storage) => view!(storage),
            NdArrayTensor::F64(storage) => view!(storage),
            _ => unreachable!("the dtype was checked"),
        }
    }
}

impl<E: FloatNdArrayElement, I: IntNdArrayElement, Q: QuantElement> InterleavedOps
    for NdArray<E, I, Q>
where
    NdArrayTensor: From<SharedArray<E>> + From<SharedArray<I>>,
{
    const PATH: Path = Path::Cpu;

    fn run<O: Op>(op: &O, inputs: Vec<Values<Self>>) -> Vec<Values<Self>> {
        super::run::<Self, O>(op, inputs)
    }
}
