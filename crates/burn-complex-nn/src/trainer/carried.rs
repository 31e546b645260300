//! The parameters, running statistics and moments, as the state of a recorded function.
//!
//! Adam counts each parameter's steps on the host. Parameters that have always stepped together form a
//! *cohort*; there is usually one. A recording fixes the cohorts, and takes their Adam factors as inputs.

use core::any::Any;
use std::collections::{BTreeMap, BTreeSet};

use burn::module::{AutodiffModule, ModuleMapper, ModuleVisitor, Param, ParamId, ParamMapper};
use burn::optim::{GradientsParams, LearningRate};
use burn::prelude::*;
use burn::tensor::DType;
use burn::tensor::backend::AutodiffBackend;
use burn_complex::contract::Values;
use burn_complex::replay::{Parts, Replayer, Status, Tensors};

use super::MODEL_IS_LOST;
use crate::FusedAdam;
use crate::adam::Cohorts;
use crate::storage::{loaded_real, stored_real};

type Inner<B> = <B as AutodiffBackend>::InnerBackend;

/// The cohort that some parameters were in before a step, and whether they took that step.
type Descent = (Option<usize>, bool);

pub(super) struct Carried<B: AutodiffBackend> {
    replayer: Replayer<Inner<B>>,
    /// The steps that each cohort has taken.
    times: Vec<usize>,
    /// The device and the dtype of Adam's factors.
    device: B::Device,
    dtype: DType,
}

impl<B: AutodiffBackend> Carried<B> {
    /// Takes the moments out of `adam`.
    pub fn new<M: AutodiffModule<B>>(model: &M, adam: &mut FusedAdam<M, B>) -> Self {
        let Take { parts, keys: times, dtype, .. } = Take::of(model, adam, &|_, time| time);
        let device = model.devices().into_iter().next().unwrap_or_default();
        Self { replayer: Replayer::new(parts), times, device, dtype }
    }

    pub fn status(&self) -> Status {
        self.replayer.status()
    }

    /// Puts the current tensors back into the model and its optimiser.
    pub fn fill<M: AutodiffModule<B>>(&self, model: M, adam: &mut FusedAdam<M, B>) -> M {
        model.map(&mut Put::new(self.replayer.state(), &self.times, adam))
    }

    pub fn step<M: AutodiffModule<B>>(
        &mut self,
        model: &mut Option<M>,
        adam: &mut FusedAdam<M, B>,
        rate: LearningRate,
        batch: Parts<Inner<B>>,
        evaluate: impl FnOnce(&M, Parts<Inner<B>>) -> (Tensor<Inner<B>, 1>, GradientsParams),
    ) -> Tensor<Inner<B>, 1> {
        let times = &self.times;
        let factors = times
            .iter()
            .map(|time| adam.config.factors::<Inner<B>>(rate, time + 1, &self.device, self.dtype));
        let mut input = factors.collect::<Vec<_>>().parts();
        input.append(batch);

        let mut output = self.replayer.call(input, |state, mut input| {
            let mut put = Put::new(state, times, adam);
            let filled = model.take().expect(MODEL_IS_LOST).map(&mut put);
            let cohorts = Cohorts { of: put.cohorts, factors: Tensors::join(&mut input) };
            let (loss, gradients) = evaluate(&filled, input);
            let trained = model.insert(adam.apply(rate, filled, gradients.into(), &cohorts));

            let descent = |id, time| -> Descent {
                let cohort = cohorts.of.get(&id).copied();
                (cohort, time > cohort.map_or(0, |cohort| times[cohort]))
            };
            let (Take { parts, keys, .. }, mut output) =
                (Take::of(trained, adam, &descent), loss.parts());
            output.push_setting(keys);
            (parts, output)
        });
        let descents = output.pop_setting::<Vec<Descent>>().into_iter();
        self.times = descents
            .map(|(cohort, stepped)| cohort.map_or(0, |at| times[at]) + usize::from(stepped))
            .collect();
        Tensors::join(&mut output)
    }
}

/// A quantised weight never changes, and so stays in the model.
fn is_carried<B: Backend, const D: usize>(tensor: &Tensor<B, D>) -> bool {
    !matches!(tensor.dtype(), DType::QFloat(_))
}

/// Flattens a model into `parts`. A trained parameter appears once, with its moments and its cohort.
struct Take<'a, M: AutodiffModule<B>, B: AutodiffBackend, K> {
    adam: &'a mut FusedAdam<M, B>,
    /// Maps a parameter and its step count to a key. Parameters with equal keys form a cohort.
    key_of: &'a dyn Fn(ParamId, usize) -> K,
    keys: Vec<K>,
    parts: Parts<Inner<B>>,
    seen: BTreeSet<ParamId>,
    dtype: DType,
}

