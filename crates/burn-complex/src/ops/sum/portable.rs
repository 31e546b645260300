//! Sums in float ops, in blocks short enough for Burn's running sums.

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, Shape, TensorMetadata};

use crate::contract::dtype::{cast, working_dtype};
use crate::contract::floats::{expand, reshape, window};

const BLOCK: usize = 128;

/// The positions `start..start + len` along `dim`, with zeros past the end.
fn span<B: Backend>(
    tensor: FloatTensor<B>,
    dim: usize,
    start: usize,
    len: usize,
) -> FloatTensor<B> {
    window::<B>(tensor, dim, start as isize..(start + len) as isize)
}

/// Runs `along` on `[outer, len, inner]`, whose middle axis is `dim`.
fn as_three_axes<B: Backend>(
    tensor: FloatTensor<B>,
    dim: usize,
    along: impl FnOnce(FloatTensor<B>) -> FloatTensor<B>,
) -> FloatTensor<B> {
    let mut shape = tensor.shape();
    let (outer, inner) = (shape[..dim].iter().product(), shape[dim + 1..].iter().product());
    let result = along(reshape::<B>(tensor, [outer, shape[dim], inner].into()));
    shape[dim] = result.shape()[1];
    reshape::<B>(result, shape)
}

/// Cuts the middle of three axes into `[outer·blocks, BLOCK, inner]`, with zeros at its end.
fn into_blocks<B: Backend>(lines: FloatTensor<B>) -> FloatTensor<B> {
    let [outer, len, inner] = lines.shape().dims();
    let padded = span::<B>(lines, 1, 0, len.next_multiple_of(BLOCK));
    reshape::<B>(padded, [outer * len.div_ceil(BLOCK), BLOCK, inner].into())
}

/// Joins the blocks of each of `outer` lines.
fn from_blocks<B: Backend>(blocks: FloatTensor<B>, outer: usize) -> FloatTensor<B> {
    let [count, len, inner] = blocks.shape().dims();
    reshape::<B>(blocks, [outer, count / outer * len, inner].into())
}

/// Sums over each axis along which `shape` has length 1, the innermost first.
pub(super) fn sum_to<B: Backend>(tensor: FloatTensor<B>, shape: &Shape) -> FloatTensor<B> {
    let own = tensor.shape();
    (0..own.rank()).rev().filter(|&dim| own[dim] != shape[dim]).fold(tensor, sum_dim::<B>)
}

fn sum_dim<B: Backend>(tensor: FloatTensor<B>, dim: usize) -> FloatTensor<B> {
    if tensor.shape()[dim] <= BLOCK {
        return B::float_sum_dim(tensor, dim);
    }
    as_three_axes::<B>(tensor, dim, |lines| {
        let outer = lines.shape()[0];
        sum_dim::<B>(from_blocks::<B>(B::float_sum_dim(into_blocks::<B>(lines), 1), outer), 1)
    })
}

/// Repeats along each axis of length 1. Under autodiff it expands block by block and in at least f32, so that
/// the gradient is summed that way too.
pub(super) fn spread_to<B: Backend>(tensor: FloatTensor<B>, shape: &Shape) -> FloatTensor<B> {
    if !B::ad_enabled(&B::float_device(&tensor)) {
        return expand::<B>(tensor, shape);
    }
    let (own, dtype) = (tensor.shape(), tensor.dtype());
    let repeated = (0..own.rank()).filter(|&dim| own[dim] != shape[dim]);
    let tensor = cast::<B>(tensor, working_dtype(dtype));
    cast::<B>(repeated.fold(tensor, |tensor, dim| spread_dim::<B>(tensor, dim, shape[dim])), dtype)
}

fn spread_dim<B: Backend>(tensor: FloatTensor<B>, dim: usize, len: usize) -> FloatTensor<B> {
    if len <= BLOCK {
        let mut shape = tensor.shape();
        shape[dim] = len;
        return expand::<B>(tensor, &shape);
    }
    as_three_axes::<B>(tensor, dim, |single| {
        let ([outer, _, inner], blocks) = (single.shape().dims(), len.div_ceil(BLOCK));
        let firsts =
            reshape::<B>(spread_dim::<B>(single, 1, blocks), [outer * blocks, 1, inner].into());
        span::<B>(from_blocks::<B>(spread_dim::<B>(firsts, 1, BLOCK), outer), 1, 0, len)
    })
}
