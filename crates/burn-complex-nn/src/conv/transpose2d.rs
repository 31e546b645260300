use burn::prelude::*;
use burn_complex::prelude::*;

use super::geometry::Geometry;
use super::weights::Weights;
use crate::ComplexInitializer;
use crate::display::show_settings;
use crate::initializer::zeros;

/// The configuration of a [`ComplexConvTranspose2d`].
#[derive(Config, Debug)]
pub struct ComplexConvTranspose2dConfig {
    /// The numbers of input and of output channels.
    pub channels: [usize; 2],
    /// The number of taps.
    pub kernel_size: [usize; 2],
    /// The distance between the kernels of neighbouring inputs.
    #[config(default = "[1, 1]")]
    pub stride: [usize; 2],
    /// The distance between taps.
    #[config(default = "[1, 1]")]
    pub dilation: [usize; 2],
    /// The number of groups of channels that are convolved apart.
    #[config(default = 1)]
    pub groups: usize,
    /// The outputs cut from each end.
    #[config(default = "[0, 0]")]
    pub padding: [usize; 2],
    /// The outputs given back at the far end: less than the stride or the dilation.
    #[config(default = "[0, 0]")]
    pub padding_out: [usize; 2],
    /// Whether a bias, which starts at zero, is added.
    #[config(default = true)]
    pub bias: bool,
    /// How the weight starts.
    #[config(default = "ComplexInitializer::Glorot")]
    pub initializer: ComplexInitializer,
}

/// A two-dimensional transposed convolution. As in PyTorch, the kernel is not conjugated.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexConvTranspose2dConfig;
/// let device = Default::default();
/// let config = ComplexConvTranspose2dConfig::new([8, 1], [5, 2])
///     .with_stride([2, 1])
///     .with_padding([2, 0])
///     .with_padding_out([1, 0]);
/// let input = Tensor::<Flex, 4, Complex>::ones([3, 8, 32, 10], &device);
/// assert_eq!(config.init(&device).forward(input).dims(), [3, 1, 64, 11]);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ComplexConvTranspose2d<B: Backend> {
    /// `[channels_in, channels_out / groups, kernel_height, kernel_width]`.
    pub weight: ComplexParam<B, 4>,
    /// `[channels_out]`.
    pub bias: Option<ComplexParam<B, 1>>,
    stride: [usize; 2],
    dilation: [usize; 2],
    groups: usize,
    padding: [usize; 2],
    padding_out: [usize; 2],
}

const LAYER: &str = "ComplexConvTranspose2d";

impl ComplexConvTranspose2dConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexConvTranspose2d<B> {
        let Self { channels, kernel_size, stride, dilation, groups, padding, padding_out, .. } =
            *self;
        let geometry = Geometry { layer: LAYER, kernel_size, stride, dilation, groups };
        let weight = geometry.init_weight(channels, true, &self.initializer, device);
        geometry.expect_output_padding(padding_out);
        let bias = self.bias.then(|| zeros(channels[1], device));
        ComplexConvTranspose2d { weight, bias, stride, dilation, groups, padding, padding_out }
    }
}

impl<B: Backend> ComplexConvTranspose2d<B> {
    /// Maps `[batch, channels_in, ..]` to `[batch, channels_out, ..]`. An axis of `n` values gets
    /// `(n − 1)·stride + (kernel_size − 1)·dilation + 1 − 2·padding + padding_out`.
    pub fn forward<L: Layout<B>>(
        &self,
        input: Tensor<B, 4, Complex<L>>,
    ) -> Tensor<B, 4, Complex<L>> {
        let Self { stride, dilation, groups, padding, padding_out, .. } = *self;
        let [_, _, kernel_size @ ..] = self.weight.dims();
        let geometry = Geometry { layer: LAYER, kernel_size, stride, dilation, groups };
        let weights = Weights { weight: &self.weight, bias: self.bias.as_ref() };
        weights.convolve_transposed(input, geometry, padding, padding_out)
    }
}

show_settings!([B: Backend] ComplexConvTranspose2d<B>, |layer| { channels_in: layer.weight.dims()[0], channels_out: layer.weight.dims()[1] * layer.groups, kernel_size: layer.weight.dims()[2..], stride: layer.stride, dilation: layer.dilation, groups: layer.groups, padding: layer.padding, padding_out: layer.padding_out, bias: layer.bias.is_some() });
