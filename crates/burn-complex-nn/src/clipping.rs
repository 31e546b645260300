//! Gradient clipping that keeps each gradient's phase.

use alloc::vec::Vec;

use burn::module::{AutodiffModule, ModuleVisitor, Param, ParamId};
use burn::optim::GradientsParams;
use burn::prelude::*;
use burn::tensor::backend::AutodiffBackend;
use burn_complex::contract::dtype::working_dtype;

use crate::precision::widened;
use crate::sums::total;

/// Scales all gradients of `module` by one factor, so that their joint norm is at most `max_norm`, as
/// `torch.nn.utils.clip_grad_norm_` does. Returns the norm that they had, and waits for no device.
///
/// Burn's own clipping takes each parameter alone, and so turns the phase of a complex one. If a
/// gradient is NaN, so are the norm and all other gradients.
///
/// ```
/// # use burn::{backend::{Autodiff, Flex}, optim::GradientsParams, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::clip_grad_norm;
/// let value = Tensor::<Autodiff<Flex>, 1, Complex>::full_complex([1], c64(1.5, 2.0), &Default::default());
/// let weight = ComplexParam::from_tensor(value);
/// let loss = weight.val::<Split>().magnitude_squared();
///
/// let mut gradients = GradientsParams::from_grads(loss.backward(), &weight);
/// let norm = clip_grad_norm(&weight, &mut gradients, 1.0);
/// assert_eq!(norm.into_scalar(), 5.0);
/// ```
///
/// # Panics
/// If `max_norm` is negative or NaN.
pub fn clip_grad_norm<B: AutodiffBackend, M: AutodiffModule<B>>(
    module: &M,
    gradients: &mut GradientsParams,
    max_norm: f64,
) -> Tensor<B::InnerBackend, 1> {
    assert!(max_norm >= 0.0, "clip_grad_norm: max_norm must not be negative, got {max_norm}");
    let mut energy = None;
    module.visit(&mut Each::<B>::new(gradients, Step::Measure(&mut energy)));
    let Some(norm) = energy.map(Tensor::sqrt) else {
        return Tensor::zeros([1], &module.devices().pop().unwrap_or_default());
    };
    // Not `clamp_max`, which would hide a NaN.
    let factor = norm.full_like(max_norm) / (norm.clone() + EPSILON);
    let factor = factor.clone().mask_fill(factor.greater_elem(1.0), 1.0);
    module.visit(&mut Each::<B>::new(gradients, Step::Scale(factor)));
    norm
}

/// PyTorch's.
const EPSILON: f64 = 1e-6;

enum Step<'a, B: Backend> {
    /// Adds up the squares.
    Measure(&'a mut Option<Tensor<B, 1>>),
    Scale(Tensor<B, 1>),
}

/// Takes a step for each gradient, once even if its parameter is shared.
struct Each<'a, B: AutodiffBackend> {
    gradients: &'a mut GradientsParams,
    step: Step<'a, B::InnerBackend>,
    seen: Vec<ParamId>,
}

impl<'a, B: AutodiffBackend> Each<'a, B> {
    fn new(gradients: &'a mut GradientsParams, step: Step<'a, B::InnerBackend>) -> Self {
        Self { gradients, step, seen: Vec::new() }
    }
}

impl<B: AutodiffBackend> ModuleVisitor<B> for Each<'_, B> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
        let found = self.gradients.get::<B::InnerBackend, D>(param.id);
        let Some(gradient) = found.filter(|_| !self.seen.contains(&param.id)) else { return };
        self.seen.push(param.id);
        let (device, dtype) = (gradient.device(), gradient.dtype());
        let gradient = gradient.cast(working_dtype(dtype));
        match &mut self.step {
            Step::Measure(energy) => {
                let own = total(gradient.square());
                **energy = Some(match energy.take() {
                    None => own,
                    Some(others) => {
                        let [own, others] = widened([own.to_device(&others.device()), others]);
                        own + others
                    }
                });
            }
            Step::Scale(factor) => {
                let factor = factor.clone().cast(gradient.dtype()).to_device(&device);
                self.gradients.register(param.id, (gradient * factor.unsqueeze()).cast(dtype));
            }
        }
    }
}
