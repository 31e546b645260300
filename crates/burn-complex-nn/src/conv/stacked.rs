//! A complex convolution as one real one, with the parts stacked as channels:
//!
//! ```text
//! | y.re |   | w.re  −w.im |   | x.re |
//! | y.im | = | w.im   w.re | * | x.im |
//! ```
//!
//! That is as much arithmetic as four convolutions of the parts, but it reads the input once, and
//! gives the backend wider products.

use core::array::from_fn;

use burn::prelude::*;
use burn::tensor::module::conv_transpose2d;
use burn::tensor::ops::{ConvOptions, ConvTransposeOptions, PadMode};
use burn_complex::__private::wider;
use burn_complex::prelude::*;

use super::geometry::{Geometry, Margins};
use crate::shape::{expect_channels, reshaped};

/// The parameters of a layer over tensors of rank `D`.
pub(super) struct Weights<'a, B: Backend, const D: usize> {
    pub weight: &'a ComplexParam<B, D>,
    pub bias: Option<&'a ComplexParam<B, 1>>,
}

type RealConv<B, const D: usize, const N: usize> =
    fn(Tensor<B, D>, Tensor<B, D>, Option<Tensor<B, 1>>, ConvOptions<N>) -> Tensor<B, D>;

impl<B: Backend, const D: usize> Weights<'_, B, D> {
    pub fn convolve<const N: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
        geometry: Geometry<N>,
        margins: [Margins; N],
        real_conv: RealConv<B, D, N>,
    ) -> Tensor<B, D, Complex<L>> {
        let (geometry, zero_taps) = geometry.covering_stride();
        let Geometry { layer, stride, dilation, groups, .. } = geometry;
        let (dims, weight_dims) = (input.dims(), self.weight.dims());
        expect_channels(layer, &dims, "channels_in", weight_dims[1] * groups);
        let outputs: [_; N] = from_fn(|axis| geometry.outputs(axis, dims[axis + 2], margins[axis]));
        if dims[0] == 0 {
            return self.empty(&input, weight_dims[0], outputs.map(|(len, _)| len));
        }

        let margins: [_; N] =
            from_fn(|axis| (margins[axis].0, margins[axis].1 + zero_taps[axis] * dilation[axis]));
        // Burn's convolution pads both ends alike. With groups, it also gets the weight's gradient
        // wrong if the stride leaves samples unused, so those are cut off first.
        let unused = outputs.map(|(_, unused)| if groups > 1 { unused } else { 0 });
        let both: [_; N] = from_fn(|axis| match (unused[axis], margins[axis]) {
            (0, (left, right)) => left.min(right),
            _ => 0,
        });
        let rest: [_; N] =
            from_fn(|axis| (margins[axis].0 - both[axis], margins[axis].1 - both[axis]));
        let mut input = input.into_layout::<Split>();
        if rest != [(0, 0); N] {
            input = input.pad(rest, PadMode::Constant(0.0));
        }
        for axis in (0..N).filter(|&axis| unused[axis] > 0) {
            let len = input.dims()[axis + 2] - unused[axis];
            input = input.narrow(axis + 2, 0, len);
        }
        let options = ConvOptions::new(stride, both, dilation, groups);
        self.apply(input, groups, false, |x, weight, bias| {
            real_conv(x, lengthened(weight, zero_taps), bias, options)
        })
    }

    pub fn convolve_transposed<const N: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
        geometry: Geometry<N>,
        padding: [usize; N],
        padding_out: [usize; N],
    ) -> Tensor<B, D, Complex<L>> {
        let (geometry, zero_taps) = geometry.covering_stride();
        let Geometry { layer, stride, dilation, groups, .. } = geometry;
        let (dims, weight_dims) = (input.dims(), self.weight.dims());
        expect_channels(layer, &dims, "channels_in", weight_dims[0]);
        let lens: [_; N] = from_fn(|axis| {
            geometry.transposed_outputs(axis, dims[axis + 2], padding[axis], padding_out[axis])
        });
        if dims[0] == 0 {
            return self.empty(&input, weight_dims[1] * groups, lens);
        }

        // One axis runs as two with a single row, as it does inside most backends.
        let planar =
            |sizes: &[usize], row: usize| [if N == 2 { sizes[0] } else { row }, sizes[N - 1]];
        let as_planes = |tensor: Tensor<B, D>| {
            let dims = tensor.dims();
            let [rows, columns] = planar(&dims[2..], 1);
            reshaped(tensor, [dims[0], dims[1], rows, columns])
        };
        let options = ConvTransposeOptions::new(
            planar(&stride, 1),
            planar(&padding, 0),
            planar(&padding_out, 0),
            planar(&dilation, 1),
            groups,
        );
        self.apply(input.into_layout(), groups, true, |x, weight, bias| {
            let weight = as_planes(lengthened(weight, zero_taps));
            let mut output = conv_transpose2d(as_planes(x), weight, bias, options);
            for axis in (0..N).filter(|&axis| zero_taps[axis] > 0) {
                output = output.narrow(4 - N + axis, 0, lens[axis]);
            }
            let dims = output.dims();
            reshaped(output, from_fn(|axis| if axis < 2 { dims[axis] } else { lens[axis - 2] }))
        })
    }

    fn empty<const N: usize, L: Layout<B>>(
        &self,
        input: &Tensor<B, D, Complex<L>>,
        channels: usize,
        lens: [usize; N],
    ) -> Tensor<B, D, Complex<L>> {
        let dims: [_; D] = from_fn(|axis| if axis < 2 { axis * channels } else { lens[axis - 2] });
        Tensor::zeros(dims, (&input.device(), wider(input.dtype(), self.weight.re.val().dtype())))
    }

    fn apply<L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex>,
        groups: usize,
        is_transposed: bool,
        real_op: impl FnOnce(Tensor<B, D>, Tensor<B, D>, Option<Tensor<B, 1>>) -> Tensor<B, D>,
    ) -> Tensor<B, D, Complex<L>> {
        let weight = self.weight.val::<Split>();
        let dtype = wider(input.dtype(), weight.dtype());
        let (re, im) = weight.cast(dtype).into_parts();
        // A transposed layer's weight has its inputs along the first axis.
        let (above, below) = if is_transposed { (im.clone(), -im) } else { (-im.clone(), im) };
        let rows = (stack((re.clone(), above), 1, 1), stack((below, re), 1, 1));
        let bias = self.bias.map(|bias| bias.val::<Split>().cast(dtype).into_parts());

        let output = real_op(
            stack(input.cast(dtype).into_parts(), 1, groups),
            stack(rows, 0, groups),
            bias.map(|bias| stack(bias, 0, groups)),
        );
        let [re, im] = [0, 1].map(|part| unstack(output.clone(), part, groups));
        Tensor::from_parts(re, im)
    }
}

