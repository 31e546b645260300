//! The window of a pooling layer. One-dimensional pooling runs as two-dimensional with a single row.

use burn::prelude::*;
use burn_complex::backend::{Format, path};
use burn_complex::contract::expect_room;
use burn_complex::ops::windows::{Slide, greatest, means};
use burn_complex::prelude::*;

use super::moving::moving_means;
use crate::activation::per_part;
use crate::precision::in_working_dtype;
use crate::shape::{expect_positive, expect_within_reach, least};
use crate::storage::{loaded, stored};

#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    layer: &'static str,
    pub size: [usize; 2],
    pub stride: [usize; 2],
    pub padding: [usize; 2],
}

/// The largest window for which a single running sum is accurate enough.
const LARGEST_RUN: usize = 256;

type Images<B, L> = Tensor<B, 4, Complex<L>>;

impl Window {
    pub fn new<const N: usize>(
        layer: &'static str,
        size: [usize; N],
        stride: [usize; N],
        padding: [usize; N],
    ) -> Self {
        expect_positive(layer, &[("kernel_size", least(&size)), ("stride", least(&stride))]);
        expect_within_reach(layer, &[("kernel_size", &size), ("stride", &stride)]);
        for (size, padding) in size.into_iter().zip(padding) {
            assert!(
                padding <= size / 2,
                "{layer}: padding = {padding} must be at most half of kernel_size = {size}"
            );
        }
        let two = |sizes: [usize; N], idle| [if N == 2 { sizes[0] } else { idle }, sizes[N - 1]];
        Self { layer, size: two(size, 1), stride: two(stride, 1), padding: two(padding, 0) }
    }

    /// Padding counts as zeros.
    pub fn average<B: Backend, const D: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        self.on_images(input, |images| {
            let Self { size, stride, padding, .. } = *self;
            if size[0] * size[1] <= LARGEST_RUN {
                return loaded(means::<B>(stored(images.clone()), self.slides(images.dims())));
            }
            per_part(images, |part| {
                [1, 0].into_iter().fold(part, |part, axis| {
                    let mut padded = part.dims();
                    padded[2 + axis] += 2 * padding[axis];
                    expect_room(path::<B>(), self.layer, &padded, Format::Real, part.dtype());
                    moving_means(part, 2 + axis, size[axis], stride[axis], padding[axis])
                })
            })
        })
    }

    pub fn greatest<B: Backend, const D: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
    ) -> Tensor<B, D, Complex<L>> {
        self.on_images(input, |images| {
            let slides = self.slides(images.dims());
            loaded(greatest::<B>(stored(images), slides))
        })
    }

    fn slides(&self, dims: [usize; 4]) -> [Slide; 2] {
        let Self { size, stride, padding, .. } = self;
        [0, 1].map(|at| Slide {
            len: dims[2 + at],
            size: size[at],
            stride: stride[at],
            padding: padding[at],
        })
    }

    fn on_images<B: Backend, const D: usize, L: Layout<B>>(
        &self,
        input: Tensor<B, D, Complex<L>>,
        pool: impl FnOnce(Images<B, L>) -> Images<B, L>,
    ) -> Tensor<B, D, Complex<L>> {
        let mut dims = input.dims();
        let image = [if D == 4 { dims[2] } else { 1 }, dims[D - 1]];
        for (dim, axis) in (2..D).zip(4 - D..) {
            let (len, size) = (image[axis], self.size[axis]);
            let padded = len + 2 * self.padding[axis];
            assert!(
                len > 0 && padded >= size,
                "{}: {len} samples, {padded} with padding, are too few for kernel_size = {size}; use \
                 a longer input",
                self.layer
            );
            dims[dim] = (padded - size) / self.stride[axis] + 1;
        }
        if dims.contains(&0) {
            return Tensor::zeros(dims, (&input.device(), input.dtype()));
        }
        let images = input.reshape([dims[0], dims[1], image[0], image[1]]);
        in_working_dtype(images, pool).reshape(dims)
    }
}
