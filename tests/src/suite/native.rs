//! Products and convolutions against their portable bodies.

use std::ops::Range;

use burn::backend::autodiff::checkpoint::strategy::BalancedCheckpointing;
use burn_complex::backend::{ComplexTensorBackend, Format};
use burn_complex::ops::convolution::{Geometry, Side, Slide};
use burn_complex_nn::{ComplexConv3dConfig, ComplexConvTranspose3dConfig, ComplexLinearConfig};

use super::prelude::*;
use crate::agreement::{Bodies, assert_agrees, results};
use crate::cases::{ConvolutionCase, ProductCase};

/// The cases are too small for TF32, so this holds on every device.
const TOLERANCE: f64 = 2e-6;

pub(super) fn format<B: Backend, L: Layout<B>>() -> Format {
    L::Backend::FORMAT
}

/// Each layout has its own, for twice the shapes in the same time.
fn seeds<B: Backend, L: Layout<B>>(count: u64) -> Range<u64> {
    let start = count * format::<B, L>().floats_per_value() as u64;
    start..start + count
}

pub fn products_match_their_portable_body<B: FftBackend, L: TestLayout<B>>() {
    for seed in seeds::<B, L>(10) {
        let case = ProductCase::seeded(seed, format::<B, L>());
        assert_agrees::<Autodiff<B>>(&case, Bodies::Best, DType::F32, TOLERANCE);
    }
}

pub fn convolutions_match_their_portable_body<B: FftBackend, L: TestLayout<B>>() {
    for seed in seeds::<B, L>(9) {
        let case = ConvolutionCase::seeded(seed, format::<B, L>());
        assert_agrees::<Autodiff<B>>(&case, Bodies::Best, DType::F32, TOLERANCE);
    }
}

/// Wide enough for Gauss's method, and deep and long enough for a CPU to load the weights once.
pub fn a_wide_convolution_matches_too<B: FftBackend>() {
    let slide = Slide { samples: 290, taps: 7, positions: 288, stride: 1, dilation: 1, padding: 2 };
    let geometry = Geometry {
        batch: 1,
        groups: 1,
        signal_channels: 56,
        response_channels: 49,
        slides: vec![slide],
    };
    let case = ConvolutionCase::of(geometry, Side::Response, Format::Split);
    assert_agrees::<Autodiff<B>>(&case, Bodies::Best, DType::F32, TOLERANCE);
}

/// With its gradients, each shape takes a CPU's loops along the depth and along the outputs, with conjugates.
pub fn thin_products_match_direct_sums<B: FftBackend, L: TestLayout<B>>() {
    for [rows, depth, columns] in [[6, 75, 5], [600, 37, 1], [1, 3, 1100], [40, 2, 33]] {
        for is_real in [false, true] {
            let results = |is_direct: bool| {
                let a = random::<Autodiff<B>, 3, L>([2, rows, depth], 1).require_grad();
                let b = random::<Autodiff<B>, 3, L>([2, columns, depth], 2).require_grad();
                let other = if is_real { b.clone().abs() } else { b.clone() }.transpose();
                let product = match (is_direct, is_real) {
                    (true, _) => (a.clone().unsqueeze_dim::<4>(3) * other.unsqueeze_dim(1))
                        .sum_dim(2)
                        .squeeze_dim(2),
                    (_, true) => a.clone().matmul_real(other.real()),
                    _ => a.clone().matmul(other),
                };
                let grads = probe_loss(product.clone()).backward();
                [product.inner(), a.grad(&grads).unwrap(), b.grad(&grads).unwrap()]
            };
            for (actual, expected) in results(false).iter().zip(results(true)) {
                assert_l2(&format!("{rows} × {depth} × {columns}"), actual, &expected, TOLERANCE);
            }
        }
    }
}

/// The weight's gradient is a sum of 20,000 terms, which every device splits.
pub fn a_long_sum_gives_the_same_bits_each_time<B: FftBackend, L: TestLayout<B>>() {
    let slide =
        Slide { samples: 10_000, taps: 2, positions: 10_000, stride: 1, dilation: 1, padding: 1 };
    let geometry = Geometry {
        batch: 2,
        groups: 1,
        signal_channels: 2,
        response_channels: 1,
        slides: vec![slide],
    };
    let case = ConvolutionCase::of(geometry, Side::Response, format::<B, L>());
    assert_agrees::<Autodiff<B>>(&case, Bodies::Best, DType::F32, 1e-5);
    let run = || results::<Autodiff<B>>(&case, Bodies::Best, DType::F32);
    assert!(run() == run());
}

