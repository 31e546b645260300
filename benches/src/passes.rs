//! A layer's forward pass, and its backward pass from a fixed gradient.

use burn::backend::Autodiff;
use burn::backend::autodiff::grads::Gradients;
use burn::module::Param;
use burn::prelude::*;
use burn_complex::prelude::*;
use serde::Serialize;

use crate::cotangent::{backward_from, backward_from_real};
use crate::data::{Pool, Sampled, Samples};
use crate::timing::{sync, time_calls};

/// The operands of the pool that stand for each tensor, as in `cases.py`.
pub const INPUT: u32 = 0;
pub const WEIGHT: u32 = 1;
pub const GRADIENT: u32 = 2;
pub const BIAS: u32 = 3;

pub const TRACKED: &str = "the operands are tracked";

#[derive(Serialize)]
pub struct Answer {
    pub microseconds: f64,
    /// Of the output, and then of each gradient.
    pub samples: Vec<Samples>,
}

pub fn forward_only<B: Backend, T: Sampled>(calls: usize, call: impl Fn() -> T) -> Answer {
    Answer {
        microseconds: time_calls(calls, || (), |()| call(), sync::<B>),
        samples: vec![call().samples()],
    }
}

type Z<B, const D: usize, L> = Tensor<B, D, Complex<L>>;

pub struct Passes<'a, B: Backend> {
    /// In each timed run.
    pub calls: usize,
    /// Of the input.
    pub shape: &'a [usize],
    pub pool: &'a mut Pool<B>,
}

impl<B: Backend> Passes<'_, B> {
    pub fn of_complex<const D: usize, L: Layout<B> + Layout<Autodiff<B>>>(
        self,
        parameters: &[&dyn Parameter],
        forward: impl Fn(Z<Autodiff<B>, D, L>) -> Z<Autodiff<B>, D, L>,
    ) -> Answer {
        let input = self.pool.complex::<D, L>(INPUT, self.shape);
        let dims = forward(Tensor::from_inner(input.clone())).dims();
        let grad = self.pool.complex::<D, L>(GRADIENT, &dims);
        self.measure(parameters, || {
            let input = Z::<Autodiff<B>, D, L>::from_inner(input.clone()).require_grad();
            let output = forward(input.clone());
            let grads = backward_from(output.clone(), grad.clone());
            (output.inner(), input.grad(&grads).expect(TRACKED), grads)
        })
    }

    pub fn of_real<const D: usize, const D_OUT: usize>(
        self,
        parameters: &[&dyn Parameter],
        forward: impl Fn(Tensor<Autodiff<B>, D>) -> Tensor<Autodiff<B>, D_OUT>,
    ) -> Answer {
        let input = self.pool.real::<D>(2 * INPUT, self.shape);
        let dims = forward(Tensor::from_inner(input.clone())).dims();
        let grad = self.pool.real::<D_OUT>(2 * GRADIENT, &dims);
        self.measure(parameters, || {
            let input = Tensor::from_inner(input.clone()).require_grad();
            let output = forward(input.clone());
            let grads = backward_from_real(output.clone(), grad.clone());
            (output.inner(), input.grad(&grads).expect(TRACKED), grads)
        })
    }

    /// `call` gives the output, the input's gradient, and the parameters'.
    fn measure<Output: Sampled, Input: Sampled>(
        self,
        parameters: &[&dyn Parameter],
        call: impl Fn() -> (Output, Input, Gradients),
    ) -> Answer {
        let microseconds = time_calls(self.calls, || (), |()| call(), sync::<B>);
        let (output, of_input, grads) = call();
        let mut samples = vec![output.samples(), of_input.samples()];
        samples.extend(parameters.iter().map(|parameter| parameter.gradient_samples(&grads)));
        Answer { microseconds, samples }
    }
}

/// A real or complex parameter, whose gradient is checked.
pub trait Parameter {
    fn gradient_samples(&self, grads: &Gradients) -> Samples;
}

impl<B: Backend, const D: usize> Parameter for Param<Tensor<Autodiff<B>, D>> {
    fn gradient_samples(&self, grads: &Gradients) -> Samples {
        self.val().grad(grads).expect(TRACKED).samples()
    }
}

impl<B: Backend, const D: usize> Parameter for ComplexParam<Autodiff<B>, D> {
    fn gradient_samples(&self, grads: &Gradients) -> Samples {
        self.grad(grads).expect(TRACKED).samples()
    }
}

pub fn real_parameter<B: Backend, const D: usize>(
    pool: &mut Pool<B>,
    operand: u32,
    shape: &[usize],
) -> Param<Tensor<Autodiff<B>, D>> {
    Param::from_tensor(Tensor::from_inner(pool.real(2 * operand, shape)))
}

pub fn complex_parameter<B: Backend, const D: usize>(
    pool: &mut Pool<B>,
    operand: u32,
    shape: &[usize],
) -> ComplexParam<Autodiff<B>, D> {
    ComplexParam::from_tensor(Z::<_, D, Split>::from_inner(pool.complex(operand, shape)))
}
