//! The layers: values, gradients, records and training.

use burn::module::{AutodiffModule, Param};
use burn::nn::PaddingConfig1d;
use burn::optim::{AdamConfig, GradientsParams, Optimizer};
use burn::record::{FullPrecisionSettings, NamedMpkBytesRecorder, Recorder};
use burn_complex_nn::*;

use super::prelude::*;

/// Burn's f32 products and convolutions on CUDA may round their operands to TF32.
const TOLERANCE: f64 = 1e-3;

fn param<B: Backend, const D: usize>(dims: [usize; D], seed: u64) -> ComplexParam<B, D> {
    ComplexParam::from_tensor(random::<B, D, Split>(dims, seed))
}

pub fn linear_matches_its_definition<B: FftBackend, L: TestLayout<B>>() {
    let layer = ComplexLinear::<B> { weight: param([3, 2], 1), bias: Some(param([2], 2)) };
    let (z, w, b) = (random::<B, 3, L>([2, 4, 3], 3), random_values(6, 1), random_values(2, 2));
    let row = |x: &[Complex64]| {
        (0..2).map(|o| b[o] + (0..3).map(|i| x[i] * w[2 * i + o]).sum::<Complex64>()).collect()
    };
    assert_l2(
        "linear",
        &layer.forward(z.clone()),
        &oracle::along(&z.values(), &[2, 4, 3], 2, row),
        TOLERANCE,
    );
    assert_eq!(layer.forward(random::<B, 1, L>([3], 1)).dims(), [2]);
    assert_eq!(layer.forward(random::<B, 2, L>([0, 3], 1)).dims(), [0, 2]);
    assert_refused(&["ComplexLinear", "[2, 4]", "3"], || {
        layer.forward(random::<B, 2, L>([2, 4], 1))
    });
}

pub fn conv1d_matches_its_definition<B: FftBackend, L: TestLayout<B>>() {
    let (z, w, b) =
        (random::<B, 3, L>([1, 4, 11], 3), random_values(2 * 2 * 4, 1), random_values(2, 2));
    let x = z.values();
    for (padding, stride, dilation, left, len) in [
        (PaddingConfig1d::Valid, 2, 1, 0, 4),
        (PaddingConfig1d::Same, 1, 3, 4, 11),
        (PaddingConfig1d::Explicit(3, 0), 1, 1, 3, 11),
    ] {
        let config = ComplexConv1dConfig::new(4, 2, 4)
            .with_groups(2)
            .with_stride(stride)
            .with_dilation(dilation);
        let mut layer = config.with_padding(padding).init::<B>(&z.device());
        (layer.weight, layer.bias) = (param([2, 2, 4], 1), Some(param([2], 2)));
        let output = |channel: usize, at: usize| {
            let terms = (0..8).filter_map(|tap| {
                let sample = (at * stride + tap % 4 * dilation)
                    .checked_sub(left)
                    .filter(|sample| *sample < 11)?;
                Some(x[(2 * channel + tap / 4) * 11 + sample] * w[8 * channel + tap])
            });
            b[channel] + terms.sum::<Complex64>()
        };
        let expected: Vec<_> = (0..2 * len).map(|at| output(at / len, at % len)).collect();
        assert_l2("conv1d", &layer.forward(z.clone()), &expected, TOLERANCE);
        assert_refused(&["ComplexConv1d", "channels_in = 4"], || {
            layer.forward(random::<B, 3, L>([1, 3, 11], 1))
        });
    }
    let layer = ComplexConv1dConfig::new(4, 2, 12).init::<B>(&z.device());
    assert_refused(&["ComplexConv1d", "11 samples", "12"], || layer.forward(z.clone()));
    assert_refused(&["groups = 3"], || {
        ComplexConv1dConfig::new(4, 2, 1).with_groups(3).init::<B>(&z.device())
    });
}

pub fn mod_relu_shrinks_magnitudes<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    let mut layer = ModReLUConfig::new(2).with_dim(0).init::<Autodiff<B>>(&device);
    layer.bias = Param::from_data([-2.5, 1.0], &device);
    let z =
        tensor::<_, 2, L>(&[c64(3.0, 4.0), c64(1.0, 0.0), c64(0.0, -1.0), c64(0.0, 0.0)], [2, 2])
            .require_grad();
    let output = layer.forward(z.clone());
    assert_each(
        "value",
        &output,
        &[c64(1.5, 2.0), c64(0.0, 0.0), c64(0.0, -2.0), c64(0.0, 0.0)],
        1e-6,
    );
    assert_eq!(z.grad(&probe_loss(output).backward()).unwrap().values()[3], Complex64::ZERO);
    assert_refused(&["ModReLU", "[3, 2]", "with_dim"], || {
        layer.forward(random::<_, 2, L>([3, 2], 1))
    });
}

