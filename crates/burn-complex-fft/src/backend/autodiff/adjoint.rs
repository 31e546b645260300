//! The gradients of the transforms, as functions over the inner backend's primitives.

use burn::tensor::{Tensor, s};
use burn_autodiff::ops::broadcast_shape;
use burn_backend::tensor::FloatTensor;
use burn_backend::{Shape, Slice, TensorMetadata};
use burn_complex::__private::reshape;
use burn_complex::backend::{Format, Storage};
use burn_complex::prelude::*;

use crate::backend::{
    AxisTransform, Convolution, Direction, FftBackend, ShortTime, Symmetry, Transform,
};
use crate::composed::framing::{divide_by_envelope, frames_of};
use crate::composed::rows::{as_complex, as_floats};
use crate::spec::{PadMode, Values};

/// Gives a zero gradient to the inputs that a transform cropped away.
fn pad_to<B: FftBackend>(grad: Values<B>, shape: &Shape) -> Values<B> {
    if grad.shape() == *shape {
        return grad;
    }
    let shape = grad.format().storage_shape(shape.clone());
    grad.map(|part| {
        let zeros = B::float_zeros(shape.clone(), &B::float_device(&part), part.dtype().into());
        let slices: Vec<_> = part.shape().iter().map(|&len| Slice::from(0..len)).collect();
        B::float_slice_assign(zeros, &slices, part)
    })
}

pub(super) fn of_transform<B: FftBackend>(
    grad: Values<B>,
    spec: &Transform,
    shape: &Shape,
    format: Format,
) -> Values<B> {
    let axes = spec.axes.iter().rev().map(|axis| axis.adjoint(shape[axis.dim])).collect();
    pad_to::<B>(B::fft_transform(grad, &Transform { axes, format }), shape)
}

/// The gradient of the operand of the given shape: a correlation with the other one.
pub(super) fn of_convolution<B: FftBackend>(
    grad: Values<B>,
    other: Values<B>,
    spec: &Convolution,
    shape: &Shape,
) -> Values<B> {
    let mut reached = shape.clone();
    reached[spec.dim] = shape[spec.dim].min(spec.n);
    let adjoint = Convolution { output_len: reached[spec.dim], correlates: true, ..*spec };
    let reached = grad.format().storage_shape(reached);
    let grad = B::fft_convolve(grad, other, &adjoint);
    pad_to::<B>(grad.map(|part| broadcast_shape::<B>(part, &reached)), shape)
}

pub(super) fn of_analysis<B: FftBackend>(
    grad: Values<B>,
    window: FloatTensor<B>,
    spec: &ShortTime,
    format: Format,
) -> Values<B> {
    let frame = spec.frame.adjoint(spec.frame.n);
    let adjoint = ShortTime { frame, normalize: false, format, ..*spec };
    if spec.pad_mode == PadMode::Constant || spec.pad == 0 {
        return B::fft_synthesize(grad, window, &adjoint);
    }

    let padded_len = spec.samples + 2 * spec.pad;
    let shape = format.storage_shape(spec.signal_shape(&grad.shape()));
    let padded =
        B::fft_synthesize(grad, window, &ShortTime { samples: padded_len, pad: 0, ..adjoint });
    let width = format.floats_per_value();
    padded.map(|part| {
        let rows = part.shape().num_elements() / (padded_len * width);
        let folded = fold_margins(as_floats::<B, 3>(part, [rows, padded_len, width]), spec);
        reshape::<B>(folded.into_primitive().tensor(), shape.clone())
    })
}

/// Padding copies samples, so its gradient is added back to them, along axis 1.
fn fold_margins<B: FftBackend>(mut padded: Tensor<B, 3>, spec: &ShortTime) -> Tensor<B, 3> {
    let ShortTime { pad, samples, .. } = *spec;
    for start in [0, pad + samples] {
        let margin = padded.clone().narrow(1, start, pad);
        let margin = match spec.pad_mode {
            PadMode::Reflect => margin.flip([1]),
            PadMode::Replicate => margin.sum_dim(1),
            PadMode::Circular | PadMode::Constant => margin,
        };
        let ends = [start, start + pad - 1].map(|position| spec.sample_at(position));
        let Some(first) = ends[0].min(ends[1]) else { continue };
        let copied = s![.., pad + first..pad + first + margin.dims()[1]];
        let sum = margin + padded.clone().slice(copied);
        padded = padded.slice_assign(copied, sum);
    }
    padded.narrow(1, pad, samples)
}

