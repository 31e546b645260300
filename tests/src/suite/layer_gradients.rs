//! The gradient of every layer, activation and loss, against finite differences.

use burn::module::{ModuleVisitor, Param};
use burn::nn::loss::Reduction;
use burn::nn::{PaddingConfig1d, PaddingConfig2d};
use burn::tensor::backend::AutodiffBackend;
use burn_complex_nn::activation::{cardioid, crelu, per_part, zrelu};
use burn_complex_nn::loss::*;
use burn_complex_nn::*;

use super::prelude::*;
use crate::parameters::{map_tensors, seeded};

/// The gradient of each float tensor of a module, if it is trained.
struct Collect<'a, B: AutodiffBackend>(&'a B::Gradients, Vec<Option<Vec<f64>>>);

impl<B: AutodiffBackend> ModuleVisitor<B> for Collect<'_, B> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<B, D>>) {
        let (tensor, len) = (param.val(), param.shape().num_elements());
        let grad = tensor.grad(self.0).map(|grad| grad.into_data().iter().collect());
        self.1.push(tensor.is_require_grad().then(|| grad.unwrap_or(vec![0.0; len])));
    }
}

fn unit(values: Vec<f64>) -> Vec<f64> {
    let norm = values.iter().map(|x| x * x).sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
    values.into_iter().map(|x| x / norm).collect()
}

/// Checks the slope of `loss` for each part of a seeded input, and each parameter of `module`.
#[track_caller]
fn assert_slopes<B: FftBackend, L: TestLayout<B>, M: Module<Autodiff<B>>, const D: usize>(
    module: M,
    dims: [usize; D],
    loss: impl Fn(&M, Z<Autodiff<B>, D, L>) -> Tensor<Autodiff<B>, 1>,
) {
    const STEP: f64 = 0.02;
    // The input keeps clear of the axes, where several activations have corners.
    let input = per_part(random::<_, D, Split>(dims, 1), |x| x.clone() + x.sign() * 0.05);
    let both = (seeded(module, 10), ComplexParam::from_tensor(input));
    let loss = |(module, input): &(M, ComplexParam<_, D>)| loss(module, input.val());
    let grads = loss(&both).backward();
    let mut collected = Collect::<Autodiff<B>>(&grads, Vec::new());
    both.visit(&mut collected);

    for (index, grad) in collected.1.into_iter().enumerate() {
        let Some(grad) = grad else { continue };
        // Largely uphill, so that the slope stands clear of TF32's rounding.
        let noise = unit(random_values(grad.len(), 7).iter().map(|z| z.re).collect());
        let direction: Vec<_> =
            unit(grad.clone()).iter().zip(noise).map(|(up, noise)| up + 0.5 * noise).collect();
        let slope: f64 = grad.iter().zip(&direction).map(|(g, d)| g * d).sum();
        let loss_at = |step: f64| {
            let moved = map_tensors(both.clone(), |at, tensor| match at == index {
                true => Tensor::from_floats(&direction[..], &tensor.device()) * step + tensor,
                false => tensor,
            });
            loss(&moved).values()[0].re
        };
        let estimate = (loss_at(STEP) - loss_at(-STEP)) / (2.0 * STEP);
        assert!(
            (slope - estimate).abs() <= 0.03 * estimate.abs().max(0.1),
            "tensor {index}: the gradient gives a slope of {slope}, and differences give {estimate}"
        );
    }
}

/// The same, for a function with no parameters.
#[track_caller]
fn assert_input_slopes<B: FftBackend, L: TestLayout<B>, const D: usize>(
    dims: [usize; D],
    loss: impl Fn(Z<Autodiff<B>, D, L>) -> Tensor<Autodiff<B>, 1>,
) {
    assert_slopes::<B, L, _, D>(None::<ComplexParam<_, 1>>, dims, |_, z| loss(z));
}

macro_rules! assert_layer_slopes {
    ($config:expr, $dims:expr) => {
        assert_slopes::<B, L, _, _>($config.init(&Default::default()), $dims, |layer, z| {
            probe_loss(layer.forward(z))
        })
    };
}

pub fn linear_and_recurrent<B: FftBackend, L: TestLayout<B>>() {
    assert_layer_slopes!(ComplexLinearConfig::new(3, 2), [4, 3]);
    let lstm = ComplexLstmConfig::new(2, 2).init(&Default::default());
    assert_slopes::<B, L, _, 3>(lstm, [1, 2, 2], |lstm, z| probe_loss(lstm.forward(z, None).0));
}

pub fn convolutions<B: FftBackend, L: TestLayout<B>>() {
    let config = ComplexConv1dConfig::new(2, 3, 3).with_stride(2);
    assert_layer_slopes!(config.with_padding(PaddingConfig1d::Same), [2, 2, 8]);
    for groups in [1, 2] {
        let config = ComplexConv2dConfig::new([4, 2], [3, 2]).with_groups(groups);
        let config = config.with_stride([2, 1]).with_dilation([1, 2]);
        assert_layer_slopes!(
            config.with_padding(PaddingConfig2d::Explicit(1, 1, 1, 0)),
            [2, 4, 6, 4]
        );
    }
}

