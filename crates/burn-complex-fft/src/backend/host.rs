//! Flex and NdArray hand their buffers to the CPU path.

use burn_backend::tensor::FloatTensor;
use burn_backend::{DType, TensorMetadata};
use burn_complex::backend::Format;

use super::{FftBackend, ShortTime, Transform};
use crate::cpu::{along_axis, short_time};
use crate::spec::Values;

/// Calls a function that is generic over the backend and the float type of its first argument.
macro_rules! by_dtype {
    ($($function:ident)::+, $input:expr, $($argument:expr),*) => {
        match $input.dtype() {
            DType::F64 => $($function)::+::<Self, f64>(&$input, $($argument),*),
            _ => $($function)::+::<Self, f32>(&$input, $($argument),*),
        }
    };
}

macro_rules! host_methods {
    () => {
        fn fft_transform(input: Values<Self>, spec: &Transform) -> Values<Self> {
            let steps = spec.steps(Format::Split);
            steps.fold(input, |input, (axis, format)| by_dtype!(along_axis, input, axis, format))
        }

        fn fft_analyze(
            signal: Values<Self>,
            window: FloatTensor<Self>,
            spec: &ShortTime,
        ) -> Values<Self> {
            by_dtype!(short_time::analyze, signal, &window, spec)
        }

        fn fft_synthesize(
            bins: Values<Self>,
            window: FloatTensor<Self>,
            spec: &ShortTime,
        ) -> Values<Self> {
            by_dtype!(short_time::synthesize, bins, &window, spec)
        }
    };
}

#[cfg(feature = "flex")]
impl FftBackend for burn_flex::Flex {
    host_methods!();
}

#[cfg(feature = "ndarray")]
impl<E, I, Q> FftBackend for burn_ndarray::NdArray<E, I, Q>
where
    E: burn_ndarray::FloatNdArrayElement,
    I: burn_ndarray::IntNdArrayElement,
    Q: burn_ndarray::QuantElement,
    burn_ndarray::NdArrayTensor:
        From<burn_ndarray::SharedArray<E>> + From<burn_ndarray::SharedArray<I>>,
{
    host_methods!();
}
