//! Puts an op into Burn's graph, where a node has one output and a fixed number of parents.
//!
//! The op's backward pass is one node, the *hub*. If the outputs hold several float tensors, each gets a
//! child node of the hub, which leaves its gradient in a shared slot for the hub to read.

use alloc::{sync::Arc, vec, vec::Vec};

use burn_autodiff::checkpoint::{base::Checkpointer, strategy::CheckpointStrategy};
use burn_autodiff::grads::Gradients;
use burn_autodiff::ops::{Backward, Ops};
use burn_autodiff::{Autodiff, NodeId};
use burn_backend::tensor::{Device, FloatTensor};
use burn_backend::{AutodiffBackend, Backend, DType, TensorMetadata};
use spin::Mutex;

use super::floats::zeros;
use super::{Form, InterleavedOps, Kept, Limits, Op, Path, Saved, Values, only, route};
use crate::plan::storage::Storage;

/// Parents per node: enough for two split operands and a bias. Any more are attached through a [`Link`].
const PARENTS: usize = 6;

type Slots<B> = Arc<Mutex<Vec<Option<FloatTensor<B>>>>>;

impl<B: InterleavedOps, C: CheckpointStrategy> InterleavedOps for Autodiff<B, C> {
    const PATH: Path = B::PATH;

    fn run<O: Op>(op: &O, inputs: Vec<Values<Self>>) -> Vec<Values<Self>> {
        record::<B, C, O>(op, inputs)
    }

    fn register<O: Op>() {
        route::add::<Self, O>();
        B::register::<O>();
    }

    fn limits(device: &Device<Self>, dtype: DType) -> Option<Limits> {
        B::limits(device, dtype)
    }
}

fn record<B: InterleavedOps, C: CheckpointStrategy, O: Op>(
    op: &O,
    inputs: Vec<Values<Autodiff<B, C>>>,
) -> Vec<Values<Autodiff<B, C>>> {
    // The backward pass may read a non-differentiable output, so it is not safe for a second derivative.
    let is_opaque = || {
        let forms: Vec<_> = inputs.iter().map(Form::of).collect();
        (0..op.outputs(&forms).len()).any(|output| !op.is_differentiable(output))
    };
    let parts = || inputs.iter().flat_map(|input| input.as_ref().into_vec());
    if !op.has_backward() && parts().any(|part| part.is_tracked())
        || B::ad_enabled(&B::float_device(&inputs[0].first().primitive)) && is_opaque()
    {
        return op.portable::<Autodiff<B, C>>(inputs);
    }
    let parents: Vec<_> =
        parts().filter(|part| part.is_tracked()).map(|part| part.node.clone()).collect();
    let targets = parts().map(|part| part.is_tracked().then_some(part.node.id)).collect();
    let wanted: Vec<_> = (inputs.iter())
        .map(|input| input.as_ref().into_vec().iter().any(|part| part.is_tracked()))
        .collect();
    // Burn frees a node's graph once no tensor refers to it, so hold the inputs' reference counts.
    let (inputs, _counts): (Vec<_>, Vec<_>) = (inputs.into_iter())
        .map(|input| {
            let counts = input.as_ref().map(|part| part.rc.clone());
            (input.map(|part| part.primitive), counts)
        })
        .unzip();
    let untracked = Autodiff::<B, C>::from_inner;
    if parents.is_empty() {
        return B::run(op, inputs).into_iter().map(|output| output.map(untracked)).collect();
    }

    let keep = |tensors: &[Values<B>], kept: fn(usize) -> Kept| -> Vec<_> {
        let needed = (0..tensors.len()).filter(|&at| op.keeps(kept(at), &wanted));
        needed.map(|at| (kept(at), tensors[at].clone())).collect()
    };
    let (forms, mut tensors) = (inputs.iter().map(Form::of).collect(), keep(&inputs, Kept::Input));
    let outputs = B::run(op, inputs);
    tensors.extend(keep(&outputs, Kept::Output));

    // `first` is only a placeholder value for links and for a hub with children, which are never read.
    let live: Vec<_> = (0..outputs.len()).filter(|&at| op.is_differentiable(at)).collect();
    let Some(first) = live.first().map(|&at| outputs[at].first().clone()) else {
        return outputs.into_iter().map(|output| output.map(untracked)).collect();
    };
    let (mut parents, filler, mut links) = (parents, untracked(first.clone()), Vec::new());
    let take = |parents: &mut Vec<_>| -> [_; PARENTS] {
        core::array::from_fn(|_| parents.pop().unwrap_or_else(|| filler.node.clone()))
    };
    while parents.len() > PARENTS {
        let link = Backward::<B, PARENTS>::prepare::<C>(Link, take(&mut parents));
        let link = link.compute_bound().stateless(first.clone());
        parents.push(link.node.clone());
        links.push(link);
    }

    let part_count: usize = live.iter().map(|&at| outputs[at].as_ref().into_vec().len()).sum();
    let slots = (part_count > 1).then(|| Arc::new(Mutex::new(vec![None; part_count])));
    let hub = Hub {
        op: op.clone(),
        saved: Saved { forms, wanted, used: Vec::new(), tensors },
        targets,
        outputs: live.iter().map(|&at| Form::of(&outputs[at])).collect(),
        slots: slots.clone(),
        device: B::float_device(&first),
        dtype: first.dtype(),
    };
    let hub = hub.prepare::<C>(take(&mut parents)).compute_bound().stateless(first);
    let mut count = 0;
    let mut child = |value| {
        let Some(slots) = &slots else { return hub.clone() };
        let part = Part::<B> { index: count, slots: slots.clone() };
        count += 1;
        part.prepare::<C>([hub.node.clone()]).compute_bound().stateless(value)
    };
    let wrap = |(at, output): (usize, Values<B>)| match live.contains(&at) {
        true => output.map(&mut child),
        false => output.map(untracked),
    };
    outputs.into_iter().enumerate().map(wrap).collect()
}

