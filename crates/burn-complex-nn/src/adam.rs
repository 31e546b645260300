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
use burn::tensor::backend::{AutodiffBackend, DeviceId, DeviceOps};
use burn::tensor::ops::FloatTensorOps;
use burn::tensor::{DType, TensorMetadata};
use burn_complex::contract::dtype::working_dtype;
use burn_complex::contract::{Values, exactly, limits};
use burn_complex::ops::fused::{Arithmetic, Fused, Operand, Output, evaluate};
use num_traits::Float;

use crate::formula::real_operand;
use crate::storage::{loaded_real, stored_real};

/// Four inputs (value, gradient and two moments) and three outputs (value and two moments).
const BUFFERS_PER_PARAMETER: usize = 7;
/// The most parameters per launch. Each group size is another kernel to compile.
const MOST_IN_A_LAUNCH: usize = 4;

/// The configuration of a [`FusedAdam`], with the defaults of Burn's `AdamConfig`.
#[derive(Config, Debug)]
pub struct FusedAdamConfig {
    /// The decay rate of the first moment, the running mean of the gradients.
    #[config(default = 0.9)]
    pub beta_1: f64,
    /// The decay rate of the second moment, the running mean of the squared gradients.
    #[config(default = 0.999)]
    pub beta_2: f64,
    /// Added to the square root of the second moment.
    #[config(default = 1e-5)]
    pub epsilon: f64,
    /// This much of each parameter is added to its gradient.
    #[config(default = 0.0)]
    pub weight_decay: f64,
    /// As in AdamW: each step first shrinks each parameter by this times the rate.
    pub decoupled_weight_decay: Option<f64>,
}

/// Adam with one op for several parameters, where Burn's takes a dozen ops for each. That matters when launch
/// overhead limits a step. It suits any module, and its records are interchangeable with Burn's. The moments
/// of half-precision parameters are kept in f32. Unlike Burn's, it keeps tied weights tied.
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
    pub(crate) config: FusedAdamConfig,
    states: States<M, B>,
}

type States<M, B> = <OptimizerAdaptor<Adam, M, B> as Optimizer<M, B>>::Record;

impl FusedAdamConfig {
    /// A new optimiser.
    pub fn init<B: AutodiffBackend, M: AutodiffModule<B>>(&self) -> FusedAdam<M, B> {
        let Self { beta_1, beta_2, epsilon, weight_decay, decoupled_weight_decay } = *self;
        for (name, beta) in [("beta_1", beta_1), ("beta_2", beta_2)] {
            assert!(
                (0.0..1.0).contains(&beta),
                "FusedAdam: {name} must be from 0 to below 1, got {beta}"
            );
        }
        for (name, value) in [
            ("epsilon", epsilon),
            ("weight_decay", weight_decay),
            ("decoupled_weight_decay", decoupled_weight_decay.unwrap_or(0.0)),
        ] {
            assert!(value >= 0.0, "FusedAdam: {name} must not be negative, got {value}");
        }
        FusedAdam { config: self.clone(), states: Default::default() }
    }

    /// The *factors* of step number `time`: the bias-corrected rate and epsilon, and the decoupled decay's
    /// multiplier. They are a tensor, so that a replay can be given new values.
    pub(crate) fn factors<B: Backend>(
        &self,
        rate: LearningRate,
        time: usize,
        device: &B::Device,
        dtype: DType,
    ) -> Tensor<B, 1> {
        let correction = |beta: f64| 1.0 - Float::powf(beta, time as f64);
        let root = Float::sqrt(correction(self.beta_2));
        let shrink = 1.0 - rate * self.decoupled_weight_decay.unwrap_or(0.0);
        Tensor::from_data(
            [rate * root / correction(self.beta_1), self.epsilon * root, shrink],
            (device, dtype),
        )
    }

