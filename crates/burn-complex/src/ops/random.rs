//! Random tensors. On a CPU, Burn draws every value from one slow generator on one core.

use alloc::{vec, vec::Vec};

use burn_backend::tensor::{Device, FloatTensor};
use burn_backend::{Backend, DType, Distribution, Shape, TensorMetadata};

use super::sum::is_long_on_cpu;
use crate::contract::{self, prelude::*};
use crate::plan::storage::{Format, Storage};

/// Draws values. Its input is a few draws of the backend's own, which seed a generator for each task.
#[derive(Clone, Debug)]
pub(crate) struct Random {
    shape: Shape,
    distribution: Distribution,
}

/// Burn's `float_random`, which `Backend::seed` makes repeatable.
pub fn random<B: Backend>(
    shape: Shape,
    distribution: Distribution,
    device: &Device<B>,
    dtype: DType,
) -> FloatTensor<B> {
    if !is_long_on_cpu::<B>(&shape, dtype) {
        return B::float_random(shape, distribution, device, dtype.into());
    }
    let seeds = B::float_random([4].into(), Distribution::Default, device, dtype.into());
    only(contract::run::<B, _>(&Random { shape, distribution }, vec![Storage::Real(seeds)]))
        .into_first()
}

impl Op for Random {
    fn name(&self) -> &'static str {
        "random"
    }

    fn accepts(&self, inputs: &[Form]) -> bool {
        inputs == [Form { format: Format::Real, shape: [4].into() }]
    }

    fn outputs(&self, _: &[Form]) -> Vec<Form> {
        vec![Form { format: Format::Real, shape: self.shape.clone() }]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        let (device, dtype) = (B::float_device(inputs[0].first()), inputs[0].dtype().into());
        vec![Storage::Real(B::float_random(self.shape.clone(), self.distribution, &device, dtype))]
    }

    fn is_differentiable(&self, _: usize) -> bool {
        false
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        let seeds = B::view::<F>(inputs[0].first());
        let floats = crate::cpu::random::draw(
            &seeds.data[..4],
            self.distribution,
            self.shape.num_elements(),
        );
        Some(vec![Storage::Real(B::from_vec(
            floats,
            self.shape.clone(),
            &B::float_device(inputs[0].first()),
        ))])
    }
}
