//! Gradient clipping that keeps each gradient's phase.

use alloc::collections::BTreeSet;
use alloc::vec;

use burn::module::{AutodiffModule, ModuleVisitor, Param, ParamId};
use burn::optim::GradientsParams;
use burn::prelude::*;
use burn::tensor::TensorMetadata;
use burn::tensor::backend::AutodiffBackend;
use burn_complex::backend::Format;
use burn_complex::contract::dtype::promote;
use burn_complex::contract::{Form, Values, exactly, only};
use burn_complex::ops::fused::{Arithmetic, Comparison, Operand, Output, Port, Z, evaluate, map};

use crate::storage::{loaded_real, stored_real};

/// Scales all gradients of `module` by one factor, so that their joint norm is at most `max_norm`, as
/// `torch.nn.utils.clip_grad_norm_` does. Returns the norm before clipping, without waiting for the device.
///
/// Burn's own clipping scales the real and imaginary parts separately, which changes the phase. If any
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
    let Some(energy) = energy else {
        return Tensor::zeros([1], &module.devices().pop().unwrap_or_default());
    };
    module.visit(&mut Each::<B>::new(gradients, Step::Scale(&energy, max_norm)));
    loaded_real(map::<B::InnerBackend, 1>(NAME, [energy], Format::Real, |[energy]| {
        Z::from_real(energy.re.sqrt() * energy.im)
    }))
}

const NAME: &str = "clip_grad_norm";
/// Added to the norm before dividing, as in PyTorch.
const EPSILON: f64 = 1e-6;

/// A sum of squares that may overflow a float, stored as a pair `(re, im)` that stands for `re·im²`.
type Energy<B> = Values<B>;

fn energy_of<B: Backend, const D: usize>(gradient: Tensor<B, D>) -> Energy<B> {
    let port =
        Port { form: Form { format: Format::Interleaved, shape: [1].into() }, dims: [1; D].into() };
    let operands = vec![Operand::<B>::of(stored_real(gradient))];
    only(evaluate(NAME, operands, None, |_, floats| {
        let x = floats[0][0];
        let [down, up] = Z::from_real(x).range_factors(0.0);
        vec![Output { port, floats: vec![(x * down).square().sum(), up] }]
    }))
}

fn joined<B: Backend>(one: Energy<B>, other: Energy<B>) -> Energy<B> {
    let device = B::float_device(one.first());
    let both = promote::<B>(vec![one, other.map(|pair| B::float_to_device(pair, &device))]);
    map::<B, 2>(NAME, exactly(both), Format::Interleaved, |both| {
        let scale = both[0].im.at_least(both[1].im);
        let [one, other] = both.map(|energy| energy.re * (energy.im / scale) * (energy.im / scale));
        Z::new(one + other, scale)
    })
}

fn clipped<B: Backend, const D: usize>(
    gradient: Tensor<B, D>,
    energy: &Energy<B>,
    max_norm: f64,
) -> Tensor<B, D> {
    let (device, dtype) = (gradient.device(), gradient.dtype());
    let energy = energy.clone().map(|pair| B::float_to_device(pair, &device));
    let gradient = Operand::<B>::of(stored_real(gradient.cast(energy.dtype())));
    let port = gradient.port();
    let operands = vec![gradient, Operand { values: energy, dims: [1; D].into() }];
    let result = evaluate(NAME, operands, None, |tape, floats| {
        let (x, scale, most) = (floats[0][0], floats[1][1], tape.scalar(max_norm));
        let norm = floats[1][0].sqrt() + tape.scalar(EPSILON) / scale;
        let is_within = (norm * scale).compare(Comparison::Less, &most);
        vec![Output { port, floats: vec![(x / scale / norm * most).replace(&is_within, x)] }]
    });
    loaded_real::<B, D>(only(result)).cast(dtype)
}

enum Step<'a, B: Backend> {
    /// Adds up the squares.
    Measure(&'a mut Option<Energy<B>>),
    /// Clips, given the total sum of squares and `max_norm`.
    Scale(&'a Energy<B>, f64),
}

/// Applies a [`Step`] to each gradient, only once for a shared parameter.
struct Each<'a, B: AutodiffBackend> {
    gradients: &'a mut GradientsParams,
    step: Step<'a, B::InnerBackend>,
    seen: BTreeSet<ParamId>,
}

impl<'a, B: AutodiffBackend> Each<'a, B> {
    fn new(gradients: &'a mut GradientsParams, step: Step<'a, B::InnerBackend>) -> Self {
        Self { gradients, step, seen: BTreeSet::new() }
    }
}

impl<B: AutodiffBackend> ModuleVisitor<B> for Each<'_, B> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
        let found = self.gradients.get::<B::InnerBackend, D>(param.id);
        let found = found.filter(|gradient| !gradient.dims().contains(&0));
        let Some(gradient) = found.filter(|_| self.seen.insert(param.id)) else { return };
        match &mut self.step {
            Step::Measure(energy) => {
                let own = energy_of(gradient);
                **energy = energy.take().into_iter().chain([own]).reduce(joined::<B::InnerBackend>);
            }
            Step::Scale(energy, max_norm) => {
                self.gradients.register(param.id, clipped(gradient, energy, *max_norm));
            }
        }
    }
}
