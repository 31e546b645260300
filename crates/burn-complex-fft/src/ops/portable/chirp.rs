//! The z-transform on an arc, by Bluestein's convolution with a chirp.

use burn_backend::{Backend, Shape, TensorMetadata};
use burn_complex::backend::{Format, Storage};
use burn_complex::contract::Values;
use burn_complex::ops::fused::map;
use burn_complex::ops::table::table;
use num_complex::Complex64;

use crate::ops::Fourier;
use crate::spec::Chirp;

pub(crate) fn transform<B: Backend>(signal: Values<B>, spec: &Chirp) -> Values<B> {
    let (dim, like) = (signal.rank() - 1, signal.first().clone());
    let (len, Chirp { count, angle, rates, format }) = (signal.shape()[dim], *spec);
    let line = |values: Vec<Complex64>| {
        let shape: Shape =
            (0..=dim).map(|axis| if axis == dim { values.len() } else { 1 }).collect();
        let part =
            |of: fn(&Complex64) -> f64| table::<B>(values.iter().map(of), shape.clone(), &like);
        Storage::Split { re: part(|z| z.re), im: part(|z| z.im) }
    };
    // n·k = (n² + k² − (k − n)²) / 2.
    let chirp: Vec<_> =
        (0..len.max(count)).map(|at| Complex64::cis(angle * (at as f64).powi(2) / 2.0)).collect();
    let turned = |values: Values<B>, rate: Complex64, format| {
        let factor = |at: usize| match rate {
            Complex64::ZERO => chirp[at],
            _ => chirp[at] * (-rate * at as f64).exp(),
        };
        let factors = line((0..values.shape()[dim]).map(factor).collect());
        map::<B, 2>("czt", [values, factors], format, |[z, factor]| z * factor)
    };

    // The taps of negative lags wrap around to the end.
    let convolution = spec.convolution(dim, len);
    let tap = |at: usize| match convolution.n - at {
        _ if at < count => chirp[at].conj(),
        lag if lag < len => chirp[lag].conj(),
        _ => Complex64::ZERO,
    };
    let operands =
        [turned(signal, rates[0], Format::Split), line((0..convolution.n).map(tap).collect())];
    turned(Fourier::Convolution(convolution).apply::<B>(operands), rates[1], format)
}
