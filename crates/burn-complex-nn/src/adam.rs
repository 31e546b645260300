//! Adam in a few launches.

use alloc::collections::BTreeMap;
use alloc::{vec, vec::Vec};

use burn::module::{AutodiffModule, ModuleMapper, ModuleVisitor, Param, ParamId};
use burn::optim::adaptor::{GradAdaptor, OptimizerAdaptor};
use burn::optim::record::AdaptorRecord;
use burn::optim::{
    Adam, AdamState, AdaptiveMomentumState, GradientsParams, LearningRate, MultiGradientsParams,
    Optimizer, SimpleOptimizer,
};
use burn::prelude::*;
use burn::tensor::TensorMetadata;
use burn::tensor::backend::AutodiffBackend;
use burn_complex::contract::{Values, exactly, limits};
use burn_complex::ops::pass::{Arithmetic, Operand, Output, Pass, evaluate};
use num_traits::Float;

use crate::formula::real_operand;
use crate::storage::{loaded_real, stored_real};

/// A parameter's value, gradient and moments, and all but the gradient again.
const BUFFERS_PER_PARAMETER: usize = 7;
/// More would make more kinds of group, and each is a kernel to compile.
const MOST_IN_A_LAUNCH: usize = 4;

/// The configuration of a [`FusedAdam`], with the defaults of Burn's `AdamConfig`.
#[derive(Config, Debug)]
pub struct FusedAdamConfig {
    /// How slowly the mean of the gradients moves.
    #[config(default = 0.9)]
    pub beta_1: f64,
    /// How slowly the mean of their squares moves.
    #[config(default = 0.999)]
    pub beta_2: f64,
    /// Added to the root of the latter.
    #[config(default = 1e-5)]
    pub epsilon: f64,
    /// This much of each parameter is added to its gradient.
    #[config(default = 0.0)]
    pub weight_decay: f64,
}

/// Burn's Adam as one op for several parameters, where Burn's takes a dozen for each. That matters when
/// a step goes at the host's pace. It suits any module, and the two can load each other's records.
/// The moments of half-precision parameters are kept in f32. Unlike Burn's, it keeps tied weights together.
///
/// ```
/// # use burn::{backend::{Autodiff, Flex}, optim::{GradientsParams, Optimizer}, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::FusedAdamConfig;
/// let weight = ComplexParam::from_tensor(Tensor::<Autodiff<Flex>, 1, Complex>::ones([1], &Default::default()));
/// let mut optimizer = FusedAdamConfig::new().init();
///
/// let loss = weight.val::<Split>().magnitude_squared();
/// let gradients = GradientsParams::from_grads(loss.backward(), &weight);
/// let weight = optimizer.step(0.25, weight, gradients);
/// assert!((weight.re.val().into_scalar() - 0.75).abs() < 1e-4);
/// ```
#[derive(Clone)]
pub struct FusedAdam<M: AutodiffModule<B>, B: AutodiffBackend> {
    config: FusedAdamConfig,
    states: States<M, B>,
}

type States<M, B> = <OptimizerAdaptor<Adam, M, B> as Optimizer<M, B>>::Record;

impl FusedAdamConfig {
    /// A new optimiser.
    pub fn init<B: AutodiffBackend, M: AutodiffModule<B>>(&self) -> FusedAdam<M, B> {
        let Self { beta_1, beta_2, epsilon, weight_decay } = *self;
        for (name, beta) in [("beta_1", beta_1), ("beta_2", beta_2)] {
            assert!(
                (0.0..1.0).contains(&beta),
                "FusedAdam: {name} must be from 0 to below 1, got {beta}"
            );
        }
        for (name, value) in [("epsilon", epsilon), ("weight_decay", weight_decay)] {
            assert!(value >= 0.0, "FusedAdam: {name} must not be negative, got {value}");
        }
        FusedAdam { config: self.clone(), states: Default::default() }
    }