pub fn batch_norm_whitens_and_remembers<B: FftBackend, L: TestLayout<B>>() {
    let layer =
        ComplexBatchNormConfig::new(3).with_momentum(1.0).init::<Autodiff<B>>(&Default::default());
    let noise = random::<Autodiff<B>, 4, L>([8, 3, 4, 4], 1);
    let z = noise.clone() * 3.0 + noise.conj() * I + ComplexScalar::new(5.0, -2.0);
    let output = layer.forward(z.clone());

    let average = |values: Z<_, 4, L>| values.mean_dims(&[0, 2, 3]);
    assert_each("mean", &(average(output.clone()) + 1.0), &[1.0; 3], 1e-4);
    assert_each("power", &average(output.clone() * output.clone().conj()), &[1.0; 3], 1e-4);
    assert_each("circularity", &(average(output.clone().square()) + 1.0), &[1.0; 3], 1e-4);

    // With a momentum of one, evaluation differs only by the unbiased covariance.
    let (trained, one) = (layer.valid(), z.inner().narrow(0, 0, 1));
    let before = trained.running_covariance.value().values();
    let expected = output.narrow(0, 0, 1) * (127.0f64 / 128.0).sqrt();
    assert_l2("evaluation", &trained.forward(one), &expected, 1e-4);
    assert_eq!(trained.running_covariance.value_sync().values(), before);
    assert_refused(&["ComplexBatchNorm", "more than 1"], || {
        layer.forward(random::<_, 2, L>([1, 3], 1))
    });
    assert_refused(&["ComplexBatchNorm", "num_features = 3"], || {
        layer.forward(random::<_, 2, L>([4, 2], 1))
    });
}

pub fn batch_norm_stays_finite_on_degenerate_input<B: FftBackend, L: TestLayout<B>>() {
    let layer = ComplexBatchNormConfig::new(2).init::<Autodiff<B>>(&Default::default());
    let x = || random_real::<Autodiff<B>, 2>([16, 2], 1) * 1e3;
    for z in [
        Z::<_, 2, L>::ones([16, 2], &Default::default()),
        Tensor::from_real(x()),
        Tensor::from_parts(x(), x() * 0.3),
    ] {
        let z = z.require_grad();
        let output = layer.forward(z.clone());
        let grad = z.grad(&probe_loss(output.clone()).backward()).unwrap();
        assert!([output.values(), grad.values()].concat().iter().all(|value| value.is_finite()));
    }
}

#[derive(Module, Debug)]
struct Network<B: Backend> {
    conv: ComplexConv1d<B>,
    norm: ComplexBatchNorm<B>,
    activation: ModReLU<B>,
    linear: ComplexLinear<B>,
}

impl<B: Backend> Network<B> {
    fn new(seed: u64) -> Self {
        let device = Default::default();
        let mut conv = ComplexConv1dConfig::new(2, 4, 3).with_bias(false).init(&device);
        conv.weight = param([4, 2, 3], seed);
        Self {
            conv,
            norm: ComplexBatchNormConfig::new(4).init(&device),
            activation: ModReLUConfig::new(4).with_dim(1).with_initial_bias(-0.1).init(&device),
            linear: ComplexLinear {
                weight: param([6, 1], seed + 1),
                bias: Some(param([1], seed + 2)),
            },
        }
    }

    fn forward<L: Layout<B>>(&self, z: Z<B, 3, L>) -> Z<B, 3, L> {
        self.linear.forward(self.activation.forward(self.norm.forward(self.conv.forward(z))))
    }
}

