use burn::nn::PaddingConfig3d;
use burn::prelude::*;
use burn_complex::prelude::*;

use super::geometry::Geometry;
use super::weights::Weights;
use crate::ComplexInitializer;
use crate::display::show_settings;
use crate::initializer::zeros;

/// The configuration of a [`ComplexConv3d`].
#[derive(Config, Debug)]
pub struct ComplexConv3dConfig {
    /// The numbers of input and of output channels.
    pub channels: [usize; 2],
    /// The number of taps.
    pub kernel_size: [usize; 3],
    /// The distance between outputs.
    #[config(default = "[1, 1, 1]")]
    pub stride: [usize; 3],
    /// The distance between taps.
    #[config(default = "[1, 1, 1]")]
    pub dilation: [usize; 3],
    /// The number of groups of channels that are convolved apart.
    #[config(default = 1)]
    pub groups: usize,
    /// The zeros around the input. `Same` allows for the dilation.
    #[config(default = "PaddingConfig3d::Valid")]
    pub padding: PaddingConfig3d,
    /// Whether a bias, which starts at zero, is added.
    #[config(default = true)]
    pub bias: bool,
    /// How the weight starts.
    #[config(default = "ComplexInitializer::Glorot")]
    pub initializer: ComplexInitializer,
}

/// A three-dimensional convolution. As in PyTorch, the kernel is neither flipped nor conjugated.
///
/// ```
/// # use burn::{backend::Flex, nn::PaddingConfig3d, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexConv3dConfig;
/// let device = Default::default();
/// let config = ComplexConv3dConfig::new([2, 4], [3, 3, 3]).with_padding(PaddingConfig3d::Same);
/// let volume = Tensor::<Flex, 5, Complex>::ones([1, 2, 6, 7, 8], &device);
/// assert_eq!(config.init(&device).forward(volume).dims(), [1, 4, 6, 7, 8]);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ComplexConv3d<B: Backend> {
    /// `[channels_out, channels_in / groups, kernel_depth, kernel_height, kernel_width]`.
    pub weight: ComplexParam<B, 5>,
    /// `[channels_out]`.
    pub bias: Option<ComplexParam<B, 1>>,
    stride: [usize; 3],
    dilation: [usize; 3],
    groups: usize,
    padding: PaddingConfig3d,
}

const LAYER: &str = "ComplexConv3d";

impl ComplexConv3dConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexConv3d<B> {
        let Self { channels, kernel_size, stride, dilation, groups, .. } = *self;
        let geometry = Geometry { layer: LAYER, kernel_size, stride, dilation, groups };
        ComplexConv3d {
            weight: geometry.init_weight(channels, false, &self.initializer, device),
            bias: self.bias.then(|| zeros(channels[1], device)),
            stride,
            dilation,
            groups,
            padding: self.padding.clone(),
        }
    }
}

impl<B: Backend> ComplexConv3d<B> {
    /// Maps `[batch, channels_in, depth, height, width]` to `[batch, channels_out, ..]`.
    pub fn forward<L: Layout<B>>(
        &self,
        input: Tensor<B, 5, Complex<L>>,
    ) -> Tensor<B, 5, Complex<L>> {
        let Self { stride, dilation, groups, .. } = *self;
        let [_, _, kernel_size @ ..] = self.weight.dims();
        let geometry = Geometry { layer: LAYER, kernel_size, stride, dilation, groups };
        let margins = match self.padding {
            PaddingConfig3d::Valid => [(0, 0); 3],
            PaddingConfig3d::Explicit(depth, height, width) => {
                [depth, height, width].map(|both| (both, both))
            }
            PaddingConfig3d::Same => {
                [0, 1, 2].map(|axis| geometry.same_margins(axis, input.dims()[axis + 2]))
            }
        };
        let weights = Weights { weight: &self.weight, bias: self.bias.as_ref() };
        weights.convolve(input, geometry, margins)
    }
}

show_settings!([B: Backend] ComplexConv3d<B>, |layer| { channels_in: layer.weight.dims()[1] * layer.groups, channels_out: layer.weight.dims()[0], kernel_size: layer.weight.dims()[2..], stride: layer.stride, dilation: layer.dilation, groups: layer.groups, padding: layer.padding, bias: layer.bias.is_some() });