    /// The new values and moments of parameters that are [alike](Update::is_like).
    fn advance<B: Backend>(&self, rate: LearningRate, group: Vec<Update<B>>) -> Vec<Advanced<B>> {
        let (time, stride) = (group[0].time, group[0].operands.len());
        let correction = |beta: f64| 1.0 - Float::powf(beta, time as f64);
        let root = Float::sqrt(correction(self.beta_2));
        let (ids, operands): (Vec<_>, Vec<_>) =
            group.into_iter().map(|update| (update.id, update.operands)).unzip();
        let port = operands[0][0].port();

        let mut results = evaluate(
            "FusedAdam",
            operands.into_iter().flatten().collect(),
            None,
            |tape, floats| {
                let [rate, epsilon, decay] =
                    [rate * root / correction(self.beta_1), self.epsilon * root, self.weight_decay]
                        .map(|value| tape.scalar(value));
                let betas = [self.beta_1, self.beta_2]
                    .map(|beta| [beta, 1.0 - beta].map(|share| tape.scalar(share)));
                let each = floats.chunks(stride).flat_map(|given| {
                    let (value, grad) = (given[0][0], given[1][0]);
                    let grad = if self.weight_decay == 0.0 { grad } else { grad + value * decay };
                    let [first, second] = [(0, grad), (1, grad.square())].map(|(at, new)| {
                        let [kept, added] = betas[at];
                        given.get(2 + at).map_or(new * added, |old| old[0] * kept + new * added)
                    });
                    [value - rate * first / (second.sqrt() + epsilon), first, second]
                });
                each.map(|float| Output { port: port.clone(), floats: vec![float] }).collect()
            },
        );
        ids.into_iter()
            .map(|id| Advanced { id, time, tensors: exactly(results.drain(..3).collect()) })
            .collect()
    }
}

/// A parameter that has a gradient.
struct Update<B: Backend> {
    id: ParamId,
    /// The number of this step, from one.
    time: usize,
    /// Its values, its gradient and, after the first step, its moments.
    operands: Vec<Operand<B>>,
}

impl<B: Backend> Update<B> {
    fn is_like(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|update| update.operands[0].values.first());
        (self.time, &self.operands[0].dims) == (other.time, &other.operands[0].dims)
            && (own.dtype(), B::float_device(own)) == (others.dtype(), B::float_device(others))
    }
}

struct Advanced<B: Backend> {
    id: ParamId,
    time: usize,
    /// The values, and the two moments.
    tensors: [Values<B>; 3],
}

struct Gather<'a, M: AutodiffModule<B>, B: AutodiffBackend> {
    gradients: GradAdaptor,
    states: &'a mut States<M, B>,
    groups: Vec<Vec<Update<B::InnerBackend>>>,
}

impl<M: AutodiffModule<B>, B: AutodiffBackend> ModuleVisitor<B> for Gather<'_, M, B> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
        let found = self.gradients.remove::<B::InnerBackend, D>(param.id);
        let Some((grad, device)) = found.filter(|(grad, _)| !grad.dims().contains(&0)) else {
            return;
        };
        let (value, mut time) = (param.val().inner(), 1);
        let (dims, mut tensors) = (value.dims(), vec![value, grad]);
        if let Some(record) = self.states.remove(&param.id) {
            let old = record.into_state::<D>().momentum;
            assert!(
                old.max_moment_2.is_none(),
                "FusedAdam: the record is of AMSGrad, which this optimiser lacks; use Burn's Adam"
            );
            time += old.time;
            tensors.extend([old.moment_1, old.moment_2]);
        }
        let operands = tensors.into_iter().map(|tensor| {
            assert!(
                tensor.dims() == dims,
                "FusedAdam: a parameter is {dims:?}, and its gradient or state {:?}; use a new optimiser",
                tensor.dims()
            );
            real_operand(if tensor.device() == device { tensor } else { tensor.to_device(&device) }, &dims)
        });
        let update = Update { id: param.id, time, operands: operands.collect() };
        let buffers =
            limits::<B::InnerBackend, Pass>(&device).map_or(usize::MAX, |limits| limits.buffers);
        let most = (buffers / BUFFERS_PER_PARAMETER).min(MOST_IN_A_LAUNCH);
        let has_room = |group: &&mut Vec<_>| group.len() < most;
        match self.groups.iter_mut().filter(has_room).find(|group| update.is_like(&group[0])) {
            Some(group) => group.push(update),
            None => self.groups.push(vec![update]),
        }
    }
}

