//! The values of the layers that PyTorch's parity cases do not cover, and what each refuses.

use burn::module::AutodiffModule;
use burn::nn::loss::Reduction;
use burn_complex_nn::activation::{cardioid, crelu, sigmoid, zrelu};
use burn_complex_nn::loss::*;
use burn_complex_nn::*;

use super::prelude::*;
use crate::parameters::seeded;

/// Burn's f32 products and convolutions on CUDA may round their operands to TF32.
const TOLERANCE: f64 = 2e-3;

pub fn a_transposed_convolution_is_the_transpose<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    let (stride, dilation) = ([2, 3], [2, 1]);
    let forward = ComplexConv2dConfig::new([4, 6], [2, 3]).with_groups(2).with_bias(false);
    let forward = seeded(forward.with_stride(stride).with_dilation(dilation).init::<B>(&device), 1);
    let back = ComplexConvTranspose2dConfig::new([6, 4], [2, 3]).with_groups(2).with_bias(false);
    let mut back =
        back.with_stride(stride).with_dilation(dilation).with_padding_out([1, 2]).init(&device);
    back.weight = forward.weight.clone();

    let (x, y) = (random::<B, 4, L>([2, 4, 8, 8], 3), random::<B, 4, L>([2, 6, 3, 2], 4));
    let expected = (forward.forward(x.clone()) * y.clone()).sum();
    assert_l2("product", &(x * back.forward(y)).sum(), &expected, 5.0 * TOLERANCE);
    assert_eq!(back.forward(random::<B, 4, L>([0, 6, 3, 2], 1)).dims(), [0, 4, 8, 8]);
    assert_refused(&["ComplexConvTranspose2d", "channels_in = 6"], || {
        back.forward(random::<B, 4, L>([1, 4, 3, 2], 1))
    });
    let config = ComplexConvTranspose1dConfig::new([1, 1], 2);
    assert_refused(&["padding_out = [1]"], || {
        config.clone().with_padding_out(1).init::<B>(&device)
    });
    assert_refused(&["ComplexConvTranspose1d", "padding = 1"], || {
        config.with_padding(1).init(&device).forward(random::<B, 3, L>([1, 1, 1], 1))
    });
}

pub fn per_part_batch_norm_remembers<B: FftBackend, L: TestLayout<B>>() {
    let layer =
        PerPartBatchNormConfig::new(3).with_momentum(1.0).init::<Autodiff<B>>(&Default::default());
    let z = random::<Autodiff<B>, 4, L>([8, 3, 4, 4], 1) * 3.0 + ComplexScalar::new(5.0, -2.0);
    let output = layer.forward(z.clone());
    for part in [output.clone().real(), output.clone().imag()] {
        assert_each("mean", &(part.clone().mean_dims(&[0, 2, 3]) + 1.0), &[1.0; 3], 1e-4);
        assert_each("power", &part.square().mean_dims(&[0, 2, 3]), &[1.0; 3], 1e-4);
    }
    let trained = layer.valid();
    let before = trained.im.running_var.value().values();
    let expected = output.narrow(0, 0, 1) * (127.0f64 / 128.0).sqrt();
    assert_l2("evaluation", &trained.forward(z.inner().narrow(0, 0, 1)), &expected, 1e-4);
    assert_eq!(trained.im.running_var.value_sync().values(), before);
}

pub fn norms_stay_finite_on_degenerate_input<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    let per_part = PerPartBatchNormConfig::new(4).init::<Autodiff<B>>(&device);
    let layer = ComplexLayerNormConfig::new(4).init::<Autodiff<B>>(&device);
    for z in
        [Z::<_, 2, L>::ones([16, 4], &device), Tensor::from_real(random_real([16, 4], 1) * 1e3)]
    {
        let z = z.require_grad();
        let output = per_part.forward(z.clone()) + layer.forward(z.clone());
        let grad = z.grad(&probe_loss(output.clone()).backward()).unwrap();
        assert!([output.values(), grad.values()].concat().iter().all(|value| value.is_finite()));
    }
}

pub fn layer_norm_whitens_each_vector<B: FftBackend, L: TestLayout<B>>() {
    let layer = ComplexLayerNormConfig::new(16).init::<B>(&Default::default());
    let noise = random::<B, 3, L>([2, 3, 16], 1);
    let output = layer.forward(noise.clone() * 3.0 + noise.conj() * I + 4.0);
    assert_each("mean", &(output.clone().mean_dim(2) + 1.0), &[1.0; 6], 1e-4);
    assert_each("power", &output.clone().magnitude_squared().mean_dim(2), &[1.0; 6], 1e-4);
    assert_each("circularity", &(output.square().mean_dim(2) + 1.0), &[1.0; 6], 1e-4);
    assert_refused(&["ComplexLayerNorm", "d_model = 16"], || {
        layer.forward(random::<B, 2, L>([16, 2], 1))
    });
}

