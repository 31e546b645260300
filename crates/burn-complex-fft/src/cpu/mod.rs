//! Transforms on backends whose tensors lie in host memory, through `rustfft` and `realfft`.
//!
//! Inputs are read where they lie, at any strides. Each line of a result is contiguous, so a
//! transform along an inner axis returns a transposed view.

mod line;
mod lines;
mod packed;
mod short_time;

use burn_backend::tensor::FloatTensor;
use burn_backend::{DType, TensorMetadata};
use burn_complex::__private::{HostBackend, HostFloat};
use burn_complex::backend::{Format, Storage};

use crate::backend::{AxisTransform, FftBackend, ShortTime, Transform};
use line::{Transformer, complex_plan};
use lines::{Input, Output};

type Values<B> = Storage<FloatTensor<B>>;

trait Sample: HostFloat + rustfft::FftNum {}
impl Sample for f32 {}
impl Sample for f64 {}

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

fn along_axis<B: HostBackend, F: Sample>(
    values: &Values<B>,
    axis: &AxisTransform,
    format: Format,
) -> Values<B> {
    let input = Input::<F>::new::<B>(values, axis.dim);
    let mut shape = values.shape();
    let is_whole = [shape.remove(axis.dim), axis.output_len] == [axis.n; 2];
    shape.push(axis.output_len);

    let mut output = Output::new(format, shape);
    match (input.joined(), complex_plan(axis)) {
        (Some(all), Some(plan)) if is_whole => {
            packed::transform(&plan, F::from_elem(axis.scale), &all, &mut output);
        }
        _ => output.fill_lines(Transformer::factory(axis), |transformer, index, target| {
            transformer.load(&input.line(index));
            transformer.run().store(target);
        }),
    }
    output.into_tensors::<B>(&B::float_device(values.first()), axis.dim)
}