impl<'a, M: AutodiffModule<B>, B: AutodiffBackend, K: PartialEq> Take<'a, M, B, K> {
    fn of(
        model: &M,
        adam: &'a mut FusedAdam<M, B>,
        key_of: &'a dyn Fn(ParamId, usize) -> K,
    ) -> Self {
        // This applies any pending update of Burn's running states.
        drop(model.clone().into_record());
        let (keys, parts, seen) = Default::default();
        let mut take = Self { adam, key_of, keys, parts, seen, dtype: DType::F32 };
        model.visit(&mut take);
        take
    }
}

impl<M: AutodiffModule<B>, B: AutodiffBackend, K: PartialEq> ModuleVisitor<B>
    for Take<'_, M, B, K>
{
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
        let value = param.val();
        let is_trained = value.is_require_grad();
        if !is_carried(&value) || is_trained && !self.seen.insert(param.id) {
            return;
        }
        if value.dtype() == DType::F64 {
            self.dtype = DType::F64;
        }
        value.inner().split_into(&mut self.parts);
        if is_trained {
            let cohort = self.adam.take_moments::<D>(param.id).map(|(time, moments)| {
                moments.split_into(&mut self.parts);
                let key = (self.key_of)(param.id, time);
                self.keys.iter().position(|known| *known == key).unwrap_or_else(|| {
                    self.keys.push(key);
                    self.keys.len() - 1
                })
            });
            self.parts.push_setting(cohort);
        }
    }
}

/// The inverse of [`Take`].
struct Put<'a, M: AutodiffModule<B>, B: AutodiffBackend> {
    parts: Parts<Inner<B>>,
    times: &'a [usize],
    adam: &'a mut FusedAdam<M, B>,
    /// Tied weights are one leaf.
    leaves: BTreeMap<ParamId, Values<B>>,
    cohorts: BTreeMap<ParamId, usize>,
}

impl<'a, M: AutodiffModule<B>, B: AutodiffBackend> Put<'a, M, B> {
    fn new(parts: Parts<Inner<B>>, times: &'a [usize], adam: &'a mut FusedAdam<M, B>) -> Self {
        Self { parts, times, adam, leaves: BTreeMap::new(), cohorts: BTreeMap::new() }
    }
}

impl<M: AutodiffModule<B>, B: AutodiffBackend> ModuleMapper<B> for Put<'_, M, B> {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<B, D>>) -> Param<Tensor<B, D>> {
        let id = param.id;
        param.map(|old| {
            if !is_carried(&old) {
                return old;
            }
            if !old.is_require_grad() {
                return Tensor::from_inner(Tensors::join(&mut self.parts));
            }
            let leaf = self.leaves.entry(id).or_insert_with(|| {
                let value = Tensor::<B, D>::from_inner(Tensors::join(&mut self.parts));
                if let Some(cohort) = self.parts.pop_setting::<Option<usize>>() {
                    self.adam.put_moments::<D>(
                        id,
                        self.times[cohort],
                        Tensors::join(&mut self.parts),
                    );
                    self.cohorts.insert(id, cohort);
                }
                stored_real(value.require_grad())
            });
            loaded_real(leaf.clone())
        })
    }
}

/// A clone with running statistics of its own. Burn's clones share theirs.
pub(super) fn independent<B: AutodiffBackend, M: AutodiffModule<B>>(model: &M) -> M {
    /// Restores each parameter's save and load mapping (such as a transpose), which `valid` drops.
    struct Savers(std::collections::VecDeque<Box<dyn Any>>);

    impl<B: Backend> ModuleVisitor<B> for Savers {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
            self.0.push_back(Box::new(param.clone().consume().2));
        }
    }

    impl<B: Backend> ModuleMapper<B> for Savers {
        fn map_float<const D: usize>(&mut self, param: Param<Tensor<B, D>>) -> Param<Tensor<B, D>> {
            let saver = self
                .0
                .pop_front()
                .and_then(|saver| saver.downcast::<ParamMapper<Tensor<B, D>>>().ok());
            Param::from_mapped_value(param.id, param.val(), *saver.expect("both go in one order"))
        }
    }

    let mut savers = Savers(Default::default());
    model.visit(&mut savers);
    M::from_inner(model.valid()).map(&mut savers)
}
