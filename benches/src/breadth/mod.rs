//! Ordinary calls from all of the API, each with its gradients. `benches/breadth` names them, and gives
//! their operands.

mod derivatives;
mod layers;
mod linalg;
mod tensors;
mod transforms;

use anyhow::{Context, Result};
use burn::backend::Autodiff;
use burn::prelude::*;
use burn::tensor::backend::AutodiffBackend;
use burn::tensor::ops::FloatTensorOps;
use burn::tensor::{DType, TensorMetadata};
use burn_complex::backend::{Format, Storage};
use burn_complex::contract::Values;
use burn_complex::contract::floats::reshape_of;
use burn_complex::prelude::*;
use burn_complex::storage::{loaded, loaded_real, loaded_taking_views, stored, stored_real};
use burn_complex_fft::FftBackend;
use serde::Deserialize;

use crate::cotangent::backward_from_floats;
use crate::data::{Pool, Sampled, Samples};
use crate::passes::{Answer, TRACKED};
use crate::timing::{sync, time_calls};

/// Operands take the streams before this one in turn.
const GRADIENT: u32 = 7;

#[derive(Deserialize)]
pub struct Workload {
    op: String,
    operands: Vec<Operand>,
    sizes: Vec<usize>,
    is_half: bool,
    calls: usize,
}

/// See `rows.py`.
#[derive(Default, Deserialize)]
struct Operand {
    shape: Vec<usize>,
    is_complex: bool,
    is_tracked: bool,
    is_parameter: bool,
    scale: f64,
    offset: f64,
    matrix: Option<String>,
}

impl Operand {
    fn values<B: Backend>(&self, stream: u32, dtype: DType, pool: &mut Pool<B>) -> Values<B> {
        let len = [self.shape.iter().product()];
        let values = match (self.is_complex, &self.matrix) {
            (false, _) => stored_real(pool.real::<1>(2 * stream, &len) * self.scale + self.offset),
            (true, None) => {
                stored(pool.complex::<1, Split>(stream, &len) * self.scale + self.offset)
            }
            (true, Some(kind)) => {
                let a = pool.complex::<3, Split>(stream, &self.shape);
                let ([_, rows, columns], longest) = (a.dims(), self.shape[1].max(self.shape[2]));
                let identity = Tensor::<B, 2, Complex>::eye(columns, &a.device());
                let identity = identity.pad([(0, rows - columns), (0, 0)], 0.0).unsqueeze();
                let a = a / (longest as f64).sqrt() + identity * 2.0;
                stored(if kind == "definite" { a.clone().matmul(a.adjoint()) } else { a })
            }
        };
        let values = values.map(|part| B::float_cast(part, dtype.into()));
        // Each sync keeps Fusion from carrying this work into the timed calls, or padding its rows.
        sync::<B>();
        let values = reshape_of::<B>(values, &self.shape[..]);
        sync::<B>();
        values
    }
}

/// The operands of one call.
struct Given<B: Backend>(Vec<Values<B>>);

impl<B: Backend> Given<B> {
    fn z<const D: usize>(&self, at: usize) -> Tensor<B, D, Complex> {
        // As `require_grad` marks a leaf.
        loaded_taking_views(self.0[at].clone())
    }

    fn x<const D: usize>(&self, at: usize) -> Tensor<B, D> {
        loaded_real(self.0[at].clone())
    }

    fn dims<const D: usize>(&self, at: usize) -> [usize; D] {
        self.0[at].shape().dims()
    }
}

type Call<B> = Box<dyn Fn(&Given<B>) -> Values<B>>;

fn complex<B: Backend, const D: usize>(
    call: impl Fn(&Given<B>) -> Tensor<B, D, Complex> + 'static,
) -> Call<B> {
    Box::new(move |given| stored(call(given)))
}

fn real<B: Backend, const D: usize>(call: impl Fn(&Given<B>) -> Tensor<B, D> + 'static) -> Call<B> {
    Box::new(move |given| stored_real(call(given)))
}

fn samples<B: Backend>(values: Values<B>) -> Samples {
    let len = values.shape().num_elements();
    match reshape_of::<B>(values, [len]) {
        values @ Storage::Real(_) => loaded_real::<B, 1>(values).samples(),
        values => loaded::<B, 1, Split>(values).samples(),
    }
}

impl Workload {
    pub fn measure<B: FftBackend>(&self, pool: &mut Pool<B>) -> Result<Answer> {
        let dtype = if self.is_half { DType::F16 } else { DType::F32 };
        let values: Vec<_> = ((0..GRADIENT).cycle().zip(&self.operands))
            .map(|(stream, operand)| operand.values(stream, dtype, pool))
            .collect();
        let given = |count: usize| {
            let leaves = values.iter().zip(&self.operands).take(count).map(|(values, operand)| {
                let leaf = values.clone().map(Autodiff::<B>::from_inner);
                leaf.map(|part| Autodiff::<B>::float_set_require_grad(part, operand.is_tracked))
            });
            Given::<Autodiff<B>>(leaves.collect())
        };
        let (op, first) = (self.op.as_str(), given(values.len()));
        let call = tensors::call(op, &first)
            .or_else(|| transforms::call(op, &self.sizes, &first))
            .or_else(|| linalg::call(op))
            .or_else(|| layers::call(op, &first))
            .or_else(|| (op == "derivatives").then(|| complex(derivatives::residual)))
            .with_context(|| format!("no call is named {op}"))?;

        let output = call(&first);
        let (shape, is_complex) = (output.shape().to_vec(), output.format() != Format::Real);
        let grad = Operand { shape, is_complex, scale: 1.0, ..Default::default() };
        let grad = grad.values(GRADIENT, dtype, pool).into_vec();
        let inputs = self.operands.iter().filter(|operand| !operand.is_parameter).count();
        let run = || {
            let given = given(inputs);
            let output = call(&given);
            let grads = self.operands[0].is_tracked.then(|| {
                backward_from_floats::<B>(
                    output.clone().into_vec(),
                    grad.clone(),
                    &Default::default(),
                )
            });
            (output.map(Autodiff::<B>::inner), given, grads)
        };
        let microseconds = time_calls(self.calls, || (), |()| run(), sync::<B>);

        let (output, given, grads) = run();
        let tracked =
            given.0.into_iter().zip(&self.operands).filter(|(_, operand)| operand.is_tracked);
        let gradient = |part| Autodiff::<B>::grad(&part, grads.as_ref()?);
        let grads = tracked.map(|(leaf, _)| leaf.map(|part| gradient(part).expect(TRACKED)));
        let samples = [output].into_iter().chain(grads).map(samples::<B>).collect();
        Ok(Answer { microseconds, samples })
    }
}
