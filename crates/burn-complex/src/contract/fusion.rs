//! Under Burn's Fusion, each op is queued as one custom op that runs on the inner backend.

use alloc::vec::Vec;
use core::cell::Cell;
use core::fmt;

use burn_backend::tensor::Device;
use burn_backend::{DType, TensorMetadata};
use burn_fusion::stream::{Operation, OperationStreams};
use burn_fusion::{Fusion, FusionBackend, FusionRuntime};
use burn_ir::{CustomOpIr, HandleContainer, OperationIr, TensorId, TensorIr};

use super::checks::admit;
use super::cube::expect_outputs_fit;
use super::{Form, Gradients, InterleavedOps, Limits, Op, Path, Saved, Values, is_large, route};
use crate::plan::storage::Storage;

impl<B: FusionBackend + InterleavedOps> InterleavedOps for Fusion<B> {
    const PATH: Path = B::PATH;

    fn run<O: Op>(op: &O, inputs: Vec<Values<Self>>) -> Vec<Values<Self>> {
        queue::<B, O>(op, inputs)
    }

    fn run_backward<O: Op>(
        op: &O,
        saved: Saved<Self>,
        grads: Vec<Values<Self>>,
    ) -> Gradients<Self> {
        match op.queues_own_backward(&saved.forms, &Form::of(&grads[0])) {
            true => op.backward::<Self>(&saved, grads),
            false => queue_backward::<B, O>(op, saved, grads),
        }
    }

    fn register<O: Op>() {
        route::add::<Self, O>();
        B::register::<O>();
    }

    fn limits(device: &Device<Self>, dtype: DType) -> Option<Limits> {
        B::limits(device, dtype)
    }
}

/// Maps the inputs to the outputs on the inner backend.
type Body<B> = Box<dyn Fn(Vec<Values<B>>) -> Vec<Values<B>> + Send + Sync>;

struct Queued<B: FusionBackend> {
    name: &'static str,
    body: Body<B>,
    inputs: Vec<Storage<TensorIr>>,
    outputs: Vec<TensorIr>,
}

impl<B: FusionBackend> fmt::Debug for Queued<B> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

impl<B: FusionBackend> Operation<B::FusionRuntime> for Queued<B> {
    fn execute(
        &self,
        handles: &mut HandleContainer<<B::FusionRuntime as FusionRuntime>::FusionHandle>,
    ) {
        let inputs = (self.inputs.iter())
            .map(|input| input.as_ref().map(|tensor| handles.get_float_tensor::<B>(tensor)))
            .collect();
        let results = (self.body)(inputs).into_iter().flat_map(Storage::into_vec);
        for (output, result) in self.outputs.iter().zip(results) {
            handles.register_float_tensor::<B>(&output.id, result);
        }
    }
}

/// Whether any of `inputs` was created since this thread's previous call, judging by the rising tensor ids.
fn continues_expression<B: FusionBackend>(inputs: &[Values<Fusion<B>>]) -> bool {
    std::thread_local!(static LAST_ASKED: Cell<Option<TensorId>> = const { Cell::new(None) });
    let last = LAST_ASKED.replace(Some(inputs[0].first().client.create_empty_handle()));
    inputs.iter().any(|input| Some(input.first().id) > last)
}

