//! The gradient of every layer, activation and loss, against finite differences.

use burn::nn::loss::Reduction;
use burn::nn::{PaddingConfig1d, PaddingConfig2d};
use burn_complex_nn::activation::{cardioid, crelu, per_part, zrelu};
use burn_complex_nn::loss::*;
use burn_complex_nn::*;

use super::prelude::*;
use crate::slopes::{Differences, assert_slopes, differences, gradients};

/// Checks the gradient of `$loss` for each float of a seeded input `$z` and of `$module`. The
/// differences are taken on Flex, once for all backends and layouts.
macro_rules! check {
    ($module:expr, $dims:expr, |$layer:pat_param, $z:ident| $loss:expr) => {
        check!(Differences::DOUBLE, $module, $dims, |$layer, $z| $loss)
    };
    ($how:expr, $module:expr, $dims:expr, |$layer:pat_param, $z:ident| $loss:expr) => {{
        static EXPECTED: std::sync::OnceLock<Vec<Vec<f64>>> = std::sync::OnceLock::new();
        let expected =
            EXPECTED.get_or_init(|| differences($how, $module, $dims, |$layer, $z| $loss));
        let actual = gradients::<Autodiff<B>, L, _, _>($module, $dims, |$layer, $z| $loss);
        assert_slopes(stringify!($module, $loss), &actual, expected, $how);
    }};
}

macro_rules! check_layer {
    ($config:expr, $dims:expr) => {
        check!($config.init(&Default::default()), $dims, |layer, z| probe_loss(layer.forward(z)))
    };
}

/// For a function with no parameters.
macro_rules! check_function {
    ($dims:expr, |$z:ident| $loss:expr) => {
        check!(None::<ComplexParam<_, 1>>, $dims, |_, $z| $loss)
    };
}

pub fn linear_and_recurrent<B: FftBackend, L: TestLayout<B>>() {
    check_layer!(ComplexLinearConfig::new(3, 2), [4, 3]);
    let config = ComplexLstmConfig::new(2, 2);
    check!(config.init(&Default::default()), [1, 2, 2], |lstm, z| {
        probe_loss(lstm.forward(z, None).0)
    });
}

pub fn convolutions<B: FftBackend, L: TestLayout<B>>() {
    let config =
        ComplexConv1dConfig::new(2, 3, 3).with_stride(2).with_padding(PaddingConfig1d::Same);
    check_layer!(config, [2, 2, 8]);
    let config = |groups| {
        let config =
            ComplexConv2dConfig::new([4, 2], [3, 2]).with_groups(groups).with_stride([2, 1]);
        config.with_dilation([1, 2]).with_padding(PaddingConfig2d::Explicit(1, 1, 1, 0))
    };
    check_layer!(config(1), [2, 4, 4, 3]);
    check_layer!(config(2), [2, 4, 4, 3]);
}

pub fn transposed_convolutions<B: FftBackend, L: TestLayout<B>>() {
    let config = ComplexConvTranspose1dConfig::new([2, 4], 3).with_groups(2).with_dilation(3);
    let config = config.with_stride(2).with_padding_out(2);
    check_layer!(config, [2, 2, 4]);
    let config = |groups| {
        let config = ComplexConvTranspose2dConfig::new([4, 2], [3, 2]).with_groups(groups);
        config.with_stride([2, 1]).with_padding([1, 0]).with_padding_out([1, 0])
    };
    check_layer!(config(1), [2, 4, 3, 2]);
    check_layer!(config(2), [2, 4, 3, 2]);
}

pub fn kernels_shorter_than_their_stride<B: FftBackend, L: TestLayout<B>>() {
    check_layer!(ComplexConv2dConfig::new([1, 2], [1, 2]).with_stride([2, 3]), [1, 1, 4, 6]);
    let (z, device) = (vector::<B, L>(&[c64(1.0, 2.0), c64(3.0, 4.0)]), Default::default());
    let zero = Complex64::ZERO;
    for (taps, expected) in [
        (1, &[c64(1.0, 2.0), zero, zero, c64(3.0, 4.0)][..]),
        (2, &[c64(1.0, 2.0), c64(1.0, 2.0), zero, c64(3.0, 4.0), c64(3.0, 4.0)]),
    ] {
        let mut layer =
            ComplexConvTranspose1dConfig::new([1, 1], taps).with_stride(3).init(&device);
        layer.weight = ComplexParam::from_tensor(Z::<B, 3, Split>::ones([1, 1, taps], &device));
        assert_each(
            "spread",
            &layer.forward(z.clone().reshape([1, 1, 2])),
            &expected.to_vec(),
            1e-3,
        );
    }
}

pub fn norms<B: FftBackend, L: TestLayout<B>>() {
    check_layer!(ComplexBatchNormConfig::new(2), [3, 2, 4]);
    check_layer!(PerPartBatchNormConfig::new(2), [3, 2, 4]);
    check_layer!(ComplexLayerNormConfig::new(8), [3, 8]);
}

