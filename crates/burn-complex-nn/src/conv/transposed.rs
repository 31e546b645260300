//! Transposed convolutions over one to three axes.

use burn::prelude::*;
use burn_complex::prelude::*;

use super::geometry::Geometry;
use super::weights::Weights;
use crate::ComplexInitializer;
use crate::display::show_settings;
use crate::initializer::zeros;
use crate::shape::PerAxis;

macro_rules! transposed_convolution {
    ($(#[$doc:meta])* $layer:ident, $config:ident, rank: $rank:literal, size: $size:tt, ones: $ones:literal, zeros: $zeros:literal) => {
        #[doc = concat!("The configuration of a [`", stringify!($layer), "`].")]
        #[derive(Config, Debug)]
        pub struct $config {
            /// The numbers of input and of output channels.
            pub channels: [usize; 2],
            /// The number of taps.
            pub kernel_size: $size,
            /// The distance between the kernels of neighbouring inputs.
            #[config(default = $ones)]
            pub stride: $size,
            /// The distance between taps.
            #[config(default = $ones)]
            pub dilation: $size,
            /// The number of groups of channels that are convolved separately.
            #[config(default = 1)]
            pub groups: usize,
            /// The outputs cut from each end.
            #[config(default = $zeros)]
            pub padding: $size,
            /// Extra outputs at the far end. It must be less than the stride or the dilation.
            #[config(default = $zeros)]
            pub padding_out: $size,
            /// Whether a bias, which starts at zero, is added.
            #[config(default = true)]
            pub bias: bool,
            /// How the weight is initialised.
            #[config(default = "ComplexInitializer::Glorot")]
            pub initializer: ComplexInitializer,
        }

        $(#[$doc])*
        #[derive(Module, Debug)]
        #[module(custom_display)]
        pub struct $layer<B: Backend> {
            /// `[channels_in, channels_out / groups, kernel_size..]`.
            pub weight: ComplexParam<B, $rank>,
            /// `[channels_out]`.
            pub bias: Option<ComplexParam<B, 1>>,
            stride: $size,
            dilation: $size,
            groups: usize,
            padding: $size,
            padding_out: $size,
        }

        impl $config {
            /// A new layer.
            pub fn init<B: Backend>(&self, device: &B::Device) -> $layer<B> {
                let Self { channels, stride, dilation, groups, padding, padding_out, .. } = *self;
                let geometry = Geometry::new(stringify!($layer), [self.kernel_size, stride, dilation], groups);
                let weight = geometry.init_weight(channels, true, &self.initializer, device);
                geometry.expect_output_padding(padding_out.per_axis());
                let bias = self.bias.then(|| zeros(channels[1], device));
                $layer { weight, bias, stride, dilation, groups, padding, padding_out }
            }
        }

        impl<B: Backend> $layer<B> {
            /// Maps `[batch, channels_in, ..]` to `[batch, channels_out, ..]`. An axis of `n` values gets
            /// `(n − 1)·stride + (kernel_size − 1)·dilation + 1 − 2·padding + padding_out`.
            pub fn forward<L: Layout<B>>(&self, input: Tensor<B, $rank, Complex<L>>) -> Tensor<B, $rank, Complex<L>> {
                let sizes = [<$size>::of_last_axes(&self.weight.dims()), self.stride, self.dilation];
                let geometry = Geometry::new(stringify!($layer), sizes, self.groups);
                let weights = Weights { weight: &self.weight, bias: self.bias.as_ref() };
                weights.convolve_transposed(input, geometry, self.padding.per_axis(), self.padding_out.per_axis())
            }
        }

        show_settings!([B: Backend] $layer<B>, |layer| {
            channels_in: layer.weight.dims()[0], channels_out: layer.weight.dims()[1] * layer.groups,
            kernel_size: <$size>::of_last_axes(&layer.weight.dims()),
            stride: layer.stride, dilation: layer.dilation, groups: layer.groups,
            padding: layer.padding, padding_out: layer.padding_out, bias: layer.bias.is_some()
        });
    };
}

transposed_convolution! {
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
    ComplexConvTranspose1d, ComplexConvTranspose1dConfig,
    rank: 3, size: usize, ones: "1", zeros: "0"
}

transposed_convolution! {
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
    ComplexConvTranspose2d, ComplexConvTranspose2dConfig,
    rank: 4, size: [usize; 2], ones: "[1, 1]", zeros: "[0, 0]"
}

transposed_convolution! {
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
    ComplexConvTranspose3d, ComplexConvTranspose3dConfig,
    rank: 5, size: [usize; 3], ones: "[1, 1, 1]", zeros: "[0, 0, 0]"
}
