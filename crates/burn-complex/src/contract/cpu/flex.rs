use alloc::borrow::Cow;
use alloc::vec::Vec;

use burn_backend::ops::FloatTensorOps;
use burn_backend::{DType, TensorMetadata};
use burn_flex::{Flex, FlexDevice, FlexTensor};

use super::{CpuBackend, CpuFloat, CpuView};
use crate::contract::{InterleavedOps, Op, Path, Values};
use crate::cpu::copy::{copy, packed};
use crate::plan::copy::Transfer;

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
        _: &FlexDevice,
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

    fn accumulate(total: FlexTensor, term: FlexTensor) -> FlexTensor {
        const LEAST_SHARED: usize = 1 << 12;
        let shape = total.shape();
        match total.dtype() {
            _ if shape.num_elements() < LEAST_SHARED || shape != term.shape() => {}
            dtype if dtype != term.dtype() => {}
            DType::F32 => return add::<f32>(total, term),
            DType::F64 => return add::<f64>(total, term),
            _ => {}
        }
        Self::float_add(term, total)
    }
}

/// The sum of two tensors of one shape, in the place of one that is packed and that nothing else holds.
fn add<F: CpuFloat>(mut total: FlexTensor, mut term: FlexTensor) -> FlexTensor {
    let shape = total.shape();
    if Flex::floats_mut::<F>(&mut term).is_some() {
        core::mem::swap(&mut total, &mut term);
    } else if Flex::floats_mut::<F>(&mut total).is_none() {
        let own = Flex::view::<F>(&total);
        total = Flex::from_vec(packed(&own.data, &shape, &own.strides), shape.clone(), &FlexDevice);
    }
    let (terms, sums) = (Flex::view::<F>(&term), Flex::floats_mut::<F>(&mut total));
    let transfer = Transfer { adds: true, ..Transfer::packing(&shape, &terms.strides) };
    copy(&terms.data, sums.expect("it is packed, and has no other owner"), transfer);
    total
}

/// The values of `ints` in f32, if it is a packed tensor of Flex's default integers.
#[cfg(feature = "std")]
pub(crate) fn singles_of(ints: &dyn core::any::Any) -> Option<burn_backend::TensorData> {
    use super::{TASK_LEN, run_lens, vectorised, write_runs};
    let tensor = ints.downcast_ref::<FlexTensor>().filter(|ints| ints.dtype() == DType::I32)?;
    let (start, end) = tensor.layout().contiguous_offsets()?;
    let (ints, lens) = (&tensor.storage::<i32>()[start..end], run_lens(end - start, 4 * TASK_LEN));
    let floats = write_runs(
        crate::plan::storage::Format::Real,
        lens,
        || (),
        |(), start, run| {
            let both = run.into_first().iter_mut().zip(&ints[start..]);
            vectorised(
                #[inline(always)]
                || {
                    for (float, &int) in both {
                        *float = int as f32;
                    }
                },
            );
        },
    );
    let bytes = crate::cpu::pool::lend::<f32>(floats.into_first());
    Some(burn_backend::TensorData::from_bytes(bytes, tensor.shape(), DType::F32))
}