pub fn dropout_drops_both_parts<B: FftBackend, L: TestLayout<B>>() {
    let z = Z::<Autodiff<B>, 1, L>::full_complex([4000], c64(3.0, -6.0), &Default::default())
        .require_grad();
    let layer = ComplexDropoutConfig::new(0.25).init();
    let output = layer.forward(z.clone());
    let kept = output.values().iter().filter(|z| (*z - c64(4.0, -8.0)).norm() < 1e-5).count();
    let dropped = output.values().iter().filter(|z| **z == Complex64::ZERO).count();
    assert!(
        kept + dropped == 4000 && dropped.abs_diff(1000) < 200,
        "{kept} kept, {dropped} dropped"
    );
    // The layer is linear, so its slope along the input is its value.
    let loss = probe_loss(output);
    assert_l2("slope", &[dot(&z.grad(&loss.backward()).unwrap(), &z)], &loss, 1e-3);
    assert_eq!(layer.forward(z.clone().inner()).values(), z.values());
    assert_eq!(ComplexDropoutConfig::new(1.0).init().forward(z).values(), [Complex64::ZERO; 4000]);
    assert_refused(&["ComplexDropout", "1.5"], || ComplexDropoutConfig::new(1.5).init());
}

pub fn pooling_matches_its_definition<B: FftBackend, L: TestLayout<B>>() {
    let (z, x) = (random::<B, 4, L>([2, 1, 5, 4], 1), random_values(40, 1));
    let windows = (0..2 * 3 * 2).map(|at| {
        let (image, top, left) = (at / 6, at / 2 % 3 * 2, at % 2 * 2);
        let rows = (top.max(1) - 1..5.min(top + 2)).map(move |row| 20 * image + 4 * row + left);
        rows.flat_map(|start| [x[start], x[start + 1]]).collect::<Vec<_>>()
    });
    let (averages, greatest): (Vec<_>, Vec<_>) = windows
        .map(|window| {
            let greatest = window.iter().max_by(|a, b| a.norm().total_cmp(&b.norm())).unwrap();
            (window.iter().sum::<Complex64>() / 6.0, *greatest)
        })
        .unzip();
    let average =
        ComplexAvgPool2dConfig::new([3, 2]).with_stride(Some([2, 2])).with_padding([1, 0]);
    let max = ComplexMaxPool2dConfig::new([3, 2]).with_stride(Some([2, 2])).with_padding([1, 0]);
    assert_l2("average", &average.init().forward(z.clone()), &averages, 1e-6);
    assert_l2("max", &max.init().forward(z.clone()), &greatest, 0.0);

    let line = tensor::<B, 3, L>(
        &[c64(1.0, 0.0), c64(0.0, -2.0), c64(4.0, 4.0), c64(5.0, 0.0), c64(9.0, 9.0)],
        [1, 1, 5],
    );
    assert_each(
        "max",
        &ComplexMaxPool1dConfig::new(2).init().forward(line.clone()),
        &[c64(0.0, -2.0), c64(4.0, 4.0)],
        0.0,
    );
    assert_each(
        "average",
        &ComplexAvgPool1dConfig::new(2).init().forward(line.clone()),
        &[c64(0.5, -1.0), c64(4.5, 2.0)],
        0.0,
    );
    assert_refused(&["ComplexMaxPool1d", "5 samples", "6"], || {
        ComplexMaxPool1dConfig::new(6).init().forward(line)
    });
    assert_refused(&["ComplexAvgPool1d", "padding = 2"], || {
        ComplexAvgPool1dConfig::new(3).with_padding(2).init()
    });
}

pub fn infinities_and_nan_reach_the_output<B: FftBackend, L: TestLayout<B>>() {
    let values = [c64(1.0, 0.0), c64(f64::NAN, 0.0), c64(0.0, f64::NEG_INFINITY), c64(1.0, 1.0)];
    let output = ComplexMaxPool1dConfig::new(2)
        .init()
        .forward(tensor::<B, 3, L>(&values, [1, 1, 4]))
        .values();
    assert!(output[0].is_nan() && output[1] == values[2], "{output:?}");

    let (device, infinite) = (Default::default(), c64(f64::INFINITY, f64::NEG_INFINITY));
    let output = ComplexPReLUConfig::new().init(&device).forward(vector::<B, L>(&[infinite]));
    assert_eq!(output.values(), [infinite]);
    let loss = MultiResolutionStftLossConfig::new().with_resolutions(vec![[2, 1, 2]]).init();
    let estimate = tensor::<B, 2, L>(&values, [1, 4]).real();
    assert!(loss.forward_no_reduction(estimate.clone(), estimate.ones_like()).values()[0].is_nan());
}

