use alloc::borrow::Cow;
use alloc::vec::Vec;

use burn_flex::{Flex, FlexTensor};

use super::{CpuBackend, CpuFloat, CpuView};
use crate::contract::{InterleavedOps, Op, Path, Values};

impl CpuBackend for Flex {
    fn view<F: CpuFloat>(tensor: &FlexTensor) -> CpuView<'_, F> {
        let layout = tensor.layout();
        match layout.strides().iter().map(|&stride| usize::try_from(stride)).collect() {
            Ok(strides) => {
                CpuView { data: Cow::Borrowed(&tensor.storage()[layout.start_offset()..]), strides }
            }
            Err(_) => CpuView::packed(tensor.to_contiguous().storage().to_vec(), layout.shape()),
        }
    }

    fn floats_mut<F: CpuFloat>(tensor: &mut FlexTensor) -> Option<&mut [F]> {
        let (start, end) = tensor.layout().contiguous_offsets()?;
        Some(&mut tensor.try_storage_mut()?[start..end])
    }

    #[cfg(feature = "std")]
    fn from_vec<F: CpuFloat>(
        values: Vec<F>,
        shape: burn_backend::Shape,
        _: &burn_flex::FlexDevice,
    ) -> FlexTensor {
        assert_eq!(values.len(), shape.num_elements(), "from_vec: wrong number of values");
        let bytes = crate::cpu::pool::lend(values);
        FlexTensor::from_data(burn_backend::TensorData::from_bytes(bytes, shape, F::dtype()))
    }
}

impl InterleavedOps for Flex {
    const PATH: Path = Path::Cpu;

    fn run<O: Op>(op: &O, inputs: Vec<Values<Self>>) -> Vec<Values<Self>> {
        super::run::<Self, O>(op, inputs)
    }
}
