//! Convolutions over one to three axes.

use burn::nn::{PaddingConfig1d, PaddingConfig2d, PaddingConfig3d};
use burn::prelude::*;
use burn_complex::prelude::*;

use super::geometry::Geometry;
use super::weights::Weights;
use crate::ComplexInitializer;
use crate::display::show_settings;
use crate::initializer::zeros;
use crate::shape::PerAxis;

macro_rules! convolution {
    (
        $(#[$doc:meta])* $layer:ident, $config:ident, rank: $rank:literal, size: $size:tt, ones: $ones:literal,
        channels: { $($(#[$field_doc:meta])* $field:ident: $type:tt),* } => $channels:expr,
        padding: $padding:ident = $valid:literal, explicit: ($($side:ident),*) => $margins:expr
    ) => {
        #[doc = concat!("The configuration of a [`", stringify!($layer), "`].")]
        #[derive(Config, Debug)]
        pub struct $config {
            $($(#[$field_doc])* pub $field: $type,)*
            /// The number of taps.
            pub kernel_size: $size,
            /// The distance between outputs.
            #[config(default = $ones)]
            pub stride: $size,
            /// The distance between taps.
            #[config(default = $ones)]
            pub dilation: $size,
            /// The number of groups of channels that are convolved separately.
            #[config(default = 1)]
            pub groups: usize,
            /// The zeros around the input. `Same` allows for the dilation.
            #[config(default = $valid)]
            pub padding: $padding,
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
            /// `[channels_out, channels_in / groups, kernel_size..]`.
            pub weight: ComplexParam<B, $rank>,
            /// `[channels_out]`.
            pub bias: Option<ComplexParam<B, 1>>,
            stride: $size,
            dilation: $size,
            groups: usize,
            padding: $padding,
        }

        impl $config {
            /// A new layer.
            pub fn init<B: Backend>(&self, device: &B::Device) -> $layer<B> {
                let Self { $($field,)* kernel_size, stride, dilation, groups, .. } = *self;
                let geometry = Geometry::new(stringify!($layer), [kernel_size, stride, dilation], groups);
                let weight = geometry.init_weight($channels, false, &self.initializer, device);
                let bias = self.bias.then(|| zeros($channels[1], device));
                $layer { weight, bias, stride, dilation, groups, padding: self.padding.clone() }
            }
        }

        impl<B: Backend> $layer<B> {
            /// Maps `[batch, channels_in, ..]` to `[batch, channels_out, ..]`.
            pub fn forward<L: Layout<B>>(&self, input: Tensor<B, $rank, Complex<L>>) -> Tensor<B, $rank, Complex<L>> {
                let sizes = [<$size>::of_last_axes(&self.weight.dims()), self.stride, self.dilation];
                let geometry = Geometry::new(stringify!($layer), sizes, self.groups);
                let weights = Weights { weight: &self.weight, bias: self.bias.as_ref() };
                let margins = match self.padding {
                    $padding::Valid => Default::default(),
                    $padding::Explicit($($side),*) => $margins,
                    $padding::Same => core::array::from_fn(|axis| geometry.same_margins(axis, input.dims()[axis + 2])),
                };
                weights.convolve(input, geometry, margins)
            }
        }

        show_settings!([B: Backend] $layer<B>, |layer| {
            channels_in: layer.weight.dims()[1] * layer.groups, channels_out: layer.weight.dims()[0],
            kernel_size: <$size>::of_last_axes(&layer.weight.dims()),
            stride: layer.stride, dilation: layer.dilation, groups: layer.groups,
            padding: layer.padding, bias: layer.bias.is_some()
        });
    };
}

convolution! {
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
    ComplexConv1d, ComplexConv1dConfig, rank: 3, size: usize, ones: "1",
    channels: {
        /// The number of input channels.
        channels_in: usize,
        /// The number of output channels.
        channels_out: usize
    } => [channels_in, channels_out],
    padding: PaddingConfig1d = "PaddingConfig1d::Valid",
    explicit: (left, right) => [(left, right)]
}

convolution! {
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
    ComplexConv2d, ComplexConv2dConfig, rank: 4, size: [usize; 2], ones: "[1, 1]",
    channels: {
        /// The numbers of input and of output channels.
        channels: [usize; 2]
    } => channels,
    padding: PaddingConfig2d = "PaddingConfig2d::Valid",
    explicit: (top, left, bottom, right) => [(top, bottom), (left, right)]
}

convolution! {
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
    ComplexConv3d, ComplexConv3dConfig, rank: 5, size: [usize; 3], ones: "[1, 1, 1]",
    channels: {
        /// The numbers of input and of output channels.
        channels: [usize; 2]
    } => channels,
    padding: PaddingConfig3d = "PaddingConfig3d::Valid",
    explicit: (depth, height, width) => [depth, height, width].map(|both| (both, both))
}
