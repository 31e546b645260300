use burn::nn::PaddingConfig1d;
use burn::prelude::*;
use burn_complex::prelude::*;

use super::geometry::Geometry;
use super::weights::Weights;
use crate::ComplexInitializer;
use crate::display::show_settings;
use crate::initializer::zeros;

/// The configuration of a [`ComplexConv1d`].
#[derive(Config, Debug)]
pub struct ComplexConv1dConfig {
    /// The number of input channels.
    pub channels_in: usize,
    /// The number of output channels.
    pub channels_out: usize,
    /// The number of taps.
    pub kernel_size: usize,
    /// The distance between outputs.
    #[config(default = 1)]
    pub stride: usize,
    /// The distance between taps.
    #[config(default = 1)]
    pub dilation: usize,
    /// The number of groups of channels that are convolved apart.
    #[config(default = 1)]
    pub groups: usize,
    /// The zeros around the input. `Same` allows for the dilation.
    #[config(default = "PaddingConfig1d::Valid")]
    pub padding: PaddingConfig1d,
    /// Whether a bias, which starts at zero, is added.
    #[config(default = true)]
    pub bias: bool,
    /// How the weight starts.
    #[config(default = "ComplexInitializer::Glorot")]
    pub initializer: ComplexInitializer,
}

/// A one-dimensional convolution. As in PyTorch, the kernel is neither flipped nor conjugated.
///
/// ```
/// # use burn::{backend::Flex, nn::PaddingConfig1d, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexConv1dConfig;
/// let device = Default::default();
/// let config = ComplexConv1dConfig::new(4, 6, 3).with_dilation(2).with_padding(PaddingConfig1d::Same);
/// let output = config.init::<Flex>(&device).forward(Tensor::<_, 3, Complex>::ones([2, 4, 9], &device));
/// assert_eq!(output.dims(), [2, 6, 9]);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ComplexConv1d<B: Backend> {
    /// `[channels_out, channels_in / groups, kernel_size]`.
    pub weight: ComplexParam<B, 3>,
    /// `[channels_out]`.
    pub bias: Option<ComplexParam<B, 1>>,
    stride: usize,
    dilation: usize,
    groups: usize,
    padding: PaddingConfig1d,
}

impl ComplexConv1dConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexConv1d<B> {
        let Self { channels_in, channels_out, kernel_size, stride, dilation, groups, .. } = *self;
        let geometry = geometry(kernel_size, stride, dilation, groups);
        ComplexConv1d {
            weight: geometry.init_weight(
                [channels_in, channels_out],
                false,
                &self.initializer,
                device,
            ),
            bias: self.bias.then(|| zeros(channels_out, device)),
            stride,
            dilation,
            groups,
            padding: self.padding.clone(),
        }
    }
}

impl<B: Backend> ComplexConv1d<B> {
    /// Maps `[batch, channels_in, length]` to `[batch, channels_out, length_out]`.
    pub fn forward<L: Layout<B>>(
        &self,
        input: Tensor<B, 3, Complex<L>>,
    ) -> Tensor<B, 3, Complex<L>> {
        let geometry = geometry(self.weight.dims()[2], self.stride, self.dilation, self.groups);
        let margins = match self.padding {
            PaddingConfig1d::Valid => (0, 0),
            PaddingConfig1d::Explicit(left, right) => (left, right),
            PaddingConfig1d::Same => geometry.same_margins(0, input.dims()[2]),
        };
        let weights = Weights { weight: &self.weight, bias: self.bias.as_ref() };
        weights.convolve(input, geometry, [margins])
    }
}

fn geometry(kernel_size: usize, stride: usize, dilation: usize, groups: usize) -> Geometry<1> {
    let (kernel_size, stride, dilation) = ([kernel_size], [stride], [dilation]);
    Geometry { layer: "ComplexConv1d", kernel_size, stride, dilation, groups }
}

show_settings!([B: Backend] ComplexConv1d<B>, |layer| { channels_in: layer.weight.dims()[1] * layer.groups, channels_out: layer.weight.dims()[0], kernel_size: layer.weight.dims()[2], stride: layer.stride, dilation: layer.dilation, groups: layer.groups, padding: layer.padding, bias: layer.bias.is_some() });