fn lengthened<B: Backend, const D: usize, const N: usize>(
    weight: Tensor<B, D>,
    zero_taps: [usize; N],
) -> Tensor<B, D> {
    (0..N).filter(|&axis| zero_taps[axis] > 0).fold(weight, |weight, axis| {
        let mut dims = weight.dims();
        dims[axis + 2] = zero_taps[axis];
        let zeros = Tensor::zeros(dims, (&weight.device(), weight.dtype()));
        Tensor::cat([weight, zeros].into(), axis + 2)
    })
}

/// Joins two tensors along `dim`, so that each group's share of the second follows that of the first.
fn stack<B: Backend, const D: usize>(
    (first, second): (Tensor<B, D>, Tensor<B, D>),
    dim: usize,
    groups: usize,
) -> Tensor<B, D> {
    if groups == 1 {
        return Tensor::cat([first, second].into(), dim);
    }
    let mut dims = first.dims();
    let rows = dims[..dim].iter().product::<usize>() * groups;
    let shares = [rows, dims.iter().product::<usize>() / rows];
    dims[dim] *= 2;
    reshaped(Tensor::cat([first, second].map(|part| reshaped(part, shares)).into(), 1), dims)
}

/// One of two tensors that are stacked along the channels.
fn unstack<B: Backend, const D: usize>(
    stacked: Tensor<B, D>,
    part: usize,
    groups: usize,
) -> Tensor<B, D> {
    let mut dims = stacked.dims();
    dims[1] /= 2;
    if groups == 1 {
        return stacked.narrow(1, part * dims[1], dims[1]);
    }
    let share = dims[1..].iter().product::<usize>() / groups;
    reshaped(reshaped(stacked, [dims[0] * groups, 2 * share]).narrow(1, part * share, share), dims)
}
