//! A norm and two activations, with their gradients.

use burn::backend::Autodiff;
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_nn::{ComplexBatchNormConfig, ModReLUConfig};
use serde::Deserialize;

use crate::data::Pool;
use crate::passes::{Answer, BIAS, Passes, WEIGHT, complex_parameter, real_parameter};

#[derive(Deserialize)]
pub struct Workload {
    /// In each timed run.
    calls: usize,
    /// Whether that layout is timed too.
    pub interleaved: bool,
    op: Op,
    shape: [usize; 4],
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Op {
    BatchNorm,
    ModReLU,
    Tanh,
}

impl Workload {
    pub fn measure<B: Backend, L: Layout<B> + Layout<Autodiff<B>>>(
        &self,
        pool: &mut Pool<B>,
    ) -> Answer {
        let passes = Passes { calls: self.calls, shape: &self.shape, pool };
        let (channels, device) = (self.shape[1], Default::default());
        match self.op {
            Op::BatchNorm => {
                let mut norm = ComplexBatchNormConfig::new(channels).init(&device);
                norm.gamma = real_parameter(passes.pool, WEIGHT, &[channels, 3]);
                norm.beta = complex_parameter(passes.pool, BIAS, &[channels]);
                passes.of_complex::<4, L>(&[&norm.gamma, &norm.beta], |z| norm.forward(z))
            }
            Op::ModReLU => {
                let mut activation = ModReLUConfig::new(channels).with_dim(1).init(&device);
                activation.bias = real_parameter(passes.pool, BIAS, &[channels]);
                passes.of_complex::<4, L>(&[&activation.bias], |z| activation.forward(z))
            }
            Op::Tanh => passes.of_complex::<4, L>(&[], |z| z.tanh()),
        }
    }
}
