use alloc::{vec, vec::Vec};
use core::f64::consts::PI;

use burn::module::{Initializer, Param};
use burn::prelude::*;
use burn_complex::contract::dtype::working_dtype;
use burn_complex::contract::exactly;
use burn_complex::ops::fused::{Arithmetic, Operand, Output, Z, evaluate};
use burn_complex::prelude::*;
use num_traits::Float;

use super::modes::Modes;
use super::{expect_fits, one_step, parameter, uniform, widened, with_skip};
use crate::ComplexInitializer;
use crate::display::show_settings;
use crate::formula::real_operand;
use crate::initializer::drawn;
use crate::shape::expect_positive;
use crate::storage::{loaded, parts};

const LAYER: &str = "S4d";

/// The configuration of an [`S4d`].
#[derive(Config, Debug)]
pub struct S4dConfig {
    /// The number of features, in and out.
    pub d_model: usize,
    /// The number of complex states of each feature. With their conjugates, they are the paper's `N`.
    pub modes: usize,
    /// The smallest initial time step `dt`.
    #[config(default = 0.001)]
    pub dt_min: f64,
    /// The largest initial time step. A feature remembers about `2 / dt` steps.
    #[config(default = 0.1)]
    pub dt_max: f64,
}

/// The diagonal state-space layer of Gu and others (2022). Each feature drives its own modes, `h′ = A·h + x`,
/// discretised by zero-order hold with step `dt`, and outputs `2·Re(C·h) + D·x`.
///
/// `A` starts as S4D-Lin has it, at `−½ + iπn`. Features do not mix, so follow it with an activation and
/// a linear layer. It convolves chunks of up to 256 steps, and holds the states only between them, so that up to 128
/// modes take no more memory than the input does.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_nn::S4dConfig;
/// let device = Default::default();
/// let s4d = S4dConfig::new(4, 8).init::<Flex>(&device);
/// let (output, state) = s4d.forward(Tensor::ones([2, 100, 4], &device), None);
/// let (next, _) = s4d.step(Tensor::ones([2, 4], &device), Some(state));
/// assert_eq!((output.dims(), next.dims()), ([2, 100, 4], [2, 4]));
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct S4d<B: Backend> {
    /// The logarithm of `dt`, as `[d_model]`.
    pub log_dt: Param<Tensor<B, 1>>,
    /// The logarithm of `−Re A`, as `[d_model, modes]`.
    pub log_decay: Param<Tensor<B, 2>>,
    /// `Im A`, as `[d_model, modes]`.
    pub frequency: Param<Tensor<B, 2>>,
    /// `C`, as `[d_model, modes]`.
    pub output: ComplexParam<B, 2>,
    /// `D`, as `[d_model]`.
    pub skip: Param<Tensor<B, 1>>,
}

impl S4dConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> S4d<B> {
        let Self { d_model, modes, dt_min, dt_max } = *self;
        expect_positive(LAYER, &[("d_model", d_model), ("modes", modes)]);
        assert!(
            0.0 < dt_min && dt_min <= dt_max && dt_max.is_finite(),
            "{LAYER}: dt_min = {dt_min} and dt_max = {dt_max} must be positive, finite and in that order"
        );
        let shape = [d_model, modes];
        let frequencies: Vec<_> = (0..d_model * modes).map(|at| PI * (at % modes) as f64).collect();
        drawn(S4d {
            log_dt: parameter(uniform(d_model, [dt_min, dt_max].map(Float::ln), device)),
            log_decay: Initializer::Constant { value: Float::ln(0.5) }.init(shape, device),
            frequency: parameter(Tensor::from_data(TensorData::new(frequencies, shape), device)),
            output: ComplexInitializer::Normal { std: 1.0 }.init_with(shape, modes, 1, device),
            skip: Initializer::Normal { mean: 0.0, std: 1.0 }.init([d_model], device),
        })
    }
}

impl<B: Backend> S4d<B> {
    /// Maps `[batch, steps, d_model]` to the same, from `state` or from zeros. It also returns the last
    /// state, as `[batch, d_model, modes]` in at least f32.
    pub fn forward(
        &self,
        input: Tensor<B, 3>,
        state: Option<Tensor<B, 3, Complex>>,
    ) -> (Tensor<B, 3>, Tensor<B, 3, Complex>) {
        let (dims @ [batch, _, d_model], modes, dtype) =
            (input.dims(), self.output.dims()[1], input.dtype());
        let (skip, state_dims) = (widened(&self.skip), [batch, d_model, modes]);
        expect_fits(LAYER, &input, &skip, state.as_ref(), state_dims);
        if dims.contains(&0) {
            let zeros = || Tensor::zeros(state_dims, (&skip.device(), working_dtype(dtype)));
            return (input, state.unwrap_or_else(zeros));
        }

        let dims = [d_model, modes];
        let operands = vec![
            real_operand(widened(&self.log_decay), &dims),
            real_operand(self.frequency.val(), &dims),
            real_operand(self.log_dt.val(), &[d_model, 1]),
            Operand::of(parts(&self.output)),
        ];
        let port = operands[3].port();
        let results = evaluate(LAYER, operands, None, |_, floats| {
            let pole = Z::new(-floats[0][0].exp(), floats[1][0]);
            let exponent = pole.scale(floats[2][0].exp());
            // The zero-order-hold factor `(exp(A·dt) − 1) / A` is folded into `C`, so that the input stays real.
            let weight =
                (Z::of(&floats[3]) * exponent.expm1()).divide(pole).map(|part| part.times(2.0));
            [exponent, weight]
                .map(|Z { re, im }| Output { port: port.clone(), floats: vec![re, im] })
                .into()
        });
        let [exponents, weight] = exactly(results).map(loaded);
        let (response, state) = Modes { exponents, weight }.respond(input.clone(), state);
        (with_skip(LAYER, response, input, skip), state)
    }

    /// [`Self::forward`] for one step of `[batch, d_model]`, for streaming.
    pub fn step(
        &self,
        input: Tensor<B, 2>,
        state: Option<Tensor<B, 3, Complex>>,
    ) -> (Tensor<B, 2>, Tensor<B, 3, Complex>) {
        one_step(input, |input| self.forward(input, state))
    }
}

show_settings!([B: Backend] S4d<B>, |layer| { d_model: layer.output.dims()[0], modes: layer.output.dims()[1] });
