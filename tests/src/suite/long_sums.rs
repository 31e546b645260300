//! Sums that one running f32 total gets wrong, and that are past the loop limit of Mesa's drivers.

use burn::module::Param;
use burn::nn::loss::Reduction;
use burn_complex::backend::ComplexTensorBackend;
use burn_complex_nn::loss::*;
use burn_complex_nn::*;

use super::prelude::*;
use crate::agreement::{Bodies, assert_agrees};
use crate::cases::SumCase;

const LEN: usize = 70_001;
const LARGE: f64 = (1 << 24) as f64;
const TOTAL: f64 = LARGE + (LEN - 1) as f64;
/// Only the ones in the large term's own block may be lost.
const TOLERANCE: f64 = 2e-5;

/// `[LEN, 1]`: a large term, and then ones that are each too small to change it.
fn lopsided<B: Backend>() -> Tensor<B, 2> {
    let device = Default::default();
    Tensor::cat(vec![Tensor::full([1, 1], LARGE, &device), Tensor::ones([LEN - 1, 1], &device)], 0)
}

pub fn sums_match_burns_in_f64<B: FftBackend, L: TestLayout<B>>() {
    let format = <L as Layout<B>>::Backend::FORMAT;
    for seed in 0..12 {
        assert_agrees::<Autodiff<B>>(
            &SumCase::seeded(seed, format),
            Bodies::Best,
            DType::F32,
            2e-6,
        );
    }
}

pub fn along_every_axis<B: FftBackend, L: TestLayout<B>>() {
    let column = Z::<B, 2, L>::from_parts(lopsided(), -lopsided());
    let (columns, total) = (Tensor::cat(vec![column.clone(); 2], 1), c64(TOTAL, -TOTAL));
    let rows = Tensor::cat(vec![column.clone().reshape([1, LEN]); 2], 0);
    assert_each("down", &columns.clone().sum_dim(0), &[total; 2], TOLERANCE);
    assert_each("across", &rows.clone().mean_dim(1), &[total / LEN as f64; 2], TOLERANCE);
    assert_each("transposed", &rows.transpose().sum_dim(0), &[total; 2], TOLERANCE);
    assert_each("all", &columns.clone().sum(), &[2.0 * total], TOLERANCE);
    let expected: Vec<_> =
        (0..2 * LEN).map(|at| c64(1.0, -1.0) * (LARGE + (at / 2) as f64)).collect();
    assert_each("cumsum", &columns.cumsum(0), &expected, TOLERANCE);
    let line = column.reshape([LEN]);
    assert_each("vdot", &line.ones_like().vdot(line), &[total], TOLERANCE);
}

pub fn of_no_terms<B: FftBackend, L: TestLayout<B>>() {
    let empty = Z::<B, 2, L>::zeros([2, 0], &Default::default());
    assert_each("sum", &empty.clone().sum_dim(1), &[0.0; 2], 0.0);
    assert_eq!(empty.clone().sum_dim(0).dims(), [1, 0]);
    assert!(empty.mean().values()[0].is_nan());
}

pub fn in_backward_passes<B: FftBackend, L: TestLayout<B>>() {
    type Broadcast<B, L> = fn(Z<B, 2, L>, Z<B, 2, L>) -> Z<B, 2, L>;
    let ones = |rows| Z::<Autodiff<B>, 2, L>::ones([rows, 2], &Default::default());
    let cases: [(&str, Broadcast<Autodiff<B>, L>); 7] = [
        ("add", |one, many| many + one),
        ("mul", |one, many| one * many),
        ("div", |one, many| one / many),
        ("mul_real", |one, many| many.mul_real(one.real())),
        ("mask_where", |one, many| many.clone().mask_where(many.equal_elem(1.0), one)),
        ("expand", |one, many| one.expand(many.shape())),
        ("repeat_dim", |one, _| one.repeat_dim(0, LEN)),
    ];
    for (name, op) in cases {
        let one = ones(1).require_grad();
        let grads = (op(one.clone(), ones(LEN)).real() * lopsided()).backward();
        assert_each(name, &one.grad(&grads).unwrap(), &[TOTAL; 2], TOLERANCE);
    }
}