#[derive(Debug)]
struct Hub<B: Backend, O: Op> {
    op: O,
    saved: Saved<B>,
    /// The node of each float tensor among the inputs, if it is tracked.
    targets: Vec<Option<NodeId>>,
    outputs: Vec<Form>,
    slots: Option<Slots<B>>,
    device: Device<B>,
    dtype: DType,
}

/// Burn looks a gradient up by a tensor, of which it reads only the node.
fn key<B: Backend>(
    ops: &Ops<(), PARENTS>,
    parent: NodeId,
    placeholder: &FloatTensor<B>,
) -> Option<FloatTensor<Autodiff<B>>> {
    let node = ops.parents.iter().flatten().find(|node| node.id == parent)?.clone();
    let mut key = Autodiff::<B>::from_inner(placeholder.clone());
    key.node = node;
    Some(key)
}

/// Adds `grad` to a parent's gradient. On a CPU, Burn's own sum takes one core, and is slow on views.
fn register<B: InterleavedOps>(
    ops: &Ops<(), PARENTS>,
    graph: &mut Gradients,
    parent: NodeId,
    grad: FloatTensor<B>,
) {
    let own = || graph.remove::<B>(&key::<B>(ops, parent, &grad)?);
    let total = match (B::PATH == Path::Cpu).then(own).flatten() {
        Some(total) => B::accumulate(total, grad),
        None => grad,
    };
    graph.register::<B>(parent, total);
}

impl<B: Backend, O: Op> Hub<B, O> {
    /// Takes the only input's gradient so far out of `graph`, if each of its parts has one of its own.
    fn take_total(
        &self,
        ops: &Ops<(), PARENTS>,
        graph: &mut Gradients,
        placeholder: &FloatTensor<B>,
    ) -> Option<Values<B>> {
        let keys = (self.targets.iter()).map(|&target| {
            key::<B>(ops, target?, placeholder).filter(|key| graph.get::<B>(key).is_some())
        });
        let keys: Vec<_> = keys.collect::<Option<_>>()?;
        let parts = keys.iter().filter_map(|key| graph.remove::<B>(key));
        (self.targets[1..] != self.targets[..1])
            .then(|| Storage::from_tensors(self.saved.forms[0].format, parts))
    }
}

impl<B: InterleavedOps, O: Op> Backward<B, PARENTS> for Hub<B, O> {
    type State = ();

    fn backward(mut self, ops: Ops<(), PARENTS>, graph: &mut Gradients, _: &mut Checkpointer) {
        let mut parts = match &self.slots {
            Some(slots) => core::mem::take(&mut *slots.lock()),
            None => vec![Some(graph.consume::<B>(&ops.node))],
        }
        .into_iter();
        let grads = self.outputs.iter().map(|output| {
            let given = Storage::from_fn(output.format, || parts.next().flatten());
            self.saved.used.push(given.as_ref().into_vec().iter().any(|part| part.is_some()));
            let unused = || zeros::<B>(output.storage_shape(), &self.device, self.dtype);
            given.map(|part| part.unwrap_or_else(unused))
        });
        let grads: Vec<_> = grads.collect();
        let onto = (self.op.backward_onto::<B>())
            .and_then(|add| Some((add, self.take_total(&ops, graph, grads[0].first())?)));
        let formats: Vec<_> = self.saved.forms.iter().map(|form| form.format).collect();
        let grads = match onto {
            Some((add, total)) => vec![Some(add(total, only(grads)))],
            None => B::run_backward(&self.op, self.saved, grads),
        };

        let mut targets = self.targets.into_iter();
        for (format, grad) in formats.into_iter().zip(grads) {
            let own = Storage::from_fn(format, || targets.next().flatten());
            for (target, part) in grad.into_iter().flat_map(|grad| own.clone().zip(grad).into_vec())
            {
                if let Some(target) = target {
                    register::<B>(&ops, graph, target, part);
                }
            }
        }
    }
}

/// The node of one float tensor among the outputs. It stores its gradient in the hub's slot `index`.
#[derive(Debug)]
struct Part<B: Backend> {
    index: usize,
    slots: Slots<B>,
}

impl<B: Backend> Backward<B, 1> for Part<B> {
    type State = ();

    fn backward(self, ops: Ops<(), 1>, graph: &mut Gradients, _: &mut Checkpointer) {
        self.slots.lock()[self.index] = Some(graph.consume::<B>(&ops.node));
    }
}

/// A no-op node that groups several parents of a hub, so that their backward steps run after the hub's.
#[derive(Debug)]
struct Link;

impl<B: Backend> Backward<B, PARENTS> for Link {
    type State = ();

    fn backward(self, _: Ops<(), PARENTS>, _: &mut Gradients, _: &mut Checkpointer) {}
}
