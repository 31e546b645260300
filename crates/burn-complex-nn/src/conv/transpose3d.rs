use burn::prelude::*;
use burn_complex::prelude::*;

use super::geometry::Geometry;
use super::weights::Weights;
use crate::ComplexInitializer;
use crate::display::show_settings;
use crate::initializer::zeros;

/// The configuration of a [`ComplexConvTranspose3d`].
#[derive(Config, Debug)]
pub struct ComplexConvTranspose3dConfig {
    /// The numbers of input and of output channels.
    pub channels: [usize; 2],
    /// The number of taps.
    pub kernel_size: [usize; 3],
    /// The distance between the kernels of neighbouring inputs.
    #[config(default = "[1, 1, 1]")]
    pub stride: [usize; 3],
    /// The distance between taps.
    #[config(default = "[1, 1, 1]")]
    pub dilation: [usize; 3],
    /// The number of groups of channels that are convolved apart.
    #[config(default = 1)]
    pub groups: usize,
    /// The outputs cut from each end.
    #[config(default = "[0, 0, 0]")]
    pub padding: [usize; 3],
    /// The outputs given back at the far end: less than the stride or the dilation.
    #[config(default = "[0, 0, 0]")]
    pub padding_out: [usize; 3],
    /// Whether a bias, which starts at zero, is added.
    #[config(default = true)]
    pub bias: bool,
    /// How the weight starts.
    #[config(default = "ComplexInitializer::Glorot")]
    pub initializer: ComplexInitializer,
}

/// A three-dimensional transposed convolution. As in PyTorch, the kernel is not conjugated.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexConvTranspose3dConfig;
/// let device = Default::default();
/// let config = ComplexConvTranspose3dConfig::new([4, 2], [2, 2, 2]).with_stride([2, 2, 2]);
/// let volume = Tensor::<Flex, 5, Complex>::ones([1, 4, 3, 4, 5], &device);
/// assert_eq!(config.init(&device).forward(volume).dims(), [1, 2, 6, 8, 10]);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ComplexConvTranspose3d<B: Backend> {
    /// `[channels_in, channels_out / groups, kernel_depth, kernel_height, kernel_width]`.
    pub weight: ComplexParam<B, 5>,
    /// `[channels_out]`.
    pub bias: Option<ComplexParam<B, 1>>,
    stride: [usize; 3],
    dilation: [usize; 3],
    groups: usize,
    padding: [usize; 3],
    padding_out: [usize; 3],
}

const LAYER: &str = "ComplexConvTranspose3d";

impl ComplexConvTranspose3dConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexConvTranspose3d<B> {
        let Self { channels, kernel_size, stride, dilation, groups, padding, padding_out, .. } =
            *self;
        let geometry = Geometry { layer: LAYER, kernel_size, stride, dilation, groups };
        let weight = geometry.init_weight(channels, true, &self.initializer, device);
        geometry.expect_output_padding(padding_out);
        let bias = self.bias.then(|| zeros(channels[1], device));
        ComplexConvTranspose3d { weight, bias, stride, dilation, groups, padding, padding_out }
    }
}

impl<B: Backend> ComplexConvTranspose3d<B> {
    /// Maps `[batch, channels_in, ..]` to `[batch, channels_out, ..]`. An axis of `n` values gets
    /// `(n − 1)·stride + (kernel_size − 1)·dilation + 1 − 2·padding + padding_out`.
    pub fn forward<L: Layout<B>>(
        &self,
        input: Tensor<B, 5, Complex<L>>,
    ) -> Tensor<B, 5, Complex<L>> {
        let Self { stride, dilation, groups, padding, padding_out, .. } = *self;
        let [_, _, kernel_size @ ..] = self.weight.dims();
        let geometry = Geometry { layer: LAYER, kernel_size, stride, dilation, groups };
        let weights = Weights { weight: &self.weight, bias: self.bias.as_ref() };
        weights.convolve_transposed(input, geometry, padding, padding_out)
    }
}

show_settings!([B: Backend] ComplexConvTranspose3d<B>, |layer| { channels_in: layer.weight.dims()[0], channels_out: layer.weight.dims()[1] * layer.groups, kernel_size: layer.weight.dims()[2..], stride: layer.stride, dilation: layer.dilation, groups: layer.groups, padding: layer.padding, padding_out: layer.padding_out, bias: layer.bias.is_some() });
