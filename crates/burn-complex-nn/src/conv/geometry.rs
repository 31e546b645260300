//! The sizes of a convolution of any rank.

use core::array::from_fn;

use burn::prelude::*;
use burn_complex::ComplexParam;
use burn_complex::ops::convolution::Slide;

use crate::ComplexInitializer;
use crate::shape::{PerAxis, expect_positive, expect_within_reach, least};

/// How a kernel moves over `N` axes.
#[derive(Clone, Copy)]
pub(super) struct Geometry<const N: usize> {
    /// The name of the layer, for messages.
    pub layer: &'static str,
    pub kernel_size: [usize; N],
    pub stride: [usize; N],
    pub dilation: [usize; N],
    pub groups: usize,
}

/// The zeros before and after an axis.
pub(super) type Margins = (usize, usize);

impl<const N: usize> Geometry<N> {
    /// `sizes` is `[kernel_size, stride, dilation]`.
    pub fn new(layer: &'static str, sizes: [impl PerAxis<N>; 3], groups: usize) -> Self {
        let [kernel_size, stride, dilation] = sizes.map(PerAxis::per_axis);
        Self { layer, kernel_size, stride, dilation, groups }
    }

    /// A weight in PyTorch's shape, after checking the config.
    pub fn init_weight<B: Backend, const D: usize>(
        &self,
        [channels_in, channels_out]: [usize; 2],
        is_transposed: bool,
        initializer: &ComplexInitializer,
        device: &B::Device,
    ) -> ComplexParam<B, D> {
        let Self { layer, groups, .. } = *self;
        expect_positive(
            layer,
            &[
                ("channels_in", channels_in),
                ("channels_out", channels_out),
                ("kernel_size", least(&self.kernel_size)),
                ("stride", least(&self.stride)),
                ("dilation", least(&self.dilation)),
                ("groups", groups),
            ],
        );
        let dilated: [_; N] =
            from_fn(|axis| self.kernel_size[axis].saturating_mul(self.dilation[axis]));
        expect_within_reach(
            layer,
            &[("stride", &self.stride), ("kernel_size · dilation", &dilated)],
        );
        assert!(
            channels_in.is_multiple_of(groups) && channels_out.is_multiple_of(groups),
            "{layer}: groups = {groups} must divide both {channels_in} and {channels_out} channels"
        );
        let channels = match is_transposed {
            true => [channels_in, channels_out / groups],
            false => [channels_out, channels_in / groups],
        };
        let shape =
            from_fn(|axis| if axis < 2 { channels[axis] } else { self.kernel_size[axis - 2] });
        let taps: usize = self.kernel_size.iter().product();
        let fan = |channels: usize| channels / groups * taps;
        initializer.init_with(shape, fan(channels_in), fan(channels_out), device)
    }

    pub fn expect_output_padding(&self, padding_out: [usize; N]) {
        let Self { layer, stride, dilation, .. } = *self;
        assert!(
            (0..N).all(|axis| padding_out[axis] < stride[axis].max(dilation[axis])),
            "{layer}: padding_out = {padding_out:?} must be less than the stride {stride:?} or the \
             dilation {dilation:?}"
        );
    }

    /// How many samples the kernel spans.
    fn reach(&self, axis: usize) -> usize {
        (self.kernel_size[axis] - 1) * self.dilation[axis] + 1
    }

    /// How the kernel moves over `samples`, after `padding` zeros.
    pub fn slide(&self, axis: usize, samples: usize, positions: usize, padding: usize) -> Slide {
        let (taps, stride, dilation) =
            (self.kernel_size[axis], self.stride[axis], self.dilation[axis]);
        Slide { samples, taps, positions, stride, dilation, padding }
    }

    /// The margins that give `length / stride` outputs, rounded up.
    pub fn same_margins(&self, axis: usize, length: usize) -> Margins {
        let last_start = length.saturating_sub(1) / self.stride[axis] * self.stride[axis];
        let total = (last_start + self.reach(axis)).saturating_sub(length);
        (total / 2, total - total / 2)
    }

    /// The number of outputs along an axis.
    pub fn outputs(&self, axis: usize, length: usize, (left, right): Margins) -> usize {
        expect_within_reach(self.layer, &[("padding", &[left, right])]);
        let (padded, reach) = (length + left + right, self.reach(axis));
        assert!(
            length > 0 && padded >= reach,
            "{}: {length} samples, {padded} with padding, are too few for a kernel that spans \
             {reach}; pad more, or use a longer input",
            self.layer
        );
        (padded - reach) / self.stride[axis] + 1
    }

    /// The number of outputs of the transposed convolution along an axis.
    pub fn transposed_outputs(
        &self,
        axis: usize,
        length: usize,
        padding: usize,
        padding_out: usize,
    ) -> usize {
        expect_within_reach(self.layer, &[("padding", &[padding])]);
        let whole = length.saturating_sub(1) * self.stride[axis] + self.reach(axis) + padding_out;
        assert!(
            length > 0 && whole > 2 * padding,
            "{}: {length} samples leave no output once padding = {padding} is cut from each end; \
             pad less, or use a longer input",
            self.layer
        );
        whole - 2 * padding
    }
}
