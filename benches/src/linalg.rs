//! Factorisations, forward.

use std::f64::consts::PI;
use std::time::Instant;

use burn::prelude::*;
use burn_complex::linalg;
use burn_complex::prelude::*;
use serde::Deserialize;

use crate::data::{Pool, Sampled, Samples};
use crate::passes::{Answer, INPUT, WEIGHT};
use crate::timing::{sync, time_calls};

#[derive(Deserialize)]
pub struct Workload {
    /// The most in each timed run.
    calls: usize,
    /// Whether that layout is timed too.
    pub interleaved: bool,
    op: Op,
    shape: [usize; 3],
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Op {
    Solve,
    Inv,
    Cholesky,
    Slogdet,
    Qr,
    Eig,
    Eigh,
    Svd,
}

type Z<B, L> = Tensor<B, 3, Complex<L>>;

impl Workload {
    pub fn measure<B: Backend, L: Layout<B>>(&self, pool: &mut Pool<B>) -> Answer {
        let ([batch, n, _], (radius, angle)) =
            (self.shape, pool.complex::<3, L>(INPUT, &self.shape).into_parts());
        let mut a = Z::<B, L>::from_polar((-((-radius + 1.0) / 2.0).log()).sqrt(), angle * PI);
        if !matches!(self.op, Op::Qr | Op::Svd | Op::Eig) {
            a = a.clone().matmul(a.clone().adjoint())
                + Tensor::eye(n, &a.device()).unsqueeze() * n as f64;
        }
        let (a, b) = (|| a.clone(), pool.complex::<3, L>(WEIGHT, &[batch, n, 1]));
        let one = |result: Z<B, L>| vec![result.samples()];
        match self.op {
            Op::Solve => self.of::<B, _>(|| linalg::solve(a(), b.clone()), one),
            Op::Inv => self.of::<B, _>(|| linalg::inv(a()), one),
            Op::Cholesky => self.of::<B, _>(|| linalg::cholesky(a()), one),
            Op::Slogdet => {
                self.of::<B, _>(|| linalg::slogdet(a()), |(_, logarithm)| vec![logarithm.samples()])
            }
            Op::Qr => self.of::<B, _>(|| linalg::qr(a()), |(q, r)| one(q.matmul(r))),
            Op::Eig => self.of::<B, _>(
                || linalg::eig(a()),
                |(values, v)| one((v.clone() * values).matmul(linalg::inv(v))),
            ),
            Op::Eigh => self.of::<B, _>(
                || linalg::eigh(a()),
                |(values, v)| {
                    vec![
                        values.clone().samples(),
                        v.clone().mul_real(values).matmul(v.adjoint()).samples(),
                    ]
                },
            ),
            Op::Svd => self.of::<B, _>(
                || linalg::svd(a()),
                |(u, values, vh)| {
                    vec![values.clone().samples(), u.mul_real(values).matmul(vh).samples()]
                },
            ),
        }
    }

    /// Makes fewer calls than PyTorch where a run of ours would last over half a second.
    fn of<B: Backend, T>(
        &self,
        call: impl Fn() -> T,
        samples: impl Fn(T) -> Vec<Samples>,
    ) -> Answer {
        let (samples, start) = (samples(call()), Instant::now());
        let _result = call();
        sync::<B>();
        let calls = self.calls.min(((0.5 / start.elapsed().as_secs_f64()) as usize).max(1));
        Answer { microseconds: time_calls(calls, || (), |()| call(), sync::<B>), samples }
    }
}
