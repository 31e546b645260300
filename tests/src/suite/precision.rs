//! f64. Each test names its dtype, since a device has only one default.

use burn::nn::loss::Reduction;
use burn::tensor::ops::PadMode;
use burn_complex_nn::ComplexAvgPool1dConfig;
use burn_complex_nn::loss::{ComplexL1Loss, ComplexMseLoss};

use super::elementwise::check_analytic_functions;
use super::prelude::*;
use crate::accuracy::{self, KINDS};

/// Values that f32 cannot hold.
fn fine<B: Backend, L: Layout<B>>(len: usize) -> Z<B, 1, L> {
    let values: Vec<_> = random_values(len, 1).iter().map(|z| z / 3.0).collect();
    Tensor::from_complex(&values, [len], (&Default::default(), DType::F64))
}

pub fn f64_functions<B: FftBackend, L: TestLayout<B>>() {
    check_analytic_functions::<B, L>(DType::F64);
}

pub fn f64_survives_shape_ops<B: FftBackend, L: TestLayout<B>>() {
    let z = fine::<B, L>(3);
    let padded = z.clone().pad([(1, 1)], PadMode::Constant(0.0));
    let joined = Tensor::cat(vec![z.clone().slice(0..0), z.clone()], 0);
    let promoted = z.clone() + vector(&[Complex64::ZERO]);
    for result in [padded.narrow(0, 1, 3), joined, promoted, z.clone() * ComplexScalar::from(1.0)] {
        assert_eq!((result.dtype(), result.values()), (DType::F64, z.values()));
    }
    let third = Z::<B, 1, L>::full_complex([1], c64(1.0 / 3.0, 0.1), (&z.device(), DType::F64));
    assert_eq!(third.clone().into_scalar().0, c64(1.0 / 3.0, 0.1));
    assert!(third.to_string().contains("0.3333333333333333+0.1i"), "{third}");
    assert_eq!(z.cast(DType::F32).dtype(), DType::F32);
}

pub fn f64_transforms<B: FftBackend, L: TestLayout<B>>() {
    for n in [7, 60, 97, 1024] {
        let (z, options) = (fine::<B, L>(n), FftOptions::dim(0).n(n));
        let expected = oracle::dft(&z.values(), n);
        assert_eq!(fft(z.clone(), 0).dtype(), DType::F64);
        assert_l2("fft", &fft(z.clone(), 0), &expected, 2e-15);
        assert_l2("portable", &burn_complex_fft::portable::fft(z.clone(), 0), &expected, 2e-15);
        assert_l2(
            "real",
            &irfft(rfft_as::<L, B, 1>(z.clone().real(), 0), options),
            &z.real(),
            2e-15,
        );
    }
    for kind in KINDS {
        let error = accuracy::error::<B, L>(kind, 2 * 32_771, DType::F64);
        assert!(error <= 2e-15, "{kind:?} of twice a prime: {error:e}");
    }
    let (z, options) = (fine::<B, L>(100), StftOptions::new(20).length(100));
    let window = hann_window::<B>(20, true, (&z.device(), DType::F64));
    let spectrum: Z<B, 2, L> = stft(z.clone(), window.clone(), options);
    assert_l2("stft", &istft_complex::<B, 2, 1, L>(spectrum, window, options), &z, 2e-15);
}

pub fn f64_gradients_keep_their_digits<B: FftBackend, L: TestLayout<B>>() {
    type Loss<B, L> = fn(Z<Autodiff<B>, 1, L>) -> Tensor<Autodiff<B>, 1>;
    // A loss, and its gradient from a value and the mean of all.
    type Case<B, L> = (&'static str, Loss<B, L>, fn(Complex64, Complex64) -> Complex64);
    const LEN: usize = 600;
    const COUNT: f64 = LEN as f64;
    let cases: [Case<B, L>; 8] = [
        ("a third", |z| (z / 3.0).real(), |_, _| (1.0 / 3.0).into()),
        ("past f32", |z| (z / 1e40).real(), |_, _| 1e-40.into()),
        ("mean", |z| z.mean().real(), |_, _| COUNT.recip().into()),
        ("var", |z| z.var(0), |z, mean| 2.0 * (z - mean) / (COUNT - 1.0)),
        (
            "mse",
            |z| ComplexMseLoss.forward(z.clone(), z.zeros_like(), Reduction::Mean),
            |z, _| 2.0 * z / COUNT,
        ),
        (
            "l1",
            |z| ComplexL1Loss.forward(z.clone(), z.zeros_like(), Reduction::Mean),
            |z, _| z / z.norm() / COUNT,
        ),
        ("short pool", |z| pooled(z, 3), |_, _| (1.0 / 3.0).into()),
        ("long pool", |z| pooled(z, LEN), |_, _| COUNT.recip().into()),
    ];
    for (name, loss, slope) in cases {
        let z = fine::<Autodiff<B>, L>(LEN).require_grad();
        let mean = z.values().iter().sum::<Complex64>() / COUNT;
        let expected: Vec<_> = z.values().into_iter().map(|z| slope(z, mean)).collect();
        assert_l2(name, &z.grad(&loss(z.clone()).backward()).unwrap(), &expected, 2e-15);
    }
}

fn pooled<B: Backend, L: Layout<B>>(z: Z<B, 1, L>, size: usize) -> Tensor<B, 1> {
    ComplexAvgPool1dConfig::new(size).init().forward(z.unsqueeze::<3>()).sum().real()
}