fn queue<B: FusionBackend + InterleavedOps, O: Op>(
    op: &O,
    inputs: Vec<Values<Fusion<B>>>,
) -> Vec<Values<Fusion<B>>> {
    let forms = admit::<Fusion<B>>(op, &inputs);
    let (client, dtype) = (inputs[0].first().client.clone(), inputs[0].dtype());
    // Check here: once the op is queued, the panic would be on Fusion's own thread.
    let limits = B::limits(client.device(), DType::F32);
    if let Some(limits) = limits {
        expect_outputs_fit(op, &forms, dtype, limits.buffer_bytes);
    }
    // The size threshold is doubled, since a chain of float ops takes more host time than one launch.
    let is_long = || is_large(forms.iter().map(|form| form.shape.num_elements() / 2));
    let joins = op.is_worth_joining(limits.is_some_and(|limits| limits.is_shader)) && is_long();
    if joins && !continues_expression::<B>(&inputs) {
        // With several independent chains queued, Fusion's search takes longer than running them. So make it
        // launch its queue before a new chain starts. This does not wait for the device.
        let device = client.device().clone();
        client.sync(move || B::start_queued(&device));
    }
    if joins || !op.has_kernels(B::PATH) {
        return op.portable::<Fusion<B>>(inputs);
    }
    let own = op.clone();
    queue_body::<B>(op.name(), inputs, &forms, Box::new(move |inputs| B::run(&own, inputs)))
}

/// Queues all of a backward pass as one op, so that its steps and their temporaries cost Fusion nothing.
fn queue_backward<B: FusionBackend + InterleavedOps, O: Op>(
    op: &O,
    Saved { forms, wanted, used, tensors }: Saved<Fusion<B>>,
    mut grads: Vec<Values<Fusion<B>>>,
) -> Gradients<Fusion<B>> {
    let outputs: Vec<_> = forms
        .iter()
        .zip(&wanted)
        .filter(|(_, wanted)| **wanted)
        .map(|(form, _)| form.clone())
        .collect();
    let (kept, tensors): (Vec<_>, Vec<_>) = tensors.into_iter().unzip();
    let (own, count, is_wanted) = (op.clone(), grads.len(), wanted.clone());
    let body = move |mut grads: Vec<Values<B>>| {
        let tensors = kept.iter().copied().zip(grads.split_off(count)).collect();
        let saved =
            Saved { forms: forms.clone(), wanted: wanted.clone(), used: used.clone(), tensors };
        let found = B::run_backward(&own, saved, grads).into_iter().zip(&forms).zip(&wanted);
        let checked = found.filter(|(_, wanted)| **wanted).map(|((grad, form), _)| {
            // Fusion has been promised these.
            grad.filter(|grad| Form::of(grad) == *form)
                .unwrap_or_else(|| panic!("{}: a gradient is not {form:?}", own.name()))
        });
        checked.collect()
    };
    grads.extend(tensors);
    let mut found = queue_body::<B>(op.name(), grads, &outputs, Box::new(body)).into_iter();
    is_wanted.into_iter().map(|is_wanted| is_wanted.then(|| found.next())?).collect()
}

/// `body` must give outputs of these forms, in the first input's dtype.
fn queue_body<B: FusionBackend>(
    name: &'static str,
    inputs: Vec<Values<Fusion<B>>>,
    forms: &[Form],
    body: Body<B>,
) -> Vec<Values<Fusion<B>>> {
    let (client, dtype) = (inputs[0].first().client.clone(), inputs[0].dtype());
    let streams =
        OperationStreams::with_inputs(inputs.iter().flat_map(|input| input.as_ref().into_vec()));
    let inputs: Vec<_> = inputs.into_iter().map(|input| input.map(|t| t.into_ir())).collect();
    let describe = |form: &Form| {
        let part = || TensorIr::uninit(client.create_empty_handle(), form.storage_shape(), dtype);
        Storage::from_fn(form.format, part).into_vec()
    };
    let outputs: Vec<_> = forms.iter().flat_map(describe).collect();

    let parts: Vec<_> = inputs.iter().cloned().flat_map(Storage::into_vec).collect();
    let starts_now = is_large(parts.iter().chain(&outputs).map(|part| part.shape.num_elements()));
    let description = OperationIr::Custom(CustomOpIr::new(name, &parts, &outputs));
    let queued = Queued::<B> { name, body, inputs, outputs };
    let mut results = client.register(streams, description, queued).into_iter();
    if starts_now {
        client.flush_queue();
    }
    forms.iter().map(|form| Storage::from_tensors(form.format, &mut results)).collect()
}