pub fn spectral_convolutions<B: FftBackend, L: TestLayout<B>>() {
    let config = SpectralConvConfig::new([2, 3], vec![2, 2]);
    check!(config.init::<_, 4>(&Default::default()), [1, 2, 5, 6], |layer, z| {
        probe_loss(Z::<_, 4, Split>::from_real(layer.forward(z.real())))
    });
    let config = SpectralConvConfig::new([2, 1], vec![2]);
    check!(config.init::<_, 3>(&Default::default()), [2, 2, 6], |layer, z| {
        probe_loss(Z::<_, 3, Split>::from_real(layer.forward(z.real())))
    });
    let config = SpectralConvConfig::new([1, 1], vec![1, 1, 2]);
    check!(config.init::<_, 5>(&Default::default()), [1, 1, 3, 3, 6], |layer, z| {
        let output = layer.forward(z.into_layout::<Split>().real());
        probe_loss(Z::<_, 1, Split>::from_real(output.flatten(0, 4)))
    });
    let config = SpectralConvConfig::new([2, 1], vec![2]).with_complex_fields(true);
    check!(config.init::<_, 3>(&Default::default()), [2, 2, 6], |layer, z| {
        probe_loss(layer.forward_complex(z))
    });
}

pub fn activations<B: FftBackend, L: TestLayout<B>>() {
    check_layer!(ComplexPReLUConfig::new().with_num_parameters(3), [4, 3]);
    check_layer!(ModReLUConfig::new(3), [4, 3]);
    check_function!([4, 3], |z| probe_loss(crelu(z)));
    check_function!([4, 3], |z| probe_loss(zrelu(z)));
    check_function!([4, 3], |z| probe_loss(cardioid(z)));
    check_function!([4, 3], |z| probe_loss(per_part(z, Tensor::tanh)));
}

pub fn pooling<B: FftBackend, L: TestLayout<B>>() {
    let average = ComplexAvgPool2dConfig::new([2, 3]).with_padding([1, 1]).init();
    check_function!([1, 2, 3, 4], |z| probe_loss(average.forward(z)));
    let greatest = ComplexMaxPool1dConfig::new(3).with_stride(Some(1)).init();
    check_function!([1, 2, 4], |z| probe_loss(greatest.forward(z)));
    let average = ComplexAvgPool1dConfig::new(2).init();
    check_function!([1, 2, 4], |z| probe_loss(average.forward(z)));
    let greatest = ComplexMaxPool2dConfig::new([2, 1]).init();
    check_function!([1, 1, 2, 3], |z| probe_loss(greatest.forward(z)));
    let wide =
        ComplexAvgPool2dConfig::new([17, 18]).with_stride(Some([2, 3])).with_padding([7, 8]).init();
    check_function!([1, 1, 5, 6], |z| probe_loss(wide.forward(z)));
}

/// A fixed tensor in the shape and dtype of `like`.
fn target<B: Backend, L: Layout<B>>(like: &Z<B, 2, L>) -> Z<B, 2, L> {
    random::<B, 2, L>(like.dims(), 5).cast(like.dtype())
}

pub fn losses<B: FftBackend, L: TestLayout<B>>() {
    const SUM: Reduction = Reduction::Sum;
    check_function!([2, 24], |z| ComplexMseLoss.forward(z.clone(), target(&z), SUM));
    check_function!([2, 24], |z| ComplexL1Loss.forward(z.clone(), target(&z), SUM));
    check_function!([2, 24], |z| {
        RelativeL2Loss.forward(z.clone().into_pairs::<3>(), target(&z).into_pairs(), SUM)
    });
    check_function!([2, 24], |z| {
        SiSnrLoss.forward(z.clone().real() + target(&z).real(), target(&z).real(), SUM)
    });
    let spectral =
        MultiResolutionStftLossConfig::new().with_resolutions(vec![[8, 3, 6], [4, 2, 4]]);
    let spectral = spectral.with_floor(1e-2).init();
    check_function!([2, 24], |z| spectral.forward(z.clone().real(), target(&z).real() * 30.0, SUM));
}

pub fn state_space_layers<B: FftBackend, L: TestLayout<B>>() {
    check!(LruConfig::new(2, 2).init(&Default::default()), [2, 3, 2], |lru, z| {
        let (output, state) = lru.forward(z.real(), None);
        probe_loss(Z::<_, 3, Split>::from_real(output)) + probe_loss(state)
    });
    check!(S4dConfig::new(2, 2).init(&Default::default()), [2, 3, 2], |s4d, z| {
        let (output, state) = s4d.forward(z.real(), None);
        probe_loss(Z::<_, 3, Split>::from_real(output)) + probe_loss(state)
    });
}
