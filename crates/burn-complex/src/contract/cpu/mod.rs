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

#[cfg(all(feature = "flex", feature = "std"))]
pub(crate) use self::flex::singles_of;
pub use crate::cpu::fill::{TASK_LEN, fill_runs, run_lens, write_runs};
#[cfg(all(feature = "std", target_arch = "x86_64"))]
pub use crate::cpu::vector;
pub use crate::cpu::{CpuFloat, CpuView, vectorised};

/// A backend whose float tensors can be read in place.
pub trait CpuBackend: Backend {
    /// Borrows a tensor, whose dtype must be `F`'s.
    fn view<F: CpuFloat>(tensor: &FloatTensor<Self>) -> CpuView<'_, F>;

    /// Lends the floats of a packed tensor of `F` for writing, if nothing else holds them.
    fn floats_mut<F: CpuFloat>(_tensor: &mut FloatTensor<Self>) -> Option<&mut [F]> {
        None
    }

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
    if !op.has_kernels(Path::Cpu)
        || op.halves() == Halves::Moved && inputs[0].dtype().size() < size_of::<f32>()
    {
        return op.portable::<B>(inputs);
    }
    in_at_least_f32::<B>(inputs, |mut inputs| {
        let outputs = match inputs[0].dtype() {
            DType::F64 => op.cpu_in_place::<B, f64>(&mut inputs),
            _ => op.cpu_in_place::<B, f32>(&mut inputs),
        };
        outputs.unwrap_or_else(|| op.portable::<B>(inputs))
    })
}