/// Carries a gradient back through synthesis's division by the window envelope.
pub(super) fn of_normalization<B: FftBackend>(
    grad: Values<B>,
    window: FloatTensor<B>,
    spec: &ShortTime,
) -> Values<B> {
    if !spec.normalize {
        return grad;
    }
    // The envelope is the synthesis of constant frames under the squared window.
    let (device, dtype) = (B::float_device(&window), window.dtype().into());
    let constant = B::float_ones([1, spec.frames].into(), &device, dtype);
    let frame = AxisTransform::new(0, spec.frame.n, Direction::Inverse, Symmetry::RealOutput, 1.0);
    let envelope = B::fft_synthesize(
        Storage::Real(constant),
        B::float_mul(window.clone(), window),
        &ShortTime { frame, normalize: false, format: Format::Real, ..*spec },
    );
    divide_by_envelope::<B>(grad, envelope.into_first())
}

pub(super) fn of_synthesis<B: FftBackend>(
    grad: Values<B>,
    window: FloatTensor<B>,
    spec: &ShortTime,
    shape: &Shape,
    format: Format,
) -> Values<B> {
    let frame = spec.frame.adjoint(shape[shape.rank() - 2]);
    let adjoint = ShortTime { frame, pad_mode: PadMode::Constant, format, ..*spec };
    pad_to::<B>(B::fft_analyze(grad, window, &adjoint), shape)
}

/// `Σ Re(conj(frame of signal)·transform of spectrum)` over all frames: `[n]`.
fn correlate_frames<B: FftBackend>(
    signal: Values<B>,
    spectrum: Values<B>,
    spec: &ShortTime,
) -> Tensor<B, 1> {
    let (n, dim) = (spec.frame.n, spectrum.rank() - 2);
    let format = if signal.format() == Format::Real { Format::Real } else { Format::Split };
    let rows = signal.shape().num_elements() / spec.samples;
    let transformed = B::fft_transform(spectrum, &spec.transform_along(dim, format));
    let transformed = as_complex::<B, 3>(transformed, [rows, n, spec.frames]).swap_dims(1, 2);
    let frames = as_complex::<B, 3>(frames_of::<B>(signal, spec), [rows, spec.frames, n]);
    (frames.conj() * transformed).real().sum_dims(&[0, 1]).reshape([n])
}

pub(super) fn analysis_window<B: FftBackend>(
    grad: Values<B>,
    signal: Values<B>,
    spec: &ShortTime,
) -> FloatTensor<B> {
    let adjoint = ShortTime { frame: spec.frame.adjoint(spec.frame.n), ..*spec };
    correlate_frames::<B>(signal, grad, &adjoint).into_primitive().tensor()
}

/// `grad` has been through [`of_normalization`], and `signal` is what synthesis returned.
pub(super) fn synthesis_window<B: FftBackend>(
    grad: Values<B>,
    spectrum: Values<B>,
    signal: Values<B>,
    window: FloatTensor<B>,
    spec: &ShortTime,
) -> FloatTensor<B> {
    let spec = &ShortTime { pad_mode: PadMode::Constant, ..*spec };
    let mut total = correlate_frames::<B>(grad.clone(), spectrum, spec);
    if spec.normalize {
        let (n, dims) =
            (spec.frame.n, [signal.shape().num_elements() / spec.samples, spec.samples]);
        let product = as_complex::<B, 2>(grad, dims).conj() * as_complex::<B, 2>(signal, dims);
        let product = Storage::Real(product.real().sum_dim(0).into_primitive().tensor());
        let frames =
            as_floats::<B, 2>(frames_of::<B>(product, spec).into_first(), [spec.frames, n]);
        total = total - frames.sum_dim(0).reshape([n]) * as_floats::<B, 1>(window, [n]) * 2.0;
    }
    total.into_primitive().tensor()
}
