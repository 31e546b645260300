use burn::prelude::*;
use burn_complex::prelude::*;

use super::geometry::Geometry;
use super::weights::Weights;
use crate::ComplexInitializer;
use crate::display::show_settings;
use crate::initializer::zeros;

/// The configuration of a [`ComplexConvTranspose1d`].
#[derive(Config, Debug)]
pub struct ComplexConvTranspose1dConfig {
    /// The numbers of input and of output channels.
    pub channels: [usize; 2],
    /// The number of taps.
    pub kernel_size: usize,
    /// The distance between the kernels of neighbouring inputs.
    #[config(default = 1)]
    pub stride: usize,
    /// The distance between taps.
    #[config(default = 1)]
    pub dilation: usize,
    /// The number of groups of channels that are convolved apart.
    #[config(default = 1)]
    pub groups: usize,
    /// The outputs cut from each end.
    #[config(default = 0)]
    pub padding: usize,
    /// The outputs given back at the far end: less than the stride or the dilation.
    #[config(default = 0)]
    pub padding_out: usize,
    /// Whether a bias, which starts at zero, is added.
    #[config(default = true)]
    pub bias: bool,
    /// How the weight starts.
    #[config(default = "ComplexInitializer::Glorot")]
    pub initializer: ComplexInitializer,
}

/// A one-dimensional transposed convolution. As in PyTorch, the kernel is not conjugated.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_nn::ComplexConvTranspose1dConfig;
/// let device = Default::default();
/// let config = ComplexConvTranspose1dConfig::new([4, 2], 4).with_stride(2).with_padding(1);
/// let input = Tensor::<Flex, 3, Complex>::ones([1, 4, 10], &device);
/// assert_eq!(config.init(&device).forward(input).dims(), [1, 2, 20]);
/// ```
#[derive(Module, Debug)]
#[module(custom_display)]
pub struct ComplexConvTranspose1d<B: Backend> {
    /// `[channels_in, channels_out / groups, kernel_size]`.
    pub weight: ComplexParam<B, 3>,
    /// `[channels_out]`.
    pub bias: Option<ComplexParam<B, 1>>,
    stride: usize,
    dilation: usize,
    groups: usize,
    padding: usize,
    padding_out: usize,
}

const LAYER: &str = "ComplexConvTranspose1d";

impl ComplexConvTranspose1dConfig {
    /// A new layer.
    pub fn init<B: Backend>(&self, device: &B::Device) -> ComplexConvTranspose1d<B> {
        let Self { channels, kernel_size, stride, dilation, groups, padding, padding_out, .. } =
            *self;
        let geometry = Geometry {
            layer: LAYER,
            kernel_size: [kernel_size],
            stride: [stride],
            dilation: [dilation],
            groups,
        };
        let weight = geometry.init_weight(channels, true, &self.initializer, device);
        geometry.expect_output_padding([padding_out]);
        let bias = self.bias.then(|| zeros(channels[1], device));
        ComplexConvTranspose1d { weight, bias, stride, dilation, groups, padding, padding_out }
    }
}

impl<B: Backend> ComplexConvTranspose1d<B> {
    /// Maps `[batch, channels_in, ..]` to `[batch, channels_out, ..]`. An axis of `n` values gets
    /// `(n − 1)·stride + (kernel_size − 1)·dilation + 1 − 2·padding + padding_out`.
    pub fn forward<L: Layout<B>>(
        &self,
        input: Tensor<B, 3, Complex<L>>,
    ) -> Tensor<B, 3, Complex<L>> {
        let Self { stride, dilation, groups, padding, padding_out, .. } = *self;
        let [_, _, kernel_size @ ..] = self.weight.dims();
        let geometry =
            Geometry { layer: LAYER, kernel_size, stride: [stride], dilation: [dilation], groups };
        let weights = Weights { weight: &self.weight, bias: self.bias.as_ref() };
        weights.convolve_transposed(input, geometry, [padding], [padding_out])
    }
}

show_settings!([B: Backend] ComplexConvTranspose1d<B>, |layer| { channels_in: layer.weight.dims()[0], channels_out: layer.weight.dims()[1] * layer.groups, kernel_size: layer.weight.dims()[2], stride: layer.stride, dilation: layer.dilation, groups: layer.groups, padding: layer.padding, padding_out: layer.padding_out, bias: layer.bias.is_some() });
