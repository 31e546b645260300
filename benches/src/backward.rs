//! Backward passes of the transforms, beside their adjoints run alone.

use burn::backend::Autodiff;
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use serde::Serialize;

use crate::data::Pool;
use crate::timing::{sync, time, time_prepared};
use crate::workload::{Workload, short_time};

/// Microseconds.
#[derive(Serialize)]
pub struct Times {
    adjoint: f64,
    backward: f64,
}

/// A backward pass starts by filling the gradient of its result. That is no part of the transform,
/// so what it adds to the adjoint's time is taken off.
fn compare<B: Backend, const D: usize, T, Input>(
    forward: impl Fn() -> (Tensor<Autodiff<B>, D>, Input),
    adjoint: impl Fn(Tensor<B, D>, &dyn Fn() -> Tensor<B, D>) -> T,
) -> Times {
    let result = forward().0.inner();
    let (ones, zeros) = (result.ones_like(), result.zeros_like());
    let alone = time(|| adjoint(ones.clone(), &|| zeros.clone()), sync::<B>);
    let filled = time(|| adjoint(result.ones_like(), &|| result.zeros_like()), sync::<B>);
    let backward = time_prepared(forward, |(result, input)| (result.backward(), input), sync::<B>);
    Times { adjoint: alone, backward: backward - (filled - alone) }
}

pub fn measure<B: FftBackend>(workload: &Workload, pool: &mut Pool<B>) -> Option<Times> {
    fn leaf<B: Backend, const D: usize>(x: &Tensor<B, D>) -> Tensor<Autodiff<B>, D> {
        Tensor::from_inner(x.clone()).require_grad()
    }
    fn complex_leaf<B: Backend, const D: usize>(
        z: &Tensor<B, D, Complex>,
    ) -> Tensor<Autodiff<B>, D, Complex> {
        Tensor::from_parts(leaf(&z.clone().real()), leaf(&z.clone().imag()))
    }
    fn split<B: Backend, const D: usize>(
        re: Tensor<B, D>,
        im: Tensor<B, D>,
    ) -> Tensor<B, D, Complex> {
        Tensor::from_parts(re, im)
    }
    fn through<Input: Clone, T>(input: Input, transform: impl Fn(Input) -> T) -> (T, Input) {
        (transform(input.clone()), input)
    }
    Some(match *workload {
        Workload::Fft { shape } => {
            let z = pool.complex::<2, Split>(0, &shape);
            compare(
                || through(complex_leaf(&z), |z| fft(z, -1).real()),
                |re, im| ifft(split(re, im()), -1),
            )
        }
        Workload::Rfft { shape } => {
            let x = pool.real::<2>(0, &shape);
            compare(
                || through(leaf(&x), |x| rfft(x, -1).real()),
                |re, im| irfft(split(re, im()), -1),
            )
        }
        Workload::Irfft { shape, .. } => {
            let z = pool.complex::<2, Split>(0, &shape);
            compare(|| through(complex_leaf(&z), |z| irfft(z, -1)), |x, _| rfft(x, -1))
        }
        Workload::Stft { shape, n, hop } => {
            let (x, (tracked, options)) = (pool.real::<2>(0, &shape), short_time(n, hop));
            let (window, _) = short_time::<B>(n, hop);
            let forward = || through(leaf(&x), |x| stft::<_, 2, 3, _>(x, &tracked, options).real());
            compare(forward, |re, im| istft::<_, 3, 2, _>(split(re, im()), &window, options))
        }
        Workload::Istft { shape, n, hop } => {
            let ((window, options), (tracked, _)) = (short_time::<B>(n, hop), short_time(n, hop));
            let z = stft::<_, 2, 3, _>(pool.real(0, &shape), &window, options);
            let forward =
                || through(complex_leaf(&z), |z| istft::<_, 3, 2, _>(z, &tracked, options));
            compare(forward, |x, _| stft::<_, 2, 3, _>(x, &window, options))
        }
        _ => return None,
    })
}