pub fn in_layers<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    let ones = Z::<Autodiff<B>, 2, L>::ones([LEN, 2], &device);
    let check = |name: &str, output: Z<_, 2, L>, parameter: &Param<Tensor<_, 1>>, sign: f64| {
        let grad = parameter.grad(&(output.real() * lopsided()).backward()).unwrap();
        assert_each(name, &grad, &[sign * TOTAL; 2], TOLERANCE);
    };
    let layer = ModReLUConfig::new(2).init(&device);
    check("ModReLU", layer.forward(ones.clone()), &layer.bias, 1.0);
    let layer = ComplexPReLUConfig::new().with_num_parameters(2).init(&device);
    check("PReLU", layer.forward(-ones.clone()), &layer.re.alpha, -1.0);
    let layer = ComplexLinearConfig::new(2, 2).init(&device);
    check("linear", layer.forward(ones.clone()), &layer.bias.as_ref().unwrap().re, 1.0);
    let layer = ComplexLayerNormConfig::new(2).init(&device);
    check("layer norm", layer.forward(ones.clone()), &layer.beta.re, 1.0);
    let layer = PerPartBatchNormConfig::new(2).init(&device);
    check("per part", layer.forward(ones.clone()), &layer.re.beta, 1.0);

    let layer = ComplexBatchNormConfig::new(2).with_momentum(1.0).init(&device);
    check("batch norm", layer.forward(ones.mul_real(lopsided())), &layer.beta.re, 1.0);
    let mean = TOTAL / LEN as f64;
    assert_each("running mean", &layer.running_mean.value(), &[mean, 0.0, mean, 0.0], TOLERANCE);
    let line = Z::<B, 3, L>::from_real(lopsided().reshape([1, 1, LEN]));
    assert_each("pool", &ComplexAvgPool1dConfig::new(LEN).init().forward(line), &[mean], TOLERANCE);
}

pub fn in_losses<B: FftBackend, L: TestLayout<B>>() {
    let roots = lopsided::<B>().sqrt();
    let z = Z::<B, 2, L>::from_real(roots.clone());
    let loss = ComplexMseLoss.forward(z.clone(), z.zeros_like(), Reduction::Sum);
    assert_each("mse", &loss, &[TOTAL], TOLERANCE);
    let (error, target) = (roots.reshape([1, LEN]), Tensor::ones([1, LEN], &Default::default()));
    let loss = RelativeL2Loss.forward(target.clone() + error, target, Reduction::Mean);
    assert_each("relative", &loss, &[(TOTAL / LEN as f64).sqrt()], TOLERANCE);
}

pub fn long_windows_pool_like_short_ones<B: FftBackend, L: TestLayout<B>>() {
    let (z, pool) = (random::<B, 4, L>([1, 2, 30, 29], 1), ComplexAvgPool2dConfig::new([21, 14]));
    let output = pool.with_stride(Some([4, 9])).with_padding([3, 7]).init().forward(z.clone());
    assert_eq!(output.dims(), [1, 2, 4, 4]);
    let values = z.values();
    let mean = |at: usize| {
        let along = |start: usize, size: usize, padding: usize, len: usize| {
            start.saturating_sub(padding)..(start + size - padding).min(len)
        };
        let rows = along(at / 4 % 4 * 4, 21, 3, 30).map(|row| (at / 16 * 30 + row) * 29);
        let places =
            rows.flat_map(|row| along(at % 4 * 9, 14, 7, 29).map(move |column| row + column));
        places.map(|place| values[place]).sum::<Complex64>() / (21.0 * 14.0)
    };
    assert_l2("pool", &output, &(0..32).map(mean).collect::<Vec<_>>(), 1e-6);
}
