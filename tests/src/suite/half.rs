//! f16 and bf16: intermediates are f32, so nothing overflows whose result fits.

use burn::nn::loss::Reduction;
use burn_complex::contract::dtype::has_dtype;
use burn_complex_nn::loss::*;
use burn_complex_nn::*;

use super::prelude::*;

fn half<B: Backend, L: Layout<B>, const N: usize>(values: [f64; N]) -> Z<B, 1, L> {
    vector::<B, L>(&values.values()).cast(DType::F16)
}

/// Asserts that `actual` is `expected`, rounded to f16.
#[track_caller]
fn assert_rounded<B: Backend, const D: usize, K: burn::tensor::BasicOps<B>>(
    what: &str,
    actual: Tensor<B, D, K>,
    expected: f64,
) where
    Tensor<B, D, K>: Values,
{
    assert_eq!(actual.dtype(), DType::F16, "{what}");
    let expected = vec![Complex64::from(expected); actual.shape().num_elements()];
    assert_each(what, &actual, &expected, 2f64.powi(-11));
}

pub fn half_precision_is_computed_in_f32<B: FftBackend, L: TestLayout<B>>() {
    for (dtype, epsilon) in [(DType::F16, 2f64.powi(-11)), (DType::BF16, 2f64.powi(-8))] {
        let z = random::<B, 1, L>([400], 1).cast(dtype);
        let spectrum = fft(z.clone(), 0);
        assert_eq!(spectrum.dtype(), dtype);
        assert_l2("fft", &spectrum, &oracle::dft(&z.values(), 400), epsilon);
        assert_l2(
            "log",
            &z.clone().log(),
            &z.values().iter().map(|z| z.ln()).collect::<Vec<_>>(),
            epsilon,
        );
        // The square of either part would overflow f16.
        assert_each(
            "magnitude",
            &vector::<B, L>(&[c64(768.0, 1024.0)]).cast(dtype).magnitude(),
            &[1280.0],
            0.0,
        );
    }
}

/// On a GPU these kernels convert as they load and store, and a long transform has several passes.
pub fn loads_and_stores_round_once<B: FftBackend, L: TestLayout<B>>() {
    type Call<B, L> = (fn(Z<B, 2, L>) -> Z<B, 2, L>, [usize; 2]);
    let calls: [Call<Autodiff<B>, L>; 6] = [
        (|z| fft(z, FftOptions::dim(1).norm(FftNorm::Ortho)), [2, 1 << 15]),
        (|z| fft2(z, FftNorm::Ortho), [150, 130]),
        (|z| rfft(z.real(), 1).into_layout(), [3, 60]),
        (Z::tanh, [5, 64]),
        (|z| z.cumsum(1), [3, 700]),
        (|z| z.sum_dim(1), [2, 50_000]),
    ];
    for (at, (call, dims)) in calls.into_iter().enumerate() {
        let (dtype, epsilon) = match at % 2 == 1 && has_dtype::<B>(&Default::default(), DType::BF16)
        {
            true => (DType::BF16, 2f64.powi(-8)),
            false => (DType::F16, 2f64.powi(-11)),
        };
        let [actual, expected] = [dtype, DType::F32].map(|own| {
            let z =
                random::<Autodiff<B>, 2, L>(dims, 1).cast(dtype).cast(own).detach().require_grad();
            let output = call(z.clone());
            assert_eq!(output.dtype(), own);
            let grads = probe_loss(output.clone().cast(DType::F32)).backward();
            [output.values(), z.grad(&grads).unwrap().values()]
        });
        assert_l2(&format!("call {at}"), &actual[0], &expected[0], epsilon);
        assert_l2(&format!("the gradient of call {at}"), &actual[1], &expected[1], 2.0 * epsilon);
    }
}

pub fn half_products_do_not_overflow_early<B: FftBackend, L: TestLayout<B>>() {
    let half = |z: Complex64| vector::<B, L>(&[z]).cast(DType::F16);
    assert_each("square", &half(c64(260.0, 100.0)).square(), &[c64(57_600.0, 52_000.0)], 1e-3);
    let scaled = half(c64(0.125, 0.0)) * ComplexScalar::new(0.0, 1e5);
    assert_eq!(scaled.dtype(), DType::F16);
    assert_each("scalar", &scaled, &[c64(0.0, 12_500.0)], 1e-3);
}

pub fn scalars_are_not_rounded_first<B: FftBackend, L: TestLayout<B>>() {
    assert_rounded("mul", half::<B, L, 1>([0.125]) * 1e5, 12_500.0);
    assert_rounded("div", half::<B, L, 1>([50_000.0 - 16.0]) / 1e8, 4.9984e-4);
    assert_rounded("add", half::<B, L, 1>([-60_000.0]) + 1e5, 40_000.0);
    assert_rounded("sub", half::<B, L, 1>([60_000.0]) - 1e5, -40_000.0);
    let base = 1.0 + 2f64.powi(-10);
    assert_rounded("power", half::<B, L, 1>([base]).powi_scalar(1000), base.powi(1000));
}

