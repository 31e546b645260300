//! Runs an op's CPU body, on the backends whose tensors lie in main memory.

#[cfg(feature = "flex")]
mod flex;
#[cfg(feature = "ndarray")]
mod ndarray;

use alloc::vec::Vec;

use burn_backend::tensor::{Device, FloatTensor};
use burn_backend::{Backend, DType, Shape, TensorData, TensorMetadata};

use super::checks::admit;
use super::dtype::{in_at_least_f32, working_dtype};
use super::{Halves, Op, Path, Values, expect_room};

pub use crate::cpu::fill::{TASK_LEN, fill_runs, run_lens, write_runs};
pub use crate::cpu::{CpuFloat, CpuView};

/// A backend whose float tensors can be read in place.
pub trait CpuBackend: Backend {
    /// Borrows a tensor, whose dtype must be `F`'s.
    fn view<F: CpuFloat>(tensor: &FloatTensor<Self>) -> CpuView<'_, F>;

    /// Wraps row-major values without copying them.
    fn from_vec<F: CpuFloat>(
        values: Vec<F>,
        shape: Shape,
        device: &Device<Self>,
    ) -> FloatTensor<Self> {
        Self::float_from_data(TensorData::new(values, shape), device)
    }
}

fn run<B: CpuBackend, O: Op>(op: &O, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
    for output in admit::<B>(op, &inputs).iter().filter(|_| !op.is_view()) {
        let dtype = working_dtype(inputs[0].dtype());
        expect_room(Path::Cpu, op.name(), &output.shape, output.format, dtype);
    }
    if !op.has_kernels()
        || op.halves() == Halves::Moved && inputs[0].dtype().size() < size_of::<f32>()
    {
        return op.portable::<B>(inputs);
    }
    in_at_least_f32::<B>(inputs, |inputs| {
        let outputs = match inputs[0].dtype() {
            DType::F64 => op.cpu::<B, f64>(&inputs),
            _ => op.cpu::<B, f32>(&inputs),
        };
        outputs.unwrap_or_else(|| op.portable::<B>(inputs))
    })
}