pub fn activations_match_their_definitions<B: FftBackend, L: TestLayout<B>>() {
    let values = [c64(3.0, 4.0), c64(-3.0, 4.0), c64(2.0, 0.0), c64(-2.0, -8.0), c64(0.0, 0.0)];
    let (z, zero) = (vector::<Autodiff<B>, L>(&values).require_grad(), Complex64::ZERO);
    assert_each(
        "crelu",
        &crelu(z.clone()),
        &values.map(|z| c64(z.re.max(0.0), z.im.max(0.0))),
        0.0,
    );
    assert_each("zrelu", &zrelu(z.clone()), &[values[0], zero, values[2], zero, zero], 0.0);
    let output = cardioid(z.clone());
    assert_each("cardioid", &output, &values.map(|z| z * (1.0 + z.arg().cos()) / 2.0), 1e-5);
    assert!(z.grad(&probe_loss(output).backward()).unwrap().values()[4].is_finite());
    let far =
        [c64(-200.0, 1.0), c64(200.0, 1.0), c64(-20.0, 2.0), c64(0.5, -2.0), c64(1.5, 0.0), zero];
    let (leaf, logistic) =
        (vector::<Autodiff<B>, L>(&far).require_grad(), far.map(|z| (1.0 + (-z).exp()).inv()));
    let output = sigmoid(leaf.clone());
    assert_l2("sigmoid", &output, &logistic, 1e-6);
    assert_each("its tail", &output.clone().narrow(0, 2, 1), &[logistic[2]], 1e-5);
    let slopes = leaf.grad(&output.imag().sum().backward()).unwrap();
    assert_l2(
        "its gradient",
        &slopes,
        &logistic.map(|s| (s * (1.0 - s)).conj() * Complex64::I),
        1e-5,
    );
    let leaky = |x: f64| if x < 0.0 { x / 4.0 } else { x };
    let prelu = ComplexPReLUConfig::new().init(&z.device());
    assert_each(
        "prelu",
        &prelu.forward(z.clone()),
        &values.map(|z| c64(leaky(z.re), leaky(z.im))),
        0.0,
    );
    assert_refused(&["ComplexPReLU", "num_parameters = 2"], || {
        ComplexPReLUConfig::new().with_num_parameters(2).init(&z.device()).forward(z)
    });
}

pub fn an_lstm_continues_from_its_state<B: FftBackend, L: TestLayout<B>>() {
    let lstm = seeded(ComplexLstmConfig::new(3, 2).init::<B>(&Default::default()), 1);
    let z = random::<B, 3, L>([2, 4, 3], 2);
    let (first, state) = lstm.forward(z.clone().narrow(1, 0, 2), None);
    let (second, state) = lstm.forward(z.clone().narrow(1, 2, 2), Some(state));

    let (re, im) = z.clone().into_parts();
    let run = |lstm: &burn::nn::Lstm<B>, x: &Tensor<B, 3>| lstm.forward(x.clone(), None).0;
    let expected = Z::<B, 3, L>::from_parts(
        run(&lstm.re, &re) - run(&lstm.im, &im),
        run(&lstm.re, &im) + run(&lstm.im, &re),
    );
    assert_l2("chunks", &Tensor::cat(vec![first, second], 1), &expected, TOLERANCE);
    assert_refused(&["ComplexLstm", "state"], || lstm.forward(z.narrow(0, 0, 1), Some(state)));
    assert_refused(&["ComplexLstm", "d_input = 3"], || {
        lstm.forward(random::<B, 3, L>([1, 2, 2], 1), None)
    });
}

/// A plane wave comes out multiplied by the weight of its frequency, on any grid that holds it.
pub fn spectral_convolution_weighs_each_frequency<B: FftBackend, L: TestLayout<B>>() {
    let (config, device) = (SpectralConvConfig::new([1, 1], vec![2, 3, 3]), Default::default());
    let real: SpectralConv3d<B> = seeded(config.init(&device), 1);
    let complex: SpectralConv3d<B> = seeded(config.with_complex_fields(true).init(&device), 1);
    for grid in [[6, 3, 8], [5, 7, 5]] {
        let wave = |frequency: [f64; 3]| {
            let phase = |at: usize| {
                let place = [at / grid[2] / grid[1], at / grid[2] % grid[1], at % grid[2]];
                (0..3)
                    .map(|axis| frequency[axis] * place[axis] as f64 / grid[axis] as f64)
                    .sum::<f64>()
            };
            let values: Vec<_> = (0..grid.iter().product())
                .map(|at| Complex64::cis(std::f64::consts::TAU * phase(at)))
                .collect();
            tensor::<B, 5, L>(&values, [1, 1, grid[0], grid[1], grid[2]])
        };
        let (kept, dropped) = (wave([-2.0, 1.0, 2.0]), wave([2.0, 0.0, 1.0]));
        let weighed = |layer: &SpectralConv3d<B>, at: usize| {
            kept.clone() * ComplexScalar::from(layer.weight.val::<L>().values()[at])
        };
        let input = kept.clone() + dropped;
        assert_l2(
            "real",
            &real.forward(input.clone().real()),
            &weighed(&real, 4 * 3 + 2).real(),
            TOLERANCE,
        );
        assert_l2(
            "complex",
            &complex.forward_complex(input),
            &weighed(&complex, 4 * 6 + 5),
            TOLERANCE,
        );
    }
    assert_refused(&["SpectralConv", "complex_fields = true"], || {
        complex.forward(random_real([1, 1, 2, 2, 2], 1))
    });
    assert_refused(&["SpectralConv", "rank 4"], || {
        SpectralConvConfig::new([1, 1], vec![2]).init::<B, 4>(&device)
    });
}