pub fn statistics_do_not_overflow_early<B: FftBackend, L: TestLayout<B>>() {
    assert_rounded("var", half::<B, L, 5>([256.0, -256.0, 0.0, 0.0, 0.0]).var(0), 32_768.0);
    assert_rounded("std", half::<B, L, 3>([1000.0, -1000.0, 0.0]).std(0), 1000.0);
    assert_rounded("mean", half::<B, L, 3>([60_000.0; 3]).mean(), 60_000.0);
    let z = half::<B, L, 3>([60_000.0, 60_000.0, -60_000.0]);
    assert_rounded("sum", z.clone().sum_dim(0), 60_000.0);
    assert_rounded("cumsum", z.clone().cumsum(0).narrow(0, 2, 1), 60_000.0);
    assert_rounded("vdot", z.clone().vdot(half([2.0, 1.0, 2.0])), 60_000.0);
    let places = Tensor::zeros([3], &z.device());
    let add = burn::tensor::IndexingUpdateOp::Add;
    assert_rounded("scatter", half::<B, L, 1>([0.0]).scatter(0, places, z, add), 60_000.0);

    let large = vector::<B, L>(&[c64(60_000.0, 60_000.0)]).cast(DType::F16);
    assert!(!(large.clone() * 0.9).all_close(large, None, None));
}

pub fn gradients_do_not_overflow_early<B: FftBackend, L: TestLayout<B>>() {
    let gain = half::<Autodiff<B>, L, 1>([0.001]).require_grad();
    let output = gain.clone() * half([512.0, -512.0, 1.0]) * 512.0;
    assert_rounded("broadcast", gain.grad(&output.real().backward()).unwrap(), 512.0);

    let many = Z::<Autodiff<B>, 1, L>::ones([1 << 17], (&gain.device(), DType::F16)).require_grad();
    let grads = (many.clone().mean() * 1024.0).real().backward();
    assert_rounded("mean", many.grad(&grads).unwrap(), 2f64.powi(-7));
}

pub fn a_first_states_gradient_is_rounded_too<B: FftBackend, L: TestLayout<B>>() {
    let first = half::<Autodiff<B>, L, 1>([3.0]).detach().require_grad();
    let states =
        burn_complex::linear_recurrence(half([0.5, 0.5]), half([1.0, 2.0]), Some(first.clone()), 0);
    assert_rounded("gradient", first.grad(&states.real().sum().backward()).unwrap(), 0.75);
}

pub fn layers_and_losses_do_not_overflow_early<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    let ones = Z::<B, 4, L>::ones([1, 1, 256, 256], (&device, DType::F16));
    assert_rounded(
        "pool",
        ComplexAvgPool2dConfig::new([256, 256]).init().forward(ones.clone()),
        1.0,
    );
    let large = half::<B, L, 2>([60_000.0; 2]).reshape([1, 1, 2]);
    assert_rounded("short pool", ComplexAvgPool1dConfig::new(2).init().forward(large), 60_000.0);

    let values = [c64(50_000.0, 50_000.0), c64(60_000.0, 60_000.0)];
    let z = tensor::<B, 3, L>(&values, [1, 1, 2]).cast(DType::F16);
    let greatest = ComplexMaxPool1dConfig::new(2).init().forward(z);
    assert_rounded("max pool", greatest.clone().imag(), 60_000.0);
    let shrunk = ModReLUConfig::new(1).with_initial_bias(-1e4).init(&device).forward(greatest);
    assert_rounded("ModReLU", shrunk.real(), 60_000.0 - 1e4 / 2f64.sqrt());

    let mut layer = SpectralConvConfig::new([1, 1], vec![1, 1]).init::<B, 4>(&device);
    layer.weight =
        ComplexParam::from_tensor(Z::<B, 4, L>::ones([1, 1, 2, 1], (&device, DType::F16)));
    assert_rounded("spectral", layer.forward(ones.real()), 1.0);

    let error = half::<B, L, 4>([400.0, 0.0, 0.0, 0.0]);
    let loss = ComplexMseLoss.forward(error.clone(), error.zeros_like(), Reduction::Mean);
    assert_rounded("mse", loss, 40_000.0);
    let far = half::<B, L, 2>([60_000.0, 0.0]);
    assert_rounded("l1", ComplexL1Loss.forward(far.clone(), -far, Reduction::Mean), 60_000.0);
}

pub fn a_value_that_is_read_often_gets_its_whole_gradient<B: FftBackend, L: TestLayout<B>>() {
    type Read<B, L> = fn(Z<Autodiff<B>, 1, L>) -> Z<Autodiff<B>, 1, L>;
    fn middle<B: Backend, const D: usize>(shape: [usize; D]) -> Tensor<B, D, Int> {
        Tensor::full(shape, 300, &Default::default())
    }
    let reads: [(_, Read<B, L>, _); 4] = [
        ("gather", |z| z.gather(0, middle([1000])), 1000.0),
        ("select", |z| z.select(0, middle([1000])), 1000.0),
        ("gather_nd", |z| z.gather_nd::<2, 1>(middle([1000, 1])), 1000.0),
        ("unfold", |z| z.unfold::<2, _>(0, 300, 1).flatten(0, 1), 300.0),
    ];
    for (name, read, count) in reads {
        let z = random::<Autodiff<B>, 1, L>([601], 1).cast(DType::BF16).require_grad();
        let grad = z.grad(&read(z.clone()).real().backward()).unwrap();
        assert_each(name, &grad.narrow(0, 300, 1), &[count], 0.0);
    }
}
