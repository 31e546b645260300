//! One graph node for each transform, whose backward pass is the adjoint transform.

mod adjoint;
mod node;

use burn_autodiff::Autodiff;
use burn_autodiff::checkpoint::strategy::CheckpointStrategy;
use burn_backend::tensor::{Device, FloatTensor};
use burn_backend::{DType, TensorMetadata};
use burn_complex::backend::Storage;

use super::{Convolution, Demand, FftBackend, ShortTime, Transform};
use crate::backend::convolve::by_transforms;
use node::{Gradients, track};

fn inner<B: FftBackend, C: CheckpointStrategy>(
    tensor: &Storage<FloatTensor<Autodiff<B, C>>>,
) -> Storage<FloatTensor<B>> {
    tensor.as_ref().map(|part| part.primitive.clone())
}

impl<B: FftBackend, C: CheckpointStrategy> FftBackend for Autodiff<B, C> {
    fn fft_transform(
        input: Storage<FloatTensor<Self>>,
        spec: &Transform,
    ) -> Storage<FloatTensor<Self>> {
        let output = B::fft_transform(inner::<B, C>(&input), spec);
        let (spec, shape, format) = (spec.clone(), input.shape(), input.format());
        track::<B, C>(input, None, output, move |grad, _| Gradients {
            input: Some(adjoint::of_transform::<B>(grad, &spec, &shape, format)),
            weights: None,
        })
    }

    fn fft_analyze(
        signal: Storage<FloatTensor<Self>>,
        window: FloatTensor<Self>,
        &spec: &ShortTime,
    ) -> Storage<FloatTensor<Self>> {
        let (weights, format) = (window.primitive.clone(), signal.format());
        let output = B::fft_analyze(inner::<B, C>(&signal), weights.clone(), &spec);
        let kept = window.is_tracked().then(|| inner::<B, C>(&signal));
        track::<B, C>(signal, Some(Storage::Real(window)), output, move |grad, needs_input| {
            Gradients {
                weights: (kept.clone()).map(|signal| {
                    Storage::Real(adjoint::analysis_window::<B>(grad.clone(), signal, &spec))
                }),
                input: needs_input
                    .then(|| adjoint::of_analysis::<B>(grad, weights.clone(), &spec, format)),
            }
        })
    }

    fn fft_synthesize(
        spectrum: Storage<FloatTensor<Self>>,
        window: FloatTensor<Self>,
        &spec: &ShortTime,
    ) -> Storage<FloatTensor<Self>> {
        let (weights, shape, format) =
            (window.primitive.clone(), spectrum.shape(), spectrum.format());
        let output = B::fft_synthesize(inner::<B, C>(&spectrum), weights.clone(), &spec);
        let kept = window.is_tracked().then(|| (inner::<B, C>(&spectrum), output.clone()));
        track::<B, C>(spectrum, Some(Storage::Real(window)), output, move |grad, needs_input| {
            let grad = adjoint::of_normalization::<B>(grad, weights.clone(), &spec);
            Gradients {
                weights: kept.clone().map(|(spectrum, signal)| {
                    Storage::Real(adjoint::synthesis_window::<B>(
                        grad.clone(),
                        spectrum,
                        signal,
                        weights.clone(),
                        &spec,
                    ))
                }),
                input: needs_input.then(|| {
                    adjoint::of_synthesis::<B>(grad, weights.clone(), &spec, &shape, format)
                }),
            }
        })
    }

    fn fft_convolve(
        signal: Storage<FloatTensor<Self>>,
        filter: Storage<FloatTensor<Self>>,
        &spec: &Convolution,
    ) -> Storage<FloatTensor<Self>> {
        if spec.correlates {
            return by_transforms::<Self>(signal, filter, &spec);
        }
        let output = B::fft_convolve(inner::<B, C>(&signal), inner::<B, C>(&filter), &spec);
        // Each operand is kept only for the other's gradient.
        let [for_signal, for_filter] =
            [(&signal, &filter), (&filter, &signal)].map(|(own, other)| {
                let is_tracked = own.as_ref().into_vec().iter().any(|part| part.is_tracked());
                is_tracked.then(|| (own.shape(), inner::<B, C>(other)))
            });
        track::<B, C>(signal, Some(filter), output, move |grad, _| {
            let [input, weights] = [&for_signal, &for_filter].map(|kept| {
                let (shape, other) = kept.as_ref()?;
                Some(adjoint::of_convolution::<B>(grad.clone(), other.clone(), &spec, shape))
            });
            Gradients { input, weights }
        })
    }

    fn fft_check(device: &Device<Self>, dtype: DType, demand: &Demand) -> Result<(), String> {
        B::fft_check(device, dtype, demand)
    }
}
