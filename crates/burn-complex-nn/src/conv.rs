use burn::nn::PaddingConfig1d;
use burn::prelude::*;
use burn::tensor::module::conv1d;
use burn::tensor::ops::{ConvOptions, PadMode};
use burn_complex::__private::wider;
use burn_complex::prelude::*;

use crate::ComplexInitializer;
use crate::initializer::{expect_positive, zeros};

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
        expect_positive(
            "ComplexConv1d",
            &[
                ("channels_in", channels_in),
                ("channels_out", channels_out),
                ("kernel_size", kernel_size),
                ("stride", stride),
                ("dilation", dilation),
                ("groups", groups),
            ],
        );
        assert!(
            channels_in.is_multiple_of(groups) && channels_out.is_multiple_of(groups),
            "ComplexConv1d: groups = {groups} must divide both {channels_in} and {channels_out} channels"
        );
        let shape = [channels_out, channels_in / groups, kernel_size];
        let (fan_in, fan_out) = (shape[1] * kernel_size, channels_out / groups * kernel_size);
        ComplexConv1d {
            weight: self.initializer.init_with(shape, fan_in, fan_out, device),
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
        let ([batch, channels, length], [channels_out, group_channels, taps]) =
            (input.dims(), self.weight.dims());
        assert!(
            channels == group_channels * self.groups,
            "ComplexConv1d: the input is {:?}, but axis 1 must be channels_in = {}",
            input.dims(),
            group_channels * self.groups
        );
        let reach = (taps - 1) * self.dilation + 1;
        let (left, right) = self.margins(length, reach);
        let padded = length + left + right;
        assert!(
            length > 0 && padded >= reach,
            "ComplexConv1d: {length} samples, {padded} with padding, are too few for a kernel that \
             spans {reach}; pad more, or use a longer input"
        );

        let weight = self.weight.val::<Split>();
        let dtype = wider(input.dtype(), weight.dtype());
        if batch == 0 {
            let length_out = (padded - reach) / self.stride + 1;
            return Tensor::zeros([0, channels_out, length_out], (&input.device(), dtype));
        }
        // Burn's convolution pads both ends alike. With groups, it also gets the weight's gradient
        // wrong if the stride leaves samples unused, so those are cut off first.
        let unused = if self.groups > 1 { (padded - reach) % self.stride } else { 0 };
        let both = if unused > 0 { 0 } else { left.min(right) };
        let mut input = input.into_layout::<Split>();
        if left.max(right) > both {
            input = input.pad([(left - both, right - both)], PadMode::Constant(0.0));
        }
        if unused > 0 {
            input = input.narrow(2, 0, padded - unused);
        }
        let options = ConvOptions::new([self.stride], [both], [self.dilation], self.groups);

        let ((x_re, x_im), (w_re, w_im)) =
            (input.cast(dtype).into_parts(), weight.cast(dtype).into_parts());
        let (b_re, b_im) =
            self.bias.as_ref().map(|bias| bias.val::<Split>().cast(dtype).into_parts()).unzip();
        let conv = |x: &Tensor<B, 3>, w: &Tensor<B, 3>, bias| {
            conv1d(x.clone(), w.clone(), bias, options.clone())
        };
        Tensor::from_parts(
            conv(&x_re, &w_re, b_re) - conv(&x_im, &w_im, None),
            conv(&x_re, &w_im, b_im) + conv(&x_im, &w_re, None),
        )
    }

    /// The zeros before and after an input of `length`, for a kernel that spans `reach`.
    fn margins(&self, length: usize, reach: usize) -> (usize, usize) {
        match self.padding {
            PaddingConfig1d::Valid => (0, 0),
            PaddingConfig1d::Explicit(left, right) => (left, right),
            PaddingConfig1d::Same => {
                let last_start = length.saturating_sub(1) / self.stride * self.stride;
                let total = (last_start + reach).saturating_sub(length);
                (total / 2, total - total / 2)
            }
        }
    }
}
