//! Under Fusion, an op of ours is a custom op that runs on the inner backend.

use alloc::{boxed::Box, vec::Vec};
use core::fmt;

use burn_backend::tensor::FloatTensor;
use burn_backend::{Shape, TensorMetadata};
use burn_fusion::stream::{Operation, OperationStreams};
use burn_fusion::{Fusion, FusionBackend, FusionRuntime};
use burn_ir::{CustomOpIr, HandleContainer, OperationIr, TensorIr};

use crate::backend::{ElementwiseOp, Format, InterleavedOps, Storage};
use crate::ops::elementwise::broadcast_shape;

type Inputs<B> = Vec<Storage<FloatTensor<B>>>;
type Body<B> = dyn Fn(Inputs<B>) -> Storage<FloatTensor<B>> + Send + Sync;

struct CustomOp<B: FusionBackend> {
    name: &'static str,
    inputs: Vec<Storage<TensorIr>>,
    output: Storage<TensorIr>,
    body: Box<Body<B>>,
}

impl<B: FusionBackend> fmt::Debug for CustomOp<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl<B: FusionBackend> Operation<B::FusionRuntime> for CustomOp<B> {
    fn execute(
        &self,
        handles: &mut HandleContainer<<B::FusionRuntime as FusionRuntime>::FusionHandle>,
    ) {
        let inputs = (self.inputs.iter())
            .map(|input| input.as_ref().map(|tensor| handles.get_float_tensor::<B>(tensor)))
            .collect();
        for (output, result) in self.output.as_ref().zip((self.body)(inputs)).into_vec() {
            handles.register_float_tensor::<B>(&output.id, result);
        }
    }
}

/// Queues `body`, which must return a result of `format` and `shape` in its first input's dtype.
pub fn custom_op<B: FusionBackend>(
    name: &'static str,
    inputs: Inputs<Fusion<B>>,
    format: Format,
    shape: Shape,
    body: impl Fn(Inputs<B>) -> Storage<FloatTensor<B>> + Send + Sync + 'static,
) -> Storage<FloatTensor<Fusion<B>>> {
    let (client, dtype) = (inputs[0].first().client.clone(), inputs[0].dtype());
    let streams =
        OperationStreams::with_inputs(inputs.iter().flat_map(|input| input.as_ref().into_vec()));
    let inputs: Vec<_> = inputs.into_iter().map(|input| input.map(|t| t.into_ir())).collect();
    let shape = format.storage_shape(shape);
    let output = Storage::from_fn(format, || {
        TensorIr::uninit(client.create_empty_handle(), shape.clone(), dtype)
    });

    let flat_inputs: Vec<_> = inputs.iter().cloned().flat_map(Storage::into_vec).collect();
    let description = CustomOpIr::new(name, &flat_inputs, &output.clone().into_vec());
    let op = CustomOp::<B> { name, inputs, output, body: Box::new(body) };
    let results = client.register(streams, OperationIr::Custom(description), op);
    if shape.num_elements() >= super::LARGE_RESULT {
        client.flush_queue();
    }
    Storage::from_tensors(format, results)
}

impl<B: FusionBackend + InterleavedOps> InterleavedOps for Fusion<B> {
    fn interleaved_elementwise(
        op: ElementwiseOp,
        operands: Inputs<Self>,
    ) -> Storage<FloatTensor<Self>> {
        let shape = broadcast_shape(&operands);
        custom_op::<B>(
            "complex_elementwise",
            operands,
            op.result_format(),
            shape,
            move |operands| B::interleaved_elementwise(op, operands),
        )
    }
}