pub fn products_survive_checkpointing<B: FftBackend, L: TestLayout<B>>() {
    let case = ProductCase::seeded(seeds::<B, L>(10).start, format::<B, L>());
    assert_agrees::<Autodiff<B, BalancedCheckpointing>>(&case, Bodies::Best, DType::F32, TOLERANCE);
}

pub fn empty_operands_give_zeros<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    let empty = |dims| Z::<B, 2, L>::zeros(dims, &device);
    assert_each("no depth", &empty([2, 0]).matmul(empty([0, 3])), &[0.0; 6], 0.0);
    assert_eq!(empty([0, 4]).matmul(random([4, 3], 1)).dims(), [0, 3]);
    assert_eq!(
        random::<B, 2, L>([2, 4], 1).matmul_real(Tensor::empty([4, 0], &device)).dims(),
        [2, 0]
    );

    let volumes = Z::<B, 5, L>::zeros([0, 2, 4, 5, 6], &device);
    let layer = ComplexConv3dConfig::new([2, 3], [2, 2, 3]).init(&device);
    assert_eq!(layer.forward(volumes.clone()).dims(), [0, 3, 3, 4, 4]);
    let layer = ComplexConvTranspose3dConfig::new([2, 3], [2, 2, 3]).init(&device);
    assert_eq!(layer.forward(volumes).dims(), [0, 3, 5, 6, 8]);
}

pub fn operands_that_do_not_fit_are_refused<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    assert_refused(&["matmul_real:", "inner sizes", "[2, 3]", "[4, 5]"], || {
        random::<B, 2, L>([2, 3], 1).matmul_real(random_real([4, 5], 2))
    });

    let mut layer = ComplexLinearConfig::new(3, 4).init::<B>(&device);
    layer.bias = ComplexLinearConfig::new(3, 5).init(&device).bias;
    assert_refused(&["ComplexLinear:", "bias is [5]"], || {
        layer.forward(random::<B, 2, L>([2, 3], 1))
    });
    let layer = ComplexConv3dConfig::new([2, 3], [1, 3, 1]).init(&device);
    assert_refused(&["ComplexConv3d:", "too few"], || {
        layer.forward(random::<B, 5, L>([1, 2, 2, 2, 2], 1))
    });
}

pub fn half_precision_is_rounded_once<B: FftBackend, L: TestLayout<B>>() {
    // Each product of parts overflows f16, and their sum does not.
    let half = |values: &[Complex64], dims| tensor::<B, 2, L>(values, dims).cast(DType::F16);
    let lhs = half(&[c64(512.0, 0.0), c64(0.0, 512.0), c64(1.0, 2.0)], [1, 3]);
    let rhs = half(&[c64(512.0, 0.0), c64(0.0, 512.0), c64(3.0, 0.0)], [3, 1]);
    let product = lhs.matmul(rhs);
    assert_eq!(product.dtype(), DType::F16);
    assert_each("matmul", &product, &[c64(3.0, 6.0)], 0.0);
    for (dtype, tolerance) in [(DType::F16, 4e-3), (DType::BF16, 3e-2)] {
        let case = ConvolutionCase::seeded(3, format::<B, L>());
        assert_agrees::<Autodiff<B>>(&case, Bodies::Best, dtype, tolerance);
    }
}

pub fn f64_keeps_its_precision<B: FftBackend, L: TestLayout<B>>() {
    for seed in seeds::<B, L>(3) {
        let format = format::<B, L>();
        assert_agrees::<Autodiff<B>>(
            &ProductCase::seeded(seed, format),
            Bodies::Best,
            DType::F64,
            1e-14,
        );
        assert_agrees::<Autodiff<B>>(
            &ConvolutionCase::seeded(seed, format),
            Bodies::Best,
            DType::F64,
            1e-14,
        );
    }
}