pub fn unitary_weights_are_orthonormal<B: FftBackend, L: TestLayout<B>>() {
    for shape in [[3, 2, 4], [8, 3, 1]] {
        let weight = ComplexInitializer::Unitary { gain: 2.0 }.init_with::<B, 3>(
            shape,
            1,
            1,
            &Default::default(),
        );
        let matrix = weight.val::<L>().reshape([shape[0], shape[1] * shape[2]]);
        let rows = if shape[0] == 3 { matrix } else { matrix.transpose() };
        let expected = [4.0, 0.0, 0.0, 0.0, 4.0, 0.0, 0.0, 0.0, 4.0];
        assert_l2(
            "Gram matrix",
            &rows.clone().matmul(rows.transpose().conj()),
            &expected,
            TOLERANCE,
        );
    }
}

pub fn losses_match_their_definitions<B: FftBackend, L: TestLayout<B>>() {
    let z =
        tensor::<B, 2, L>(&[c64(3.0, 4.0), c64(0.0, 1.0), c64(0.0, 0.0), c64(-2.0, 0.0)], [2, 2]);
    assert_each(
        "mse",
        &ComplexMseLoss.forward(z.clone(), z.zeros_like(), Reduction::BatchMean),
        &[15.0],
        1e-6,
    );
    assert_each(
        "l1",
        &ComplexL1Loss.forward(z.clone(), z.zeros_like(), Reduction::Auto),
        &[2.0],
        1e-6,
    );

    let target = Tensor::<Autodiff<B>, 2>::from([[1.0, 1.0, -1.0, -1.0], [2.0, 2.0, -2.0, -2.0]]);
    let error = Tensor::from([[0.1, -0.1, 0.1, -0.1], [2.0, -2.0, 2.0, -2.0]]);
    let estimate = target.clone() + error;
    assert_each(
        "relative L2",
        &RelativeL2Loss.forward_no_reduction(estimate.clone(), target.clone()),
        &[0.1, 1.0],
        1e-5,
    );
    let of_silence = RelativeL2Loss.forward_no_reduction(target.clone(), target.zeros_like());
    assert_each("zero target", &of_silence, &[2e8, 4e8], 1e-5);
    let decibels = SiSnrLoss.forward_no_reduction(estimate * -7.0 + 3.0, target.clone());
    assert_each("SI-SNR", &(decibels + 1.0), &[-19.0, 1.0], 1e-4);
    assert_refused(&["SiSnrLoss", "[1, 4]", "[2, 4]"], || {
        SiSnrLoss.forward_no_reduction(target.clone().narrow(0, 0, 1), target.clone())
    });

    let spectral =
        MultiResolutionStftLossConfig::new().with_resolutions(vec![[16, 4, 12], [8, 3, 8]]).init();
    let signal = random_real::<Autodiff<B>, 2>([2, 40], 1).require_grad();
    let doubled = spectral.forward_no_reduction(signal.clone() * 2.0, signal.clone());
    assert_each("STFT", &doubled, &[1.0 + 2f64.ln(); 2], 1e-4);
    assert_refused(&["MultiResolutionStftLoss", "4 samples", "16"], || {
        spectral.forward_no_reduction(target.clone(), target)
    });

    // A perfect estimate and a silent one both have a finite gradient.
    for gain in [1.0, 0.0] {
        let (estimate, target) =
            (signal.clone() * gain, signal.clone().set_require_grad(false).detach());
        let loss = spectral.forward_no_reduction(estimate.clone(), target.clone())
            + RelativeL2Loss.forward_no_reduction(estimate.clone(), target.clone())
            + SiSnrLoss.forward_no_reduction(estimate, target);
        assert!(
            signal.grad(&loss.sum().backward()).unwrap().values().iter().all(|x| x.is_finite())
        );
    }
}
