//! A complex convolution as one of Burn's real ones, with the parts stacked as channels:
//!
//! ```text
//! | y.re |   | w.re  −w.im |   | x.re |
//! | y.im | = | w.im   w.re | * | x.im |
//! ```
//!
//! Padding and trimming are done here: Burn can only pad both ends equally, and with groups it gets the
//! weight's gradient wrong if the stride leaves samples unused.

use alloc::{vec, vec::Vec};
use core::array::from_fn;

use burn_backend::ops::{ConvOptions, ConvTransposeOptions};
use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, Shape, TensorMetadata};

use super::{Geometry, Side, Slide};
use crate::contract::floats::{cat, reshape, window};
use crate::contract::{Values, exactly};
use crate::plan::storage::Storage;

/// Takes and returns split tensors.
pub(super) fn convolve<B: Backend>(
    geometry: &Geometry,
    result: Side,
    operands: [Values<B>; 2],
) -> Values<B> {
    if result == Side::Weight {
        return weight::<B>(geometry, operands);
    }
    let [input, [re, im]] = operands.map(|operand| exactly(operand.into_vec()));
    let groups = geometry.groups;
    let [above, below] = match (B::float_neg(im.clone()), result) {
        (negated, Side::Response) => [negated, im],
        (negated, _) => [im, negated],
    };
    let rows = [[re.clone(), above], [below, re]].map(|row| stack::<B>(row, 1, 1));
    let (input, weight) = (stack::<B>(input, 1, groups), stack::<B>(rows, 0, groups));

    let slides: Vec<_> = geometry.slides.iter().map(covering_stride).collect();
    let along = |tensor, range: fn(&Slide) -> (isize, usize)| {
        (2..).zip(&slides).fold(tensor, |tensor, (dim, slide)| {
            let (start, len) = range(slide);
            window::<B>(tensor, dim, start..start + len as isize)
        })
    };
    let weight = along(weight, |slide| (0, slide.taps));
    let output = if result == Side::Response {
        let signal = along(input, |slide| (-(slide.padding as isize), slide.span()));
        real_response::<B>(signal, weight, &slides, groups)
    } else {
        let signal = real_signal::<B>(input, weight, &slides, groups);
        along(signal, |slide| (slide.padding as isize, slide.samples))
    };
    let [re, im] = [0, 1].map(|part| unstack::<B>(output.clone(), part, groups));
    Storage::Split { re, im }
}

/// Computes the weight as the response of another convolution, in which the batch is swapped with the
/// signal's channels, and the taps with the positions.
fn weight<B: Backend>(geometry: &Geometry, [signal, response]: [Values<B>; 2]) -> Values<B> {
    let Geometry { batch, groups, signal_channels, .. } = *geometry;
    let swap_slide = |slide: &Slide| {
        let Slide { taps: positions, positions: taps, stride: dilation, dilation: stride, .. } =
            *slide;
        Slide { taps, positions, stride, dilation, ..*slide }
    };
    let slides = geometry.slides.iter().map(swap_slide).collect();
    let swapped = Geometry { batch: signal_channels, signal_channels: batch, slides, ..*geometry };
    let signal = signal.map(|part| {
        let samples = part.shape()[2..].iter().product();
        let part = reshape::<B>(part, [batch, groups, signal_channels, samples].into());
        reshape::<B>(B::float_swap_dims(part, 0, 2), swapped.shape(Side::Signal).into())
    });
    let swap = |values: Values<B>| values.map(|part| B::float_swap_dims(part, 0, 1));
    swap(convolve::<B>(&swapped, Side::Response, [signal, swap(response)]))
}

/// Pads the filter with zero taps to cover a stride. Burn's GPU kernel for transposed convolutions, which
/// gradients use too, skips any shorter filter.
fn covering_stride(slide: &Slide) -> Slide {
    let dilation = if slide.taps == 1 { slide.stride } else { slide.dilation };
    Slide { dilation, taps: slide.taps.max(slide.stride.div_ceil(dilation)), ..*slide }
}

/// The strides and the dilations, each padded at the front with ones to `N` axes.
fn steps<const N: usize>(slides: &[Slide]) -> [[usize; N]; 2] {
    let slide = |axis: usize| (axis + slides.len()).checked_sub(N).map(|axis| slides[axis]);
    [
        from_fn(|axis| slide(axis).map_or(1, |s| s.stride)),
        from_fn(|axis| slide(axis).map_or(1, |s| s.dilation)),
    ]
}

fn real_response<B: Backend>(
    signal: FloatTensor<B>,
    weight: FloatTensor<B>,
    slides: &[Slide],
    groups: usize,
) -> FloatTensor<B> {
    fn options<const N: usize>(slides: &[Slide], groups: usize) -> ConvOptions<N> {
        let [stride, dilation] = steps(slides);
        ConvOptions::new(stride, [0; N], dilation, groups)
    }
    match slides.len() {
        1 => B::conv1d(signal, weight, None, options(slides, groups)),
        2 => B::conv2d(signal, weight, None, options(slides, groups)),
        _ => B::conv3d(signal, weight, None, options(slides, groups)),
    }
}

fn real_signal<B: Backend>(
    response: FloatTensor<B>,
    weight: FloatTensor<B>,
    slides: &[Slide],
    groups: usize,
) -> FloatTensor<B> {
    fn options<const N: usize>(slides: &[Slide], groups: usize) -> ConvTransposeOptions<N> {
        let [stride, dilation] = steps(slides);
        ConvTransposeOptions::new(stride, [0; N], [0; N], dilation, groups)
    }
    match slides.len() {
        // A 1-D convolution runs as 2-D with a single row, as it does inside most backends.
        1 => {
            let [response, weight] = [response, weight].map(|tensor| {
                let [first, second, len] = tensor.shape().dims();
                reshape::<B>(tensor, [first, second, 1, len].into())
            });
            let signal = B::conv_transpose2d(response, weight, None, options(slides, groups));
            let [batch, channels, _, len] = signal.shape().dims();
            reshape::<B>(signal, [batch, channels, len].into())
        }
        2 => B::conv_transpose2d(response, weight, None, options(slides, groups)),
        _ => B::conv_transpose3d(response, weight, None, options(slides, groups)),
    }
}

/// Concatenates two tensors along `dim` group by group: each group holds its slice of both, in order.
fn stack<B: Backend>(pair: [FloatTensor<B>; 2], dim: usize, groups: usize) -> FloatTensor<B> {
    if groups == 1 {
        return cat::<B>(pair.into(), dim);
    }
    let mut shape = pair[0].shape();
    let rows = shape[..dim].iter().product::<usize>() * groups;
    let shares = Shape::from(vec![rows, shape.num_elements() / rows]);
    shape[dim] *= 2;
    reshape::<B>(cat::<B>(pair.map(|part| reshape::<B>(part, shares.clone())).into(), 1), shape)
}

/// The inverse of [`stack`] along the channels: returns tensor `part` of the pair.
fn unstack<B: Backend>(stacked: FloatTensor<B>, part: isize, groups: usize) -> FloatTensor<B> {
    let mut shape = stacked.shape();
    shape[1] /= 2;
    let share = shape[1..].iter().product::<usize>() / groups;
    let shares = reshape::<B>(stacked, [shape[0] * groups, 2 * share].into());
    reshape::<B>(window::<B>(shares, 1, part * share as isize..(part + 1) * share as isize), shape)
}
