//! Glue for the native bodies that treat tensors as batches of lines or matrices. The `inner` axes belong to
//! one line or matrix, and the other axes broadcast to the first output's shape.

use alloc::vec::Vec;

use burn_backend::TensorMetadata;

use crate::contract::Form;
use crate::plan::storage::Storage;

#[cfg(feature = "cubecl")]
pub(super) mod cube {
    use burn_cubecl::CubeRuntime;
    use cubecl::client::ComputeClient;
    use cubecl::ir::StorageType;

    use super::*;
    use crate::contract::Op;
    use crate::contract::cube::{CubeValues, allocate, has_shared_memory, with_one_layout};
    use crate::kernel::{self, view::Bound};
    use crate::plan::limits::Limits;
    use crate::plan::strides::Strides;

    /// Allocates the outputs, and has `launch` fill them. Declines if `plan` does, or if the device
    /// cannot bind all the buffers at once.
    pub fn run<R: CubeRuntime, Plan>(
        op: &impl Op,
        inputs: &[CubeValues<R>],
        inner: &[usize],
        plan: impl FnOnce(&Limits) -> Option<Plan>,
        launch: impl FnOnce(&ComputeClient<R>, StorageType, Plan, [&[Bound]; 2]),
    ) -> Option<Vec<CubeValues<R>>> {
        let (first, forms) = (inputs[0].first(), inputs.iter().map(Form::of).collect::<Vec<_>>());
        let (client, dtype, results) = (&first.client, first.dtype.into(), op.outputs(&forms));
        let (hardware, limits) = (
            &client.properties().hardware,
            kernel::limits(client, kernel::precision::working_type(dtype)),
        );
        let bindings: usize = forms.iter().chain(&results).map(|form| form.format.parts()).sum();
        if !has_shared_memory(hardware) || bindings > limits.buffers {
            return None;
        }
        let plan = plan(&limits)?;

        let outputs: Vec<_> = (results.iter())
            .map(|form| {
                Storage::from_fn(form.format, || allocate(op.name(), first, form.storage_shape()))
            })
            .collect();
        let bind = |values: &CubeValues<R>| {
            let values = with_one_layout(values.clone());
            let strides = Strides::new(
                &values.shape(),
                values.first().meta.strides(),
                &results[0].shape,
                inner,
            );
            Bound { buffers: values.map(|part| part.handle), start: 0, strides }
        };
        let [sources, targets] =
            [inputs, &outputs].map(|tensors| tensors.iter().map(bind).collect::<Vec<_>>());
        launch(client, dtype, plan, [&sources, &targets]);
        Some(outputs)
    }
}

#[cfg(any(feature = "flex", feature = "ndarray"))]
pub(super) mod cpu {
    use super::*;
    use crate::contract::cpu::{CpuBackend, CpuFloat};
    use crate::contract::{Op, Values};
    use crate::cpu::strided::Source;

    /// `body` gets the inputs and the outputs' forms, and returns packed outputs, or `None` to decline.
    pub fn run<B: CpuBackend, F: CpuFloat>(
        op: &impl Op,
        inputs: &[Values<B>],
        inner: &[usize],
        body: impl FnOnce(&[Source<F>], &[Form]) -> Option<Vec<Storage<Vec<F>>>>,
    ) -> Option<Vec<Values<B>>> {
        let results = op.outputs(&inputs.iter().map(Form::of).collect::<Vec<_>>());
        let sources: Vec<_> = (inputs.iter())
            .map(|input| {
                Source::new(
                    input.as_ref().map(B::view::<F>),
                    &input.shape(),
                    &results[0].shape,
                    inner,
                )
            })
            .collect();
        let device = B::float_device(inputs[0].first());
        let outputs = body(&sources, &results)?.into_iter().zip(&results).map(|(buffers, form)| {
            buffers.map(|part| B::from_vec(part, form.storage_shape(), &device))
        });
        Some(outputs.collect())
    }
}
