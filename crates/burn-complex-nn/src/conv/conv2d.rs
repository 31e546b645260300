use burn::nn::PaddingConfig2d;
use burn::prelude::*;
use burn_complex::prelude::*;

use super::geometry::Geometry;
use super::weights::Weights;
use crate::ComplexInitializer;
use crate::display::show_settings;
use crate::initializer::zeros;

/// The configuration of a [`ComplexConv2d`].
#[derive(Config, Debug)]
pub struct ComplexConv2dConfig {
    /// The numbers of input and of output channels.
    pub channels: [usize; 2],
    /// The number of taps.
    pub kernel_size: [usize; 2],
    /// The distance between outputs.
    #[config(default = "[1, 1]")]
    pub stride: [usize; 2],
    /// The distance between taps.
    #[config(default = "[1, 1]")]
    pub dilation: [usize; 2],
    /// The number of groups of channels that are convolved apart.
    #[config(default = 1)]
    pub groups: usize,
    /// The zeros around the input. `Same` allows for the dilation.
    #[config(default = "PaddingConfig2d::Valid")]
    pub padding: PaddingConfig2d,
    /// Whether a bias, which starts at zero, is added.
    #[config(default = true)]
    pub bias: bool,
    /// How the weight starts.
    #[config(default = "ComplexInitializer::Glorot")]
    pub initializer: ComplexInitializer,
}

/// A two-dimensional convolution. As in PyTorch, the kernel is neither flipped nor conjugated.
///
/// ```
/// # use burn::{backend::Flex, nn::PaddingConfig2d, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexConv2dConfig;
/// // Halves the frequencies, and looks one frame back in time.
/// let device = Default::default();
/// let config = ComplexConv2dConfig::new([1, 8], [5, 2])
///     .with_stride([2, 1])
///     .with_padding(PaddingConfig2d::Explicit(2, 1, 2, 0));
/// let spectrogram = Tensor::<Flex, 4, Complex>::ones([3, 1, 64, 10], &device);
/// assert_eq!(config.init(&device).forward(spectrogram).dims(), [3, 8, 32, 10]);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ComplexConv2d<B: Backend> {
    /// `[channels_out, channels_in / groups, kernel_height, kernel_width]`.
    pub weight: ComplexParam<B, 4>,
    /// `[channels_out]`.
    pub bias: Option<ComplexParam<B, 1>>,
    stride: [usize; 2],
    dilation: [usize; 2],
    groups: usize,
    padding: PaddingConfig2d,
}

const LAYER: &str = "ComplexConv2d";

impl ComplexConv2dConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexConv2d<B> {
        let Self { channels, kernel_size, stride, dilation, groups, .. } = *self;
        let geometry = Geometry { layer: LAYER, kernel_size, stride, dilation, groups };
        ComplexConv2d {
            weight: geometry.init_weight(channels, false, &self.initializer, device),
            bias: self.bias.then(|| zeros(channels[1], device)),
            stride,
            dilation,
            groups,
            padding: self.padding.clone(),
        }
    }
}

impl<B: Backend> ComplexConv2d<B> {
    /// Maps `[batch, channels_in, height, width]` to `[batch, channels_out, height_out, width_out]`.
    pub fn forward<L: Layout<B>>(
        &self,
        input: Tensor<B, 4, Complex<L>>,
    ) -> Tensor<B, 4, Complex<L>> {
        let Self { stride, dilation, groups, .. } = *self;
        let [_, _, kernel_size @ ..] = self.weight.dims();
        let geometry = Geometry { layer: LAYER, kernel_size, stride, dilation, groups };
        let margins = match self.padding {
            PaddingConfig2d::Valid => [(0, 0); 2],
            PaddingConfig2d::Explicit(top, left, bottom, right) => [(top, bottom), (left, right)],
            PaddingConfig2d::Same => {
                [0, 1].map(|axis| geometry.same_margins(axis, input.dims()[axis + 2]))
            }
        };
        let weights = Weights { weight: &self.weight, bias: self.bias.as_ref() };
        weights.convolve(input, geometry, margins)
    }
}

show_settings!([B: Backend] ComplexConv2d<B>, |layer| { channels_in: layer.weight.dims()[1] * layer.groups, channels_out: layer.weight.dims()[0], kernel_size: layer.weight.dims()[2..], stride: layer.stride, dilation: layer.dilation, groups: layer.groups, padding: layer.padding, bias: layer.bias.is_some() });