    /// The new values and moments of parameters of one [`Kind`] and shape.
    fn advance<B: Backend>(
        &self,
        factors: Tensor<B, 1>,
        group: Vec<Update<B>>,
    ) -> Vec<(ParamId, Advanced<B>)> {
        let (time, stride) = (group[0].time, group[0].operands.len());
        let (ids, operands): (Vec<_>, Vec<_>) =
            group.into_iter().map(|update| (update.id, update.operands)).unzip();
        let port = operands[0][0].port();
        let factors = real_operand(factors, &vec![1; port.dims.rank()]);

        let mut results = evaluate(
            "FusedAdam",
            operands.into_iter().flatten().chain([factors]).collect(),
            None,
            |tape, floats| {
                let (factors, floats) = floats.split_last().expect("they are the last operand");
                let ([rate, epsilon, shrink], decay) =
                    (exactly(factors.clone()), tape.scalar(self.weight_decay));
                let betas = [self.beta_1, self.beta_2]
                    .map(|beta| [beta, 1.0 - beta].map(|share| tape.scalar(share)));
                let each = floats.chunks(stride).flat_map(|given| {
                    let (value, grad) = (given[0][0], given[1][0]);
                    let grad = if self.weight_decay == 0.0 { grad } else { grad + value * decay };
                    let [first, second] = [(0, grad), (1, grad.square())].map(|(at, new)| {
                        let [kept, added] = betas[at];
                        given.get(2 + at).map_or(new * added, |old| old[0] * kept + new * added)
                    });
                    let value = self.decoupled_weight_decay.map_or(value, |_| value * shrink);
                    [value - rate * first / (second.sqrt() + epsilon), first, second]
                });
                each.map(|float| Output { port: port.clone(), floats: vec![float] }).collect()
            },
        );
        ids.into_iter()
            .map(|id| (id, Advanced { time, tensors: exactly(results.drain(..3).collect()) }))
            .collect()
    }
}

/// Each parameter's cohort, and each cohort's [factors](FusedAdamConfig::factors), already on the device.
#[derive(Default)]
pub(crate) struct Cohorts<B: Backend> {
    pub of: BTreeMap<ParamId, usize>,
    pub factors: Vec<Tensor<B, 1>>,
}

/// A parameter that has a gradient.
struct Update<B: Backend> {
    id: ParamId,
    /// The number of this step, from one.
    time: usize,
    cohort: Option<usize>,
    /// Its values, its gradient and, after the first step, its moments.
    operands: Vec<Operand<B>>,
}

/// Parameters of one kind use the same factors.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    time: usize,
    cohort: Option<usize>,
    dtype: &'static str,
    device: DeviceId,
}

impl<B: Backend> Update<B> {
    fn kind(&self) -> Kind {
        let values = self.operands[0].values.first();
        let (dtype, device) = (values.dtype().name(), B::float_device(values).id());
        Kind { time: self.time, cohort: self.cohort, dtype, device }
    }
}

struct Advanced<B: Backend> {
    time: usize,
    /// The values, and the two moments.
    tensors: [Values<B>; 3],
}

struct Gather<'a, M: AutodiffModule<B>, B: AutodiffBackend> {
    gradients: GradAdaptor,
    adam: &'a mut FusedAdam<M, B>,
    cohorts: &'a BTreeMap<ParamId, usize>,
    groups: Vec<Vec<Update<B::InnerBackend>>>,
    /// The latest group of each kind and shape.
    latest: BTreeMap<(Kind, Vec<usize>), usize>,
}

impl<M: AutodiffModule<B>, B: AutodiffBackend> ModuleVisitor<B> for Gather<'_, M, B> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
        let found = self.gradients.remove::<B::InnerBackend, D>(param.id);
        let Some((grad, device)) = found.filter(|(grad, _)| !grad.dims().contains(&0)) else {
            return;
        };
        let (value, mut time) = (param.val().inner(), 1);
        let (dims, mut tensors) = (value.dims(), vec![value, grad]);
        if let Some((taken, moments)) = self.adam.take_moments(param.id) {
            time += taken;
            tensors.extend(moments);
        }
        let operands = tensors.into_iter().map(|tensor| {
            assert!(
                tensor.dims() == dims,
                "FusedAdam: a parameter is {dims:?}, and its gradient or state {:?}; use a new optimiser",
                tensor.dims()
            );
            real_operand(if tensor.device() == device { tensor } else { tensor.to_device(&device) }, &dims)
        });
        let update = Update {
            id: param.id,
            time,
            cohort: self.cohorts.get(&param.id).copied(),
            operands: operands.collect(),
        };
        let buffers = limits::<B::InnerBackend, Fused>(&device, DType::F32)
            .map_or(usize::MAX, |limits| limits.buffers);
        // One more buffer holds the factors.
        let most = ((buffers - 1) / BUFFERS_PER_PARAMETER).min(MOST_IN_A_LAUNCH);
        let latest = self.latest.entry((update.kind(), dims.into())).or_insert(usize::MAX);
        match self.groups.get_mut(*latest).filter(|group| group.len() < most) {
            Some(group) => group.push(update),
            None => {
                *latest = self.groups.len();
                self.groups.push(vec![update]);
            }
        }
    }
}

