//! Puts an op with split inputs or outputs into Burn's graph, where a node has one output.
//!
//! A split result gets a hub node, whose value is a token, and a child for each part. Each child
//! leaves its gradient in a shared slot, and the hub then runs the backward pass once.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use burn_autodiff::Autodiff;
use burn_autodiff::checkpoint::{base::Checkpointer, strategy::CheckpointStrategy};
use burn_autodiff::grads::Gradients as Graph;
use burn_autodiff::ops::{Backward, Ops, OpsKind};
use burn_backend::tensor::FloatTensor;
use burn_backend::{AutodiffBackend, Backend, TensorMetadata};
use burn_complex::backend::{Format, Storage};

/// What a backward pass returns.
pub(super) struct Gradients<B: Backend> {
    pub input: Option<Storage<FloatTensor<B>>>,
    /// Of the window or the filter.
    pub weights: Option<Storage<FloatTensor<B>>>,
}

/// Takes the result's gradient, and whether the input needs one.
type BackwardFn<B> = dyn Fn(Storage<FloatTensor<B>>, bool) -> Gradients<B> + Send + Sync;

type Slots<B> = Arc<Mutex<[Option<FloatTensor<B>>; 2]>>;

/// The node whose parents are the two parts of the input and the two of the weights.
struct Hub<B: Backend> {
    backward: Box<BackwardFn<B>>,
    format: Format,
    slots: Slots<B>,
}

impl<B: Backend> fmt::Debug for Hub<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FourierTransform")
    }
}

impl<B: Backend> Backward<B, 4> for Hub<B> {
    type State = ();

    fn backward(self, ops: Ops<(), 4>, graph: &mut Graph, _: &mut Checkpointer) {
        let own = graph.consume::<B>(&ops.node);
        let zeros_like = |part: &FloatTensor<B>| {
            B::float_zeros(part.shape(), &B::float_device(part), part.dtype().into())
        };
        let parts = std::mem::take(&mut *self.slots.lock().unwrap_or_else(PoisonError::into_inner));
        let grad = match parts {
            [Some(re), Some(im)] => Storage::Split { re, im },
            [Some(re), None] => Storage::Split { im: zeros_like(&re), re },
            [None, Some(im)] => Storage::Split { re: zeros_like(&im), im },
            [None, None] => Storage::from_tensors(self.format, [own]),
        };

        let needs_input = ops.parents[..2].iter().any(Option::is_some);
        let Gradients { input, weights } = (self.backward)(grad, needs_input);
        for (parent, grad) in ops.parents.into_iter().zip(in_slots(input, weights)) {
            if let (Some(parent), Some(grad)) = (parent, grad) {
                graph.register::<B>(parent.id, grad);
            }
        }
    }
}

/// The parts of the input and of the weights, in the order of a hub's parents.
fn in_slots<T>(input: Option<Storage<T>>, weights: Option<Storage<T>>) -> [Option<T>; 4] {
    let [mut input, mut weights] =
        [input, weights].map(|tensor| tensor.into_iter().flat_map(Storage::into_vec));
    [input.next(), input.next(), weights.next(), weights.next()]
}

/// One part of a split result.
#[derive(Debug)]
struct Part<B: Backend> {
    index: usize,
    slots: Slots<B>,
    token: FloatTensor<B>,
}

impl<B: Backend> Backward<B, 1> for Part<B> {
    type State = ();

    fn backward(self, ops: Ops<(), 1>, graph: &mut Graph, _: &mut Checkpointer) {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let is_first = slots.iter().all(Option::is_none);
        slots[self.index] = Some(graph.consume::<B>(&ops.node));
        // The hub must find a gradient; a second one would only cost an addition.
        if let ([Some(hub)], true) = (ops.parents, is_first) {
            graph.register::<B>(hub.id, self.token);
        }
    }
}

/// Records that `output` was computed from `input` and `weights`.
pub(super) fn track<B: Backend, C: CheckpointStrategy>(
    input: Storage<FloatTensor<Autodiff<B, C>>>,
    weights: Option<Storage<FloatTensor<Autodiff<B, C>>>>,
    output: Storage<FloatTensor<B>>,
    backward: impl Fn(Storage<FloatTensor<B>>, bool) -> Gradients<B> + Send + Sync + 'static,
) -> Storage<FloatTensor<Autodiff<B, C>>> {
    // A node has a fixed number of parents, so an untracked one stands in for each that is absent.
    let parents = in_slots(Some(input), weights).map(|parent| {
        parent.unwrap_or_else(|| Autodiff::<B, C>::from_inner(output.first().clone()))
    });
    let slots = Slots::<B>::default();
    let hub = Hub { backward: Box::new(backward), format: output.format(), slots: slots.clone() };
    let nodes = parents.each_ref().map(|parent| parent.node.clone());
    let hub = match hub.prepare::<C>(nodes).compute_bound().stateful() {
        OpsKind::Tracked(hub) => hub,
        OpsKind::UnTracked(_) => return output.map(Autodiff::<B, C>::from_inner),
    };
    if output.format() != Format::Split {
        return Storage::from_tensors(output.format(), [hub.finish((), output.into_first())]);
    }

    let token = B::float_empty([1].into(), &B::float_device(output.first()), output.dtype().into());
    let hub = hub.finish((), token.clone());
    let parts = output.into_vec().into_iter().enumerate().map(|(index, value)| {
        let part = Part { index, slots: slots.clone(), token: token.clone() };
        part.prepare::<C>([hub.node.clone()]).compute_bound().stateless(value)
    });
    Storage::from_tensors(Format::Split, parts)
}
