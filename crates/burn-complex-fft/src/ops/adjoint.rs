//! The gradients of the transforms.

use burn::tensor::{Tensor, s};
use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, Shape, TensorMetadata};
use burn_complex::backend::{Format, Storage};
use burn_complex::contract::floats::reshape;
use burn_complex::contract::{Form, Values};
use burn_complex::ops::movement::{Movement, Span};
use burn_complex::ops::sum::{of_reals, sum};
use burn_complex::prelude::*;

use super::Fourier;
use crate::ops::portable::framing::{divide_by_envelope, frames_of};
use crate::ops::portable::rows::{as_complex, as_floats};
use crate::spec::{AxisTransform, Convolution, Direction, PadMode, ShortTime, Symmetry, Transform};

/// Gives a zero gradient to the inputs that a transform cropped away.
fn pad_to<B: Backend>(grad: Values<B>, shape: &Shape) -> Values<B> {
    match grad.shape() {
        own if own == *shape => grad,
        own => Movement::Embed(Span::whole(&own), shape.clone()).of::<B>(grad),
    }
}

pub(super) fn of_transform<B: Backend>(
    grad: Values<B>,
    spec: &Transform,
    &Form { format, ref shape }: &Form,
) -> Values<B> {
    let axes = spec.axes.iter().rev().map(|axis| axis.adjoint(shape[axis.dim])).collect();
    pad_to::<B>(Fourier::Transform(Transform { axes, format }).apply::<B>([grad]), shape)
}

/// The gradient of the operand of the given shape: a correlation with the other one.
pub(super) fn of_convolution<B: Backend>(
    grad: Values<B>,
    other: Values<B>,
    spec: &Convolution,
    shape: &Shape,
) -> Values<B> {
    let mut reached = shape.clone();
    reached[spec.dim] = shape[spec.dim].min(spec.n);
    let adjoint = Convolution { output_len: reached[spec.dim], correlates: true, ..*spec };
    let grad = Fourier::Convolution(adjoint).apply::<B>([grad, other]);
    pad_to::<B>(sum::<B>(grad, reached), shape)
}

pub(super) fn of_analysis<B: Backend>(
    grad: Values<B>,
    window: Values<B>,
    spec: &ShortTime,
    format: Format,
) -> Values<B> {
    let frame = spec.frame.adjoint(spec.frame.n);
    let adjoint = ShortTime { frame, normalize: false, format, ..*spec };
    let has_copies = spec.pad_mode != PadMode::Constant && spec.pad > 0;
    let op = if has_copies { Fourier::StftBackward(adjoint) } else { Fourier::Synthesis(adjoint) };
    op.apply::<B>([grad, window])
}

/// [`Fourier::StftBackward`] in float ops.
pub(super) fn fold<B: Backend>([grad, window]: [Values<B>; 2], spec: &ShortTime) -> Values<B> {
    let (format, padded_len) = (spec.format, spec.with_margins().samples);
    let shape = format.storage_shape(spec.signal_shape(&grad.shape()));
    let padded = Fourier::Synthesis(spec.with_margins()).apply::<B>([grad, window]);
    let width = format.floats_per_value();
    padded.map(|part| {
        let rows = part.shape().num_elements() / (padded_len * width);
        let folded = fold_margins(as_floats::<B, 3>(part, [rows, padded_len, width]), spec);
        reshape::<B>(folded.into_primitive().tensor(), shape.clone())
    })
}

/// Adds the gradient of the padding to the samples that it copied, along axis 1, and crops the padding.
fn fold_margins<B: Backend>(mut padded: Tensor<B, 3>, spec: &ShortTime) -> Tensor<B, 3> {
    let (ShortTime { pad, samples, .. }, [rows, _, width]) = (*spec, padded.dims());
    for start in [0, pad + samples] {
        let margin = padded.clone().narrow(1, start, pad);
        let margin = match spec.pad_mode {
            PadMode::Reflect => margin.flip([1]),
            PadMode::Replicate => of_reals(sum::<B>, margin, [rows, 1, width]),
            PadMode::Circular | PadMode::Constant => margin,
        };
        let ends = [start, start + pad - 1].map(|position| spec.sample_at(position));
        let Some(first) = ends[0].min(ends[1]) else { continue };
        let copied = s![.., pad + first..pad + first + margin.dims()[1]];
        let total = margin + padded.clone().slice(copied);
        padded = padded.slice_assign(copied, total);
    }
    padded.narrow(1, pad, samples)
}