pub fn gradients_match_finite_differences<B: FftBackend, L: TestLayout<B>>() {
    const STEP: f64 = 0.03;
    let (z, direction) =
        (random::<Autodiff<B>, 3, L>([4, 2, 8], 1), random::<Autodiff<B>, 3, Split>([4, 2, 3], 2));
    let network = Network::new(10);
    let grad =
        network.conv.weight.grad(&probe_loss(network.forward(z.clone())).backward()).unwrap();
    // Mostly uphill, so that the slope stands clear of TF32's rounding.
    let uphill = Z::from_inner(grad.clone()) / dot(&grad, &grad).sqrt();
    let direction = uphill + direction * 0.1;
    let loss_at = |step: f64| {
        let mut moved = Network::new(10);
        moved.conv.weight =
            ComplexParam::from_tensor(moved.conv.weight.val() + direction.clone() * step);
        probe_loss(moved.forward(z.clone())).values()[0].re
    };
    assert_l2(
        "slope",
        &[dot(&grad, &direction)],
        &[(loss_at(STEP) - loss_at(-STEP)) / (2.0 * STEP)],
        0.05,
    );
}

pub fn training_lowers_the_loss_and_records_keep_it<B: FftBackend, L: TestLayout<B>>() {
    let (z, target) = (random::<Autodiff<B>, 3, L>([4, 2, 8], 1), random([4, 4, 1], 2));
    let loss = |network: &Network<_>| {
        (network.forward(z.clone()) - target.clone()).magnitude_squared().mean()
    };
    let (mut network, mut optimizer) = (Network::new(10), AdamConfig::new().init());
    let first = loss(&network).values()[0].re;
    for _ in 0..25 {
        let grads = GradientsParams::from_grads(loss(&network).backward(), &network);
        network = optimizer.step(0.05, network, grads);
    }
    assert!(loss(&network).values()[0].re < 0.1 * first);

    let (trained, recorder) =
        (network.valid(), NamedMpkBytesRecorder::<FullPrecisionSettings>::new());
    let bytes = recorder.record(trained.clone().into_record(), ()).unwrap();
    let loaded = Network::<B>::new(20).load_record(recorder.load(bytes, &z.device()).unwrap());
    assert_l2(
        "reloaded",
        &loaded.forward(z.clone().inner()),
        &trained.forward(z.inner()),
        TOLERANCE,
    );
}

pub fn adam_sees_two_reals<B: FftBackend, L: TestLayout<B>>() {
    let weight = ComplexParam::<Autodiff<B>, 1>::from_tensor(vector::<_, L>(&[Complex64::ZERO]));
    let grads = (weight.val::<L>() * ComplexScalar::new(3.0, -4.0)).real().backward();
    assert_each("gradient", &weight.grad(&grads).unwrap(), &[c64(3.0, 4.0)], 0.0);
    let grads = GradientsParams::from_grads(grads, &weight);
    assert_each(
        "step",
        &AdamConfig::new().init().step(0.1, weight, grads).val::<L>(),
        &[c64(-0.1, -0.1)],
        1e-4,
    );
}

pub fn initializers_have_their_variance<B: FftBackend, L: TestLayout<B>>() {
    for (initializer, power) in
        [(ComplexInitializer::He, 0.02), (ComplexInitializer::Glorot, 0.005)]
    {
        let weight =
            initializer.init_with::<B, 2>([100, 300], 100, 300, &Default::default()).val::<L>();
        assert_l2(
            "mean squared modulus",
            &weight.clone().magnitude_squared().mean(),
            &[power],
            0.05,
        );
        assert!(
            weight.square().mean().into_scalar().0.norm() < 0.05 * power,
            "the phase is not uniform"
        );
    }
}

pub fn grouped_strided_conv1d_has_the_right_weight_gradient<B: FftBackend, L: TestLayout<B>>() {
    let z = random::<Autodiff<B>, 3, L>([2, 4, 10], 1);
    let config = ComplexConv1dConfig::new(4, 4, 3).with_groups(2).with_stride(2).with_bias(false);
    for padding in [PaddingConfig1d::Valid, PaddingConfig1d::Explicit(1, 1)] {
        let mut layer = config.clone().with_padding(padding).init(&z.device());
        layer.weight = param([4, 2, 3], 2);
        let grad = layer.weight.grad(&probe_loss(layer.forward(z.clone())).backward()).unwrap();
        // The loss is linear in the weight.
        layer.weight = param([4, 2, 3], 3);
        let loss = probe_loss(layer.forward(z.clone()));
        assert_l2("slope", &[dot(&grad, &layer.weight.val::<L>())], &loss, 10.0 * TOLERANCE);
    }
}
