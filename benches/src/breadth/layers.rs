//! Layers, activations and losses.

use burn::module::{ModuleMapper, Param};
use burn::nn::loss::Reduction::Mean;
use burn::nn::{PaddingConfig2d, PaddingConfig3d};
use burn::prelude::*;
use burn::tensor::TensorPrimitive;
use burn::tensor::ops::FloatTensor;
use burn_complex_nn::activation::{bias_gelu, cardioid, crelu, sigmoid, zrelu};
use burn_complex_nn::loss::*;
use burn_complex_nn::*;

use super::{Call, Given, complex, real};

/// Gives a module's parameters these values, in order.
struct Filler<B: Backend>(std::vec::IntoIter<FloatTensor<B>>);

impl<B: Backend> ModuleMapper<B> for Filler<B> {
    fn map_float<const D: usize>(&mut self, own: Param<Tensor<B, D>>) -> Param<Tensor<B, D>> {
        // Running statistics are not trained.
        if !own.is_require_grad() {
            return own;
        }
        let values = self.0.next().expect("each parameter has an operand");
        Param::from_tensor(Tensor::from_primitive(TensorPrimitive::Float(values)))
    }
}

pub fn call<B: burn_complex_fft::FftBackend>(op: &str, first: &Given<B>) -> Option<Call<B>> {
    let device = &Default::default();
    macro_rules! layer {
        ($config:expr, $kind:ident, |$layer:ident, $given:ident| $call:expr) => {{
            let values: Vec<_> = first.0[1..].iter().cloned().flat_map(|z| z.into_vec()).collect();
            let $layer = $config.init::<B>(device).map(&mut Filler::<B>(values.into_iter()));
            $kind(move |$given| $call)
        }};
        ($config:expr, $rank:literal) => {
            layer!($config, complex, |layer, given| layer.forward(given.z::<$rank>(0)))
        };
    }
    let (channels, width) = (|| first.dims::<4>(0)[1], || first.dims::<3>(0)[2]);
    Some(match op {
        "linear" => layer!(ComplexLinearConfig::new(width(), width()), 3),
        "layer_norm" => layer!(ComplexLayerNormConfig::new(width()), 3),
        "rms_norm" => layer!(ComplexRmsNormConfig::new(width()), 3),
        "bias_gelu" => real(|given| bias_gelu(given.x::<3>(0), given.x(1), 2)),
        "conv1d" => {
            let [outputs, inputs, taps] = first.dims(1);
            layer!(ComplexConv1dConfig::new(inputs, outputs, taps), 3)
        }
        "conv2d" => {
            let config = ComplexConv2dConfig::new([channels(); 2], [3, 3]);
            layer!(config.with_padding(PaddingConfig2d::Same), 4)
        }
        "conv3d" => {
            let config = ComplexConv3dConfig::new([16; 2], [3; 3]);
            layer!(config.with_padding(PaddingConfig3d::Same), 5)
        }
        "conv_transpose2d" => {
            layer!(
                ComplexConvTranspose2dConfig::new([channels(), 16], [4, 4]).with_stride([2, 2]),
                4
            )
        }
        "spectral_conv" => {
            let mut layer: SpectralConv2d<B> =
                SpectralConvConfig::new([16; 2], vec![8; 2]).init(device);
            layer.weight = burn_complex::ComplexParam::from_tensor(first.z(1));
            real(move |given| layer.forward(given.x(0)))
        }
        "batch_norm" => layer!(ComplexBatchNormConfig::new(channels()), 4),
        "per_part_norm" => layer!(PerPartBatchNormConfig::new(channels()), 4),
        "group_norm" => layer!(ComplexGroupNormConfig::new(4, channels()), 4),
        "mod_relu" => layer!(ModReLUConfig::new(channels()).with_dim(1), 4),
        "prelu" => layer!(ComplexPReLUConfig::new().with_num_parameters(channels()), 4),
        "crelu" => complex(|given| crelu(given.z::<4>(0))),
        "zrelu" => complex(|given| zrelu(given.z::<4>(0))),
        "sigmoid" => complex(|given| sigmoid(given.z::<4>(0))),
        "cardioid" => complex(|given| cardioid(given.z::<4>(0))),
        "dropout" => {
            complex(|given| ComplexDropoutConfig::new(0.1).init().forward(given.z::<4>(0)))
        }
        "avg_pool" => {
            complex(|given| ComplexAvgPool2dConfig::new([2, 2]).init().forward(given.z(0)))
        }
        "max_pool" => {
            complex(|given| ComplexMaxPool2dConfig::new([2, 2]).init().forward(given.z(0)))
        }

        "mse_loss" => {
            real(|given| ComplexMseLoss::new().forward(given.z::<4>(0), given.z(1), Mean))
        }
        "l1_loss" => real(|given| ComplexL1Loss::new().forward(given.z::<4>(0), given.z(1), Mean)),
        "si_snr_loss" => real(|given| SiSnrLoss::new().forward(given.x(0), given.x(1), Mean)),
        "relative_l2_loss" => {
            real(|given| RelativeL2Loss::new().forward(given.x::<2>(0), given.x(1), Mean))
        }
        "stft_loss" => {
            let loss = MultiResolutionStftLossConfig::new().init();
            real(move |given| loss.forward(given.x(0), given.x(1), Mean))
        }

        "lru" => layer!(LruConfig::new(width(), width()), real, |lru, given| lru
            .forward(given.x(0), None)
            .0),
        "s4d" => {
            let config = S4dConfig::new(width(), first.dims::<2>(2)[1]);
            layer!(config, real, |s4d, given| s4d.forward(given.x(0), None).0)
        }
        "complex_lstm" => {
            let config = ComplexLstmConfig::new(width(), width());
            layer!(config, complex, |lstm, given| lstm.forward(given.z(0), None).0)
        }
        "lstm" => {
            let config = recurrent::LstmConfig::new(width(), width()).with_bidirectional(true);
            layer!(config, real, |lstm, given| lstm.forward(given.x(0), None).0)
        }
        "gru" => {
            let config = recurrent::GruConfig::new(width(), width()).with_bidirectional(true);
            layer!(config, real, |gru, given| gru.forward(given.x(0), None).0)
        }
        _ => return None,
    })
}