/// Carries a gradient back through synthesis's division by the window envelope.
pub(super) fn of_normalization<B: Backend>(
    grad: Values<B>,
    window: Values<B>,
    spec: &ShortTime,
) -> Values<B> {
    if !spec.normalize {
        return grad;
    }
    // The envelope is the synthesis of constant frames under the squared window.
    let (device, dtype) = (B::float_device(window.first()), window.dtype().into());
    let constant = B::float_ones([1, spec.frames].into(), &device, dtype);
    let frame = AxisTransform::new(0, spec.frame.n, Direction::Inverse, Symmetry::RealOutput, 1.0);
    let envelope =
        Fourier::Synthesis(ShortTime { frame, normalize: false, format: Format::Real, ..*spec })
            .apply::<B>([Storage::Real(constant), window.map(|w| B::float_mul(w.clone(), w))]);
    divide_by_envelope::<B>(grad, envelope.into_first())
}

pub(super) fn of_synthesis<B: Backend>(
    grad: Values<B>,
    window: Values<B>,
    spec: &ShortTime,
    &Form { format, ref shape }: &Form,
) -> Values<B> {
    let frame = spec.frame.adjoint(shape[shape.rank() - 2]);
    let adjoint = ShortTime { frame, pad_mode: PadMode::Constant, format, ..*spec };
    let op =
        if spec.normalize { Fourier::IstftBackward(adjoint) } else { Fourier::Analysis(adjoint) };
    pad_to::<B>(op.apply::<B>([grad, window]), shape)
}

/// `Σ Re(conj(frame of signal)·transform of spectrum)` over all frames, with shape `[n]`.
fn correlate_frames<B: Backend>(
    signal: Values<B>,
    spectrum: Values<B>,
    spec: &ShortTime,
) -> Tensor<B, 1> {
    let (n, dim) = (spec.frame.n, spectrum.rank() - 2);
    let format = if signal.format() == Format::Real { Format::Real } else { Format::Split };
    let rows = signal.shape().num_elements() / spec.samples;
    let transformed = Fourier::Transform(spec.transform_along(dim, format)).apply::<B>([spectrum]);
    let transformed = as_complex::<B, 3>(transformed, [rows, n, spec.frames]).swap_dims(1, 2);
    let frames = as_complex::<B, 3>(frames_of::<B>(signal, spec), [rows, spec.frames, n]);
    of_reals(sum::<B>, (frames.conj() * transformed).real(), [1, 1, n]).reshape([n])
}

pub(super) fn analysis_window<B: Backend>(
    grad: Values<B>,
    signal: Values<B>,
    spec: &ShortTime,
) -> FloatTensor<B> {
    let adjoint = ShortTime { frame: spec.frame.adjoint(spec.frame.n), ..*spec };
    correlate_frames::<B>(signal, grad, &adjoint).into_primitive().tensor()
}

/// The window's gradient. `grad` has been through [`of_normalization`]; `signal` is the forward output.
pub(super) fn synthesis_window<B: Backend>(
    grad: Values<B>,
    [spectrum, window, signal]: [Values<B>; 3],
    spec: &ShortTime,
) -> FloatTensor<B> {
    let spec = &ShortTime { pad_mode: PadMode::Constant, ..*spec };
    let mut total = correlate_frames::<B>(grad.clone(), spectrum, spec);
    if spec.normalize {
        let (n, dims) =
            (spec.frame.n, [signal.shape().num_elements() / spec.samples, spec.samples]);
        let product = as_complex::<B, 2>(grad, dims).conj() * as_complex::<B, 2>(signal, dims);
        let product = Storage::Real(
            of_reals(sum::<B>, product.real(), [1, spec.samples]).into_primitive().tensor(),
        );
        let frames =
            as_floats::<B, 2>(frames_of::<B>(product, spec).into_first(), [spec.frames, n]);
        total = total
            - of_reals(sum::<B>, frames, [1, n]).reshape([n])
                * as_floats::<B, 1>(window.into_first(), [n])
                * 2.0;
    }
    total.into_primitive().tensor()
}
