//! From a layer's arguments to the convolution op.

use burn::prelude::*;
use burn_complex::ops::convolution::{self, Side, Slide, convolve};
use burn_complex::prelude::*;

use super::geometry::{Geometry, Margins};
use crate::shape::expect_channels;
use crate::storage::{loaded_taking_views, parts, stored};

/// The parameters of a layer over tensors of rank `D`.
pub(super) struct Weights<'a, B: Backend, const D: usize> {
    pub weight: &'a ComplexParam<B, D>,
    pub bias: Option<&'a ComplexParam<B, 1>>,
}

impl<B: Backend, const D: usize> Weights<'_, B, D> {
    pub fn convolve<const N: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
        geometry: Geometry<N>,
        margins: [Margins; N],
    ) -> Tensor<B, D, Complex<L>> {
        let dims = input.dims();
        expect_channels(
            geometry.layer,
            &dims,
            "channels_in",
            self.weight.dims()[1] * geometry.groups,
        );
        self.apply(input, &geometry, Side::Response, |axis| {
            let samples = dims[axis + 2];
            geometry.slide(
                axis,
                samples,
                geometry.outputs(axis, samples, margins[axis]),
                margins[axis].0,
            )
        })
    }

    pub fn convolve_transposed<const N: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
        geometry: Geometry<N>,
        padding: [usize; N],
        padding_out: [usize; N],
    ) -> Tensor<B, D, Complex<L>> {
        let dims = input.dims();
        expect_channels(geometry.layer, &dims, "channels_in", self.weight.dims()[0]);
        self.apply(input, &geometry, Side::Signal, |axis| {
            let positions = dims[axis + 2];
            let samples =
                geometry.transposed_outputs(axis, positions, padding[axis], padding_out[axis]);
            geometry.slide(axis, samples, positions, padding[axis])
        })
    }

    fn apply<const N: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
        &Geometry { layer, groups, .. }: &Geometry<N>,
        result: Side,
        slide: impl Fn(usize) -> Slide,
    ) -> Tensor<B, D, Complex<L>> {
        let weight = self.weight.dims();
        let sizes = convolution::Geometry {
            batch: input.dims()[0],
            groups,
            signal_channels: weight[1],
            response_channels: weight[0] / groups,
            slides: (0..N).map(slide).collect(),
        };
        let (operands, bias) = ([stored(input), parts(self.weight)], self.bias.map(parts));
        loaded_taking_views(convolve::<B>(layer, sizes, result, operands, bias))
    }
}
