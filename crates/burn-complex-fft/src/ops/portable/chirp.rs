//! The z-transform on an arc, by Bluestein's convolution with a chirp.

use burn_backend::{Backend, TensorMetadata};
use burn_complex::backend::Format;
use burn_complex::contract::{Form, Values, exactly};
use burn_complex::ops::fused::map;
use burn_complex::ops::table::{Recipe, computed};
use num_complex::Complex64;

use crate::ops::Fourier;
use crate::spec::Chirp;

/// `exp(i·angle·n² / 2 − rate·n)`.
fn chirp(angle: f64, rate: Complex64, n: usize) -> Complex64 {
    (Complex64::I * (angle * (n as f64).powi(2) / 2.0) - rate * n as f64).exp()
}

fn split(values: impl Iterator<Item = Complex64>) -> Vec<f64> {
    let (re, im): (Vec<_>, Vec<_>) = values.map(|z| (z.re, z.im)).unzip();
    [re, im].concat()
}

fn factors(arguments: &[f64]) -> Vec<f64> {
    let [len, angle, re, im] = exactly(arguments.to_vec());
    split((0..len as usize).map(|n| chirp(angle, Complex64::new(re, im), n)))
}

/// Those of negative lags wrap around to the end.
fn taps(arguments: &[f64]) -> Vec<f64> {
    let [period, angle, len, count] = exactly(arguments.to_vec());
    let [period, len, count] = [period, len, count].map(|size| size as usize);
    split((0..period).map(|at| match period - at {
        _ if at < count => chirp(-angle, Complex64::ZERO, at),
        lag if lag < len => chirp(-angle, Complex64::ZERO, lag),
        _ => Complex64::ZERO,
    }))
}

/// `n·k = (n² + k² − (k − n)²) / 2`, so the sum is a convolution between two products.
pub(crate) fn transform<B: Backend>(signal: Values<B>, spec: &Chirp) -> Values<B> {
    let (dim, like) = (signal.rank() - 1, signal.first().clone());
    let (len, Chirp { count, angle, rates, format }) = (signal.shape()[dim], *spec);
    let line = |recipe: Recipe, len: usize, [first, second]: [f64; 2]| {
        let shape = (0..=dim).map(|axis| if axis == dim { len } else { 1 }).collect();
        let form = Form { format: Format::Split, shape };
        computed::<B>(recipe, [len as f64, angle, first, second], form, &like)
    };
    let turned = |values: Values<B>, rate: Complex64, format| {
        let factors = line(factors, values.shape()[dim], [rate.re, rate.im]);
        map::<B, 2>("czt", [values, factors], format, |[z, factor]| z * factor)
    };
    let convolution = spec.convolution(dim, len);
    let filter = line(taps, convolution.n, [len as f64, count as f64]);
    let operands = [turned(signal, rates[0], Format::Split), filter];
    turned(Fourier::Convolution(convolution).apply::<B>(operands), rates[1], format)
}
