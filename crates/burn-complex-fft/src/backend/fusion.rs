//! Under Fusion, each transform is a custom op that runs on the inner backend.

use burn_backend::tensor::{Device, FloatTensor};
use burn_backend::{DType, TensorMetadata};
use burn_complex::__private::custom_op;
use burn_complex::backend::Storage;
use burn_fusion::{Fusion, FusionBackend};

use super::{Convolution, Demand, FftBackend, ShortTime, Transform};

impl<B: FusionBackend + FftBackend> FftBackend for Fusion<B> {
    fn fft_transform(
        input: Storage<FloatTensor<Self>>,
        spec: &Transform,
    ) -> Storage<FloatTensor<Self>> {
        let (shape, spec) = (spec.output_shape(input.shape()), spec.clone());
        custom_op::<B>("fft_transform", vec![input], spec.format, shape, move |mut inputs| {
            B::fft_transform(inputs.remove(0), &spec)
        })
    }

    fn fft_analyze(
        signal: Storage<FloatTensor<Self>>,
        window: FloatTensor<Self>,
        &spec: &ShortTime,
    ) -> Storage<FloatTensor<Self>> {
        let shape = spec.spectrum_shape(&signal.shape());
        let inputs = vec![signal, Storage::Real(window)];
        custom_op::<B>("fft_analyze", inputs, spec.format, shape, move |mut inputs| {
            B::fft_analyze(inputs.remove(0), inputs.remove(0).into_first(), &spec)
        })
    }

    fn fft_synthesize(
        spectrum: Storage<FloatTensor<Self>>,
        window: FloatTensor<Self>,
        &spec: &ShortTime,
    ) -> Storage<FloatTensor<Self>> {
        let shape = spec.signal_shape(&spectrum.shape());
        let inputs = vec![spectrum, Storage::Real(window)];
        custom_op::<B>("fft_synthesize", inputs, spec.format, shape, move |mut inputs| {
            B::fft_synthesize(inputs.remove(0), inputs.remove(0).into_first(), &spec)
        })
    }

    fn fft_convolve(
        signal: Storage<FloatTensor<Self>>,
        filter: Storage<FloatTensor<Self>>,
        &spec: &Convolution,
    ) -> Storage<FloatTensor<Self>> {
        let (format, shape) =
            (signal.format(), spec.output_shape(&signal.shape(), &filter.shape()));
        custom_op::<B>("fft_convolve", vec![signal, filter], format, shape, move |mut inputs| {
            B::fft_convolve(inputs.remove(0), inputs.remove(0), &spec)
        })
    }

    fn fft_check(device: &Device<Self>, dtype: DType, demand: &Demand) -> Result<(), String> {
        B::fft_check(device, dtype, demand)
    }
}