/// Stores each result by visiting its parameter, since only the visitor knows the tensor's rank.
struct Scatter<'a, M: AutodiffModule<B>, B: AutodiffBackend> {
    results: BTreeMap<ParamId, Advanced<B::InnerBackend>>,
    adam: &'a mut FusedAdam<M, B>,
    values: GradientsParams,
}

impl<M: AutodiffModule<B>, B: AutodiffBackend> ModuleVisitor<B> for Scatter<'_, M, B> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
        let Some((id, Advanced { time, tensors })) = self.results.remove_entry(&param.id) else {
            return;
        };
        let [value, first, second] = tensors.map(loaded_real::<B::InnerBackend, D>);
        self.values.register(id, value.cast(param.val().dtype()));
        self.adam.put_moments(id, time, [first, second]);
    }
}

/// An optimiser that takes the "gradient" as the new value, so that Burn's adaptor installs it as usual.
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

/// Gives every copy of a tied parameter the first copy's tensor, since Burn's adaptor updates only the first.
/// The copies are then one leaf again, whose gradient is the sum over all uses.
pub(crate) fn tied<B: Backend, M: Module<B>>(module: M) -> M {
    module.map(&mut Tie::<B>(BTreeMap::new()))
}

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
    /// The steps that a parameter has taken, and its moments.
    pub(crate) fn take_moments<const D: usize>(
        &mut self,
        id: ParamId,
    ) -> Option<(usize, [Tensor<B::InnerBackend, D>; 2])> {
        let state = self.states.remove(&id)?.into_state::<D>().momentum;
        assert!(
            state.max_moment_2.is_none(),
            "FusedAdam: the record is of AMSGrad, which this optimiser lacks; use Burn's Adam"
        );
        Some((state.time, [state.moment_1, state.moment_2]))
    }

    pub(crate) fn put_moments<const D: usize>(
        &mut self,
        id: ParamId,
        time: usize,
        [first, second]: [Tensor<B::InnerBackend, D>; 2],
    ) {
        let state = AdamState::new(AdaptiveMomentumState::new(time, first, second));
        self.states.insert(id, AdaptorRecord::from_state(state));
    }

    /// `rate` is for the parameters that are in none of the `cohorts`.
    pub(crate) fn apply(
        &mut self,
        rate: LearningRate,
        module: M,
        gradients: GradAdaptor,
        cohorts: &Cohorts<B::InnerBackend>,
    ) -> M {
        let (groups, latest) = Default::default();
        let mut gather = Gather { gradients, adam: self, cohorts: &cohorts.of, groups, latest };
        module.visit(&mut gather);
        let mut made = BTreeMap::new();
        let results = gather.groups.into_iter().flat_map(|group| {
            let Update { time, cohort, operands, .. } = &group[0];
            let factors = made.entry(group[0].kind()).or_insert_with(|| {
                let values = operands[0].values.first();
                let device = B::InnerBackend::float_device(values);
                match cohort {
                    Some(cohort) => cohorts.factors[*cohort].clone().to_device(&device),
                    None => {
                        self.config.factors(rate, *time, &device, working_dtype(values.dtype()))
                    }
                }
            });
            self.config.advance(factors.clone(), group)
        });
        let results = results.collect();
        let mut scatter = Scatter { results, adam: self, values: GradientsParams::new() };
        module.visit(&mut scatter);
        tied(OptimizerAdaptor::<_, M, B>::from(Replace).step(rate, module, scatter.values))
    }
}

impl<M: AutodiffModule<B>, B: AutodiffBackend> Optimizer<M, B> for FusedAdam<M, B> {
    type Record = States<M, B>;

    fn step(&mut self, rate: LearningRate, module: M, gradients: GradientsParams) -> M {
        self.apply(rate, module, gradients.into(), &Cohorts::default())
    }

    fn step_multi(&mut self, rate: LearningRate, module: M, gradients: MultiGradientsParams) -> M {
        self.apply(rate, module, gradients.into(), &Cohorts::default())
    }

    fn to_record(&self) -> Self::Record {
        self.states.clone()
    }

    fn load_record(self, states: Self::Record) -> Self {
        Self { states, ..self }
    }
}
