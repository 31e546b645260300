//! Framing and overlap-add made of ordinary tensor ops.

use burn::tensor::{Int, Tensor, TensorData};
use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, Shape, TensorMetadata};
use burn_complex::backend::{Format, Storage};
use burn_complex::contract::Values;
use burn_complex::contract::floats::reshape;
use burn_complex::ops::sum::{of_reals, spread, sum};

use super::rows::{as_floats, resize};
use super::transform::transform;
use crate::spec::ShortTime;

/// Replaces the interleaved format with the split one, which has no extra axis for the parts.
fn planar(format: Format) -> Format {
    if format == Format::Real { format } else { Format::Split }
}

/// Cuts `signal` into `[rows, frames, n]`, real or split. It uses `select`, since the gradient of `unfold`
/// loops over the frames.
pub(crate) fn frames_of<B: Backend>(signal: Values<B>, spec: &ShortTime) -> Values<B> {
    let (n, rows) = (spec.frame.n, signal.shape().num_elements() / spec.samples);
    // Zero padding indexes an extra zero that is appended to the signal.
    let positions = (0..spec.frames).flat_map(|frame| frame * spec.hop..frame * spec.hop + n);
    let indices = positions.map(|at| spec.sample_at(at).unwrap_or(spec.samples) as i64).collect();
    let indices = TensorData::new(indices, [spec.frames * n]);
    let indices = Tensor::<B, 1, Int>::from_data(indices, &B::float_device(signal.first()));
    let format = planar(signal.format());
    signal.into_format::<B>(format).map(|part| {
        let part = resize(as_floats::<B, 2>(part, [rows, spec.samples]), 1, spec.samples + 1);
        let frames = part.select(1, indices.clone()).into_primitive().tensor();
        reshape::<B>(frames, [rows, spec.frames, n].into())
    })
}

pub(crate) fn analyze<B: Backend>(
    signal: Values<B>,
    window: FloatTensor<B>,
    spec: &ShortTime,
) -> Values<B> {
    let shape = spec.spectrum_shape(&signal.shape());
    let window = reshape::<B>(window, [1, 1, spec.frame.n].into());
    let frames = frames_of::<B>(signal, spec).map(|part| times::<B>(part, window.clone()));
    transform::<B>(frames, &spec.transform_along(2, Format::Split))
        .map(|part| reshape::<B>(B::float_swap_dims(part, 1, 2), shape.clone()))
        .into_format::<B>(spec.format)
}

pub(crate) fn synthesize<B: Backend>(
    spectrum: Values<B>,
    window: FloatTensor<B>,
    spec: &ShortTime,
) -> Values<B> {
    let (n, dim, shape) = (spec.frame.n, spectrum.rank() - 2, spec.signal_shape(&spectrum.shape()));
    let rows = shape.num_elements() / spec.samples;
    let window = as_floats::<B, 3>(window, [1, 1, n]);
    let mut signal =
        transform::<B>(spectrum, &spec.transform_along(dim, planar(spec.format))).map(|part| {
            let frames = as_floats::<B, 3>(part, [rows, n, spec.frames]).swap_dims(1, 2);
            overlap_add(
                frames * of_reals(spread::<B>, window.clone(), [rows, spec.frames, n]),
                spec,
                shape.clone(),
            )
        });
    if spec.normalize {
        let squares = of_reals(spread::<B>, window.square(), [1, spec.frames, n]);
        signal = divide_by_envelope::<B>(signal, overlap_add(squares, spec, [spec.samples].into()));
    }
    signal.into_format::<B>(spec.format)
}

/// Overlap-adds `[rows, frames, n]` into signals of the given shape.
fn overlap_add<B: Backend>(frames: Tensor<B, 3>, spec: &ShortTime, shape: Shape) -> FloatTensor<B> {
    let [rows, count, n] = frames.dims();
    let (hop, pieces) = (spec.hop, n.div_ceil(spec.hop));
    // Cut each frame into pieces of one hop. Piece `i` must move `i` hops later, which happens when
    // lines of `count + pieces` hops are read back as lines that are one hop shorter.
    let frames = resize(frames, 2, pieces * hop).into_primitive().tensor();
    let frames = as_floats::<B, 4>(frames, [rows, count, pieces, hop]).swap_dims(1, 2);
    let lines: Tensor<B, 2> = resize(frames, 2, count + pieces).flatten(1, 3);
    let len = (count + pieces - 1) * hop;
    let skewed = resize(lines, 1, pieces * len).into_primitive().tensor();
    let sums = of_reals(sum::<B>, as_floats::<B, 3>(skewed, [rows, pieces, len]), [rows, 1, len]);
    let signal = resize(sums, 2, spec.pad + spec.samples).narrow(2, spec.pad, spec.samples);
    reshape::<B>(signal.into_primitive().tensor(), shape)
}

/// Divides signals by `envelope` (`[samples]`), giving zero where it is zero.
pub(crate) fn divide_by_envelope<B: Backend>(
    signal: Values<B>,
    envelope: FloatTensor<B>,
) -> Values<B> {
    let samples = envelope.shape()[0];
    let envelope = as_floats::<B, 1>(envelope, [samples]);
    let uncovered = envelope.clone().equal_elem(0.0);
    // Not `recip`, which is coarse on NdArray.
    let gain = (envelope.ones_like() / envelope.mask_fill(uncovered.clone(), 1.0))
        .mask_fill(uncovered, 0.0);
    let mut shape = vec![1; signal.first().rank()];
    shape[signal.rank() - 1] = samples;
    let gain = reshape::<B>(gain.into_primitive().tensor(), shape.into());
    signal.map(|part| times::<B>(part, gain.clone()))
}

/// The product with `weights`, which broadcast. Burn's own broadcasting sums their gradient badly.
fn times<B: Backend>(values: FloatTensor<B>, weights: FloatTensor<B>) -> FloatTensor<B> {
    let weights = match B::ad_enabled(&B::float_device(&weights)) {
        true => spread::<B>(Storage::Real(weights), values.shape()).into_first(),
        false => weights,
    };
    B::float_mul(values, weights)
}