pub fn transposed_convolutions<B: FftBackend, L: TestLayout<B>>() {
    let config = ComplexConvTranspose1dConfig::new([2, 4], 3).with_groups(2).with_dilation(3);
    assert_layer_slopes!(config.with_stride(2).with_padding_out(2), [2, 2, 4]);
    for groups in [1, 2] {
        let config = ComplexConvTranspose2dConfig::new([4, 2], [3, 2]).with_groups(groups);
        let config = config.with_stride([2, 1]).with_padding([1, 0]).with_padding_out([1, 0]);
        assert_layer_slopes!(config, [2, 4, 3, 2]);
    }
}

pub fn kernels_shorter_than_their_stride<B: FftBackend, L: TestLayout<B>>() {
    assert_layer_slopes!(
        ComplexConv2dConfig::new([1, 2], [1, 2]).with_stride([2, 3]),
        [1, 1, 4, 6]
    );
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
    assert_layer_slopes!(ComplexBatchNormConfig::new(2), [3, 2, 4]);
    assert_layer_slopes!(PerPartBatchNormConfig::new(2), [3, 2, 4]);
    assert_layer_slopes!(ComplexLayerNormConfig::new(8), [3, 8]);
}

pub fn spectral_convolutions<B: FftBackend, L: TestLayout<B>>() {
    let (config, device) = (SpectralConvConfig::new([2, 3], vec![2, 2]), Default::default());
    assert_slopes::<B, L, _, 4>(config.init(&device), [2, 2, 5, 6], |layer, z| {
        probe_loss(Z::<_, 4, L>::from_real(layer.forward(z.real())))
    });
    let layer = SpectralConvConfig::new([2, 1], vec![2]).init(&device);
    assert_slopes::<B, L, _, 3>(layer, [2, 2, 6], |layer, z| {
        probe_loss(Z::<_, 3, L>::from_real(layer.forward(z.real())))
    });
    let layer = SpectralConvConfig::new([1, 1], vec![1, 1, 2]).init(&device);
    assert_slopes::<B, L, _, 5>(layer, [1, 1, 3, 3, 6], |layer, z| {
        probe_loss(Z::<_, 1, L>::from_real(
            layer.forward(z.into_layout::<Split>().real()).flatten(0, 4),
        ))
    });
    let layer = SpectralConvConfig::new([2, 1], vec![2]).with_complex_fields(true).init(&device);
    assert_slopes::<B, L, _, 3>(layer, [2, 2, 6], |layer, z| probe_loss(layer.forward_complex(z)));
}

pub fn activations<B: FftBackend, L: TestLayout<B>>() {
    assert_layer_slopes!(ComplexPReLUConfig::new().with_num_parameters(3), [4, 3]);
    assert_layer_slopes!(ModReLUConfig::new(3), [4, 3]);
    for function in [crelu, zrelu, cardioid, |z| per_part(z, Tensor::tanh)] {
        assert_input_slopes::<B, L, 2>([4, 3], |z| probe_loss(function(z)));
    }
}

pub fn pooling<B: FftBackend, L: TestLayout<B>>() {
    let average = ComplexAvgPool2dConfig::new([2, 3]).with_padding([1, 1]).init();
    assert_input_slopes::<B, L, 4>([1, 2, 3, 4], |z| probe_loss(average.forward(z)));
    let greatest = ComplexMaxPool1dConfig::new(3).with_stride(Some(1)).init();
    assert_input_slopes::<B, L, 3>([1, 2, 4], |z| probe_loss(greatest.forward(z)));
    let average = ComplexAvgPool1dConfig::new(2).init();
    assert_input_slopes::<B, L, 3>([1, 2, 4], |z| probe_loss(average.forward(z)));
    let greatest = ComplexMaxPool2dConfig::new([2, 1]).init();
    assert_input_slopes::<B, L, 4>([1, 1, 2, 3], |z| probe_loss(greatest.forward(z)));
}

pub fn losses<B: FftBackend, L: TestLayout<B>>() {
    let target = || random::<Autodiff<B>, 2, L>([2, 24], 5);
    let spectral =
        MultiResolutionStftLossConfig::new().with_resolutions(vec![[8, 3, 6], [4, 2, 4]]);
    let spectral = spectral.with_floor(1e-2).init();
    assert_input_slopes::<B, L, 2>([2, 24], |z| {
        ComplexMseLoss.forward(z, target(), Reduction::Sum)
    });
    assert_input_slopes::<B, L, 2>([2, 24], |z| ComplexL1Loss.forward(z, target(), Reduction::Sum));
    assert_input_slopes::<B, L, 2>([2, 24], |z| {
        RelativeL2Loss.forward(z.into_pairs::<3>(), target().into_pairs(), Reduction::Sum)
    });
    assert_input_slopes::<B, L, 2>([2, 24], |z| {
        SiSnrLoss.forward(z.real() + target().real(), target().real(), Reduction::Sum)
    });
    assert_input_slopes::<B, L, 2>([2, 24], |z| {
        spectral.forward(z.real(), target().real() * 30.0, Reduction::Sum)
    });
}