/// Files each result under its parameter, which knows its rank.
struct Scatter<'a, M: AutodiffModule<B>, B: AutodiffBackend> {
    results: Vec<Advanced<B::InnerBackend>>,
    states: &'a mut States<M, B>,
    values: GradientsParams,
}

impl<M: AutodiffModule<B>, B: AutodiffBackend> ModuleVisitor<B> for Scatter<'_, M, B> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
        let Some(at) = self.results.iter().position(|result| result.id == param.id) else { return };
        let Advanced { id, time, tensors } = self.results.swap_remove(at);
        let [value, first, second] = tensors.map(loaded_real::<B::InnerBackend, D>);
        self.values.register(id, value.cast(param.val().dtype()));
        let state = AdamState::new(AdaptiveMomentumState::new(time, first, second));
        self.states.insert(id, AdaptorRecord::from_state(state));
    }
}

/// Takes a "gradient" for the new value, so that Burn's adaptor marks it as it marks any parameter.
#[derive(Clone)]
struct Replace;

impl<B: Backend> SimpleOptimizer<B> for Replace {
    type State<const D: usize> = ();

    fn step<const D: usize>(
        &self,
        _: LearningRate,
        _: Tensor<B, D>,
        value: Tensor<B, D>,
        _: Option<()>,
    ) -> (Tensor<B, D>, Option<()>) {
        (value, None)
    }

    fn to_device<const D: usize>((): (), _: &B::Device) {}
}

/// Gives each copy of a tied parameter the tensor of the first, which alone Burn's adaptor replaces. They
/// are then one leaf again, whose gradient sums theirs.
struct Tie<B: Backend>(BTreeMap<ParamId, Values<B>>);

impl<B: Backend> ModuleMapper<B> for Tie<B> {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<B, D>>) -> Param<Tensor<B, D>> {
        if !param.is_require_grad() {
            return param;
        }
        let (id, tensor, mapper) = param.consume();
        let first = self.0.entry(id).or_insert_with(|| stored_real(tensor));
        Param::from_mapped_value(id, loaded_real(first.clone()), mapper)
    }
}

impl<M: AutodiffModule<B>, B: AutodiffBackend> FusedAdam<M, B> {
    fn apply(&mut self, rate: LearningRate, module: M, gradients: GradAdaptor) -> M {
        let mut gather = Gather::<M, B> { gradients, states: &mut self.states, groups: Vec::new() };
        module.visit(&mut gather);
        let results =
            gather.groups.into_iter().flat_map(|group| self.config.advance(rate, group)).collect();
        let mut scatter =
            Scatter::<M, B> { results, states: &mut self.states, values: GradientsParams::new() };
        module.visit(&mut scatter);
        let module = OptimizerAdaptor::<_, M, B>::from(Replace).step(rate, module, scatter.values);
        module.map(&mut Tie::<B>(BTreeMap::new()))
    }
}

impl<M: AutodiffModule<B>, B: AutodiffBackend> Optimizer<M, B> for FusedAdam<M, B> {
    type Record = States<M, B>;

    fn step(&mut self, rate: LearningRate, module: M, gradients: GradientsParams) -> M {
        self.apply(rate, module, gradients.into())
    }

    fn step_multi(&mut self, rate: LearningRate, module: M, gradients: MultiGradientsParams) -> M {
        self.apply(rate, module, gradients.into())
    }

    fn to_record(&self) -> Self::Record {
        self.states.clone()
    }

    fn load_record(self, states: Self::Record) -> Self {
        Self { states, ..self }
    }
}
