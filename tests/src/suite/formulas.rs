//! Formulas against their portable body, and the norms and element-wise ops that are made of them.

use burn_complex::backend::{ComplexTensorBackend, Format};
use burn_complex_nn::activation::{bias_gelu, real_tanh};
use burn_complex_nn::{
    ComplexGroupNormConfig, ComplexInstanceNormConfig, ComplexPReLUConfig, ComplexRmsNormConfig,
};

use super::prelude::*;
use crate::agreement::{Bodies, View, assert_agrees, results};
use crate::formula_cases::{FormulaCase, Norm, NormCase};

pub fn formulas_match_their_portable_body<B: FftBackend, L: TestLayout<B>>() {
    let format = <L as Layout<B>>::Backend::FORMAT;
    let first = 8 * format.floats_per_value() as u64;
    for seed in first..first + 8 {
        assert_agrees::<Autodiff<B>>(
            &FormulaCase::seeded(seed, format),
            Bodies::Best,
            DType::F32,
            1e-5,
        );
    }
}

/// Every device shares these sums out, along the innermost axis or across it.
pub fn long_sums_give_the_same_bits_each_time<B: FftBackend, L: TestLayout<B>>() {
    let case = match <L as Layout<B>>::Backend::FORMAT {
        Format::Split => {
            FormulaCase::of(vec![3, 1, 7001], [0b101, 0b111], Format::Split, View::Packed)
        }
        format => FormulaCase::of(vec![3000, 1, 6], [0b001, 0b001], format, View::Packed),
    };
    assert_agrees::<Autodiff<B>>(&case, Bodies::Best, DType::F32, 1e-5);
    let run = || results::<Autodiff<B>>(&case, Bodies::Best, DType::F32);
    assert!(run() == run());
}

pub fn norms_match_their_definitions_under_any_mean<B: FftBackend, L: TestLayout<B>>() {
    let cases = match <L as Layout<B>>::Backend::FORMAT {
        Format::Split => {
            [NormCase(Norm::Group(2), View::Packed, 1e5), NormCase(Norm::Rms, View::Sliced, 0.0)]
        }
        _ => [
            NormCase(Norm::Group(1), View::Permuted, 0.0),
            NormCase(Norm::Instance, View::Packed, -3e3),
        ],
    };
    for case in cases {
        assert_agrees::<Autodiff<B>>(&case, Bodies::Best, DType::F32, 1e-5);
    }
}

pub fn norms_refuse_what_they_cannot_normalise<B: FftBackend, L: TestLayout<B>>() {
    let (device, z) = (Default::default(), || random::<B, 3, L>([2, 6, 1], 1));
    assert_refused(&["ComplexGroupNorm:", "num_groups = 4", "num_channels = 6"], || {
        ComplexGroupNormConfig::new(4, 6).init::<B>(&device)
    });
    assert_refused(&["ComplexGroupNorm:", "num_channels = 4"], || {
        ComplexGroupNormConfig::new(2, 4).init(&device).forward(z())
    });
    assert_refused(&["ComplexInstanceNorm:", "more than 1 value"], || {
        ComplexInstanceNormConfig::new(6).init(&device).forward(z())
    });
    assert_refused(&["ComplexRmsNorm:", "d_model = 6"], || {
        ComplexRmsNormConfig::new(6).init(&device).forward(z())
    });
    let mut uneven = ComplexPReLUConfig::new().init(&device);
    uneven.im = ComplexPReLUConfig::new().with_num_parameters(6).init(&device).im;
    assert_refused(&["ComplexPReLU:", "a parameter is [6]"], || uneven.forward(z()));
    let empty = Z::<B, 3, L>::zeros([0, 6, 3], &device);
    assert_eq!(ComplexGroupNormConfig::new(2, 6).init(&device).forward(empty).dims(), [0, 6, 3]);
}

pub fn division_by_a_real<B: FftBackend, L: TestLayout<B>>() {
    let z = tensor::<Autodiff<B>, 2, L>(&[c64(2.0, -6.0), c64(1.0, 3.0)], [2, 1]).require_grad();
    let divisor = Tensor::<Autodiff<B>, 2>::from([[2.0, -0.5]]).require_grad();
    let quotient = z.clone().div_real(divisor.clone());
    assert_each(
        "div_real",
        &quotient,
        &[c64(1.0, -3.0), c64(-4.0, 12.0), c64(0.5, 1.5), c64(-2.0, -6.0)],
        1e-6,
    );
    let grads = (quotient * ComplexScalar::from(c64(1.0, -2.0))).real().backward();
    assert_each("of z", &z.grad(&grads).unwrap(), &[c64(-1.5, -3.0); 2], 1e-6);
    assert_each("of the divisor", &divisor.grad(&grads).unwrap(), &[0.75, 12.0], 1e-6);
}

/// The expected values are PyTorch's, in f64.
pub fn gelu_with_a_bias<B: Backend>() {
    let x = Tensor::<Autodiff<B>, 2>::from([[-30.0, -2.5, 0.25], [0.0, 1.0, 40.0]]).require_grad();
    let bias = Tensor::<Autodiff<B>, 1>::from([0.5, -0.25]).require_grad();
    let output = bias_gelu(x.clone(), bias.clone(), -2);
    assert_each(
        "bias_gelu",
        &output,
        &[0.0, -0.0455003, 0.5800295, -0.1003234, 0.5800295, 39.75],
        1e-5,
    );
    let grads = (output * Tensor::from([[1.0, 2.0, -3.0]])).sum().backward();
    assert_each(
        "of the input",
        &x.grad(&grads).unwrap(),
        &[0.0, -0.1704636, -2.9976772, 0.3046266, 1.9984514, -3.0],
        1e-5,
    );
    assert_each("of the bias", &bias.grad(&grads).unwrap(), &[-3.1681408, -0.6969219], 1e-5);
    assert_refused(&["bias_gelu:", "[2, 3]", "dim 1", "2 values"], || bias_gelu(x, bias, 1));
}

pub fn tanh_of_reals<B: Backend>() {
    let values = [-90.0, -2.5, -1e-4, 0.0, 0.3, 1.0, 60.0];
    let x = Tensor::<Autodiff<B>, 1>::from(values).require_grad();
    let (output, expected) = (real_tanh(x.clone()), values.map(f64::tanh));
    assert_each("real_tanh", &output, &expected, 1e-6);
    let grad = x.grad(&output.sum().backward()).unwrap();
    assert_l2("its gradient", &grad, &expected.map(|y| 1.0 - y * y), 1e-6);
}

/// On tensors this large, short ops become float ops that Fusion joins, one expression at a time.
pub fn large_split_expressions<B: Backend>() {
    let [a, b] = [1, 2].map(|seed| random::<B, 2, Split>([1, 128], seed));
    let chain = |[a, b]: [Z<B, 2, Split>; 2]| (a.clone() * b).exp() * a.conj();
    let large = [&a, &b].map(|row| row.clone().repeat_dim(0, 1 << 16));
    for result in [(); 6].map(|()| chain(large.clone())) {
        assert_l2(
            "the last row",
            &result.narrow(0, (1 << 16) - 1, 1),
            &chain([a.clone(), b.clone()]),
            1e-6,
        );
    }
}
