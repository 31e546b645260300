use core::f64::consts::TAU;

use burn::module::{Initializer, Param};
use burn::prelude::*;
use burn_complex::backend::Format;
use burn_complex::contract::dtype::working_dtype;
use burn_complex::linear_recurrence;
use burn_complex::ops::product::multiply;
use burn_complex::prelude::*;
use num_traits::Float;

use super::{expect_fits, one_step, parameter, uniform, widened, with_skip};
use crate::ComplexInitializer;
use crate::display::show_settings;
use crate::initializer::drawn;
use crate::shape::{expect_positive, reshaped};
use crate::storage::{loaded_real, parts, stored};

const LAYER: &str = "Lru";

/// The configuration of an [`Lru`].
#[derive(Config, Debug)]
pub struct LruConfig {
    /// The number of features, in and out.
    pub d_model: usize,
    /// The number of complex states.
    pub d_state: usize,
    /// The inner radius of the ring on which the eigenvalues start.
    #[config(default = 0.9)]
    pub r_min: f64,
    /// The outer radius of the ring. A state of radius `r` remembers about `1 / (1 − r)` steps.
    #[config(default = 0.999)]
    pub r_max: f64,
    /// The largest angle that an eigenvalue starts with. Long sequences do better with a small one.
    #[config(default = "TAU")]
    pub max_phase: f64,
}

/// The linear recurrent unit of Orvieto and others (2023): `h[t] = λ·h[t − 1] + γ·(x[t]·B)`, and
/// `y[t] = Re(h[t]·C) + D·x[t]`, where `λ = exp(−exp(ν) + i·exp(θ))` cannot leave the unit disc.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_nn::LruConfig;
/// let device = Default::default();
/// let lru = LruConfig::new(4, 16).init::<Flex>(&device);
/// let (output, state) = lru.forward(Tensor::ones([2, 100, 4], &device), None);
/// let (next, _) = lru.step(Tensor::ones([2, 4], &device), Some(state));
/// assert_eq!((output.dims(), next.dims()), ([2, 100, 4], [2, 4]));
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct Lru<B: Backend> {
    /// `ν`, as `[d_state]`.
    pub nu_log: Param<Tensor<B, 1>>,
    /// `θ`, as `[d_state]`.
    pub theta_log: Param<Tensor<B, 1>>,
    /// The logarithm of `γ`, as `[d_state]`. It starts where each state has the variance of its input.
    pub gamma_log: Param<Tensor<B, 1>>,
    /// `B`, as `[d_model, d_state]`.
    pub input: ComplexParam<B, 2>,
    /// `C`, as `[d_state, d_model]`.
    pub output: ComplexParam<B, 2>,
    /// `D`, as `[d_model]`.
    pub skip: Param<Tensor<B, 1>>,
}

impl LruConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> Lru<B> {
        let Self { d_model, d_state, r_min, r_max, max_phase } = *self;
        expect_positive(LAYER, &[("d_model", d_model), ("d_state", d_state)]);
        assert!(
            0.0 <= r_min && r_min <= r_max && r_max <= 1.0,
            "{LAYER}: r_min = {r_min} and r_max = {r_max} must rise, from 0 to 1"
        );
        assert!(
            max_phase > 0.0 && max_phase.is_finite(),
            "{LAYER}: max_phase must be positive and finite, got {max_phase}"
        );
        // Stay clear of 0 and 1, where the logarithms below are infinite.
        let least = f64::from(f32::EPSILON);
        let powers =
            uniform::<B>(d_state, [r_min * r_min, r_max * r_max], device).clamp(least, 1.0 - least);
        let normal = |shape: [usize; 2], gain: f64| {
            let std = Float::sqrt(gain / shape[0] as f64);
            ComplexInitializer::Normal { std }.init_with(shape, shape[0], shape[1], device)
        };
        drawn(Lru {
            nu_log: parameter((powers.clone().log() * -0.5).log()),
            theta_log: parameter(uniform(d_state, [least * max_phase, max_phase], device).log()),
            gamma_log: parameter((-powers + 1.0).log() * 0.5),
            input: normal([d_model, d_state], 1.0),
            output: normal([d_state, d_model], 2.0),
            skip: Initializer::Normal { mean: 0.0, std: 1.0 }.init([d_model], device),
        })
    }
}

impl<B: Backend> Lru<B> {
    /// Maps `[batch, steps, d_model]` to the same, from `state` or from zeros. It also returns the last
    /// state, as `[batch, d_state]` in at least f32.
    pub fn forward(
        &self,
        input: Tensor<B, 3>,
        state: Option<Tensor<B, 2, Complex>>,
    ) -> (Tensor<B, 3>, Tensor<B, 2, Complex>) {
        let (dims @ [batch, steps, d_model], d_state, dtype) =
            (input.dims(), self.input.dims()[1], input.dtype());
        let skip = widened(&self.skip);
        expect_fits(LAYER, &input, &skip, state.as_ref(), [batch, d_state]);
        if dims.contains(&0) {
            let zeros = || Tensor::zeros([batch, d_state], (&skip.device(), working_dtype(dtype)));
            return (input, state.unwrap_or_else(zeros));
        }

        let gate = Tensor::<B, 1, Complex>::from_parts(
            -widened(&self.nu_log).exp(),
            widened(&self.theta_log).exp(),
        )
        .exp();
        let weight = self.input.value().mul_real(widened(&self.gamma_log).exp().unsqueeze());
        let drive = Tensor::real_matmul(reshaped(input.clone(), [batch * steps, d_model]), weight);
        let initial = state.map(|state| state.unsqueeze_dim(1));
        let states =
            linear_recurrence(gate.unsqueeze(), drive.reshape([batch, steps, d_state]), initial, 1);

        let operands =
            [stored(states.clone().reshape([batch * steps, d_state])), parts(&self.output)];
        let response = loaded_real::<B, 2>(multiply::<B>(LAYER, operands, None, Format::Real));
        (
            with_skip(LAYER, reshaped(response, dims), input, skip),
            states.narrow(1, steps - 1, 1).reshape([batch, d_state]),
        )
    }

    /// [`Self::forward`] for one step of `[batch, d_model]`, for streaming.
    pub fn step(
        &self,
        input: Tensor<B, 2>,
        state: Option<Tensor<B, 2, Complex>>,
    ) -> (Tensor<B, 2>, Tensor<B, 2, Complex>) {
        one_step(input, |input| self.forward(input, state))
    }
}

show_settings!([B: Backend] Lru<B>, |layer| { d_model: layer.input.dims()[0], d_state: layer.input.dims()[1] });
