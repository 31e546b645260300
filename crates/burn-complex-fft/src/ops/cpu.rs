//! Transforms of tensors in main memory.

use burn_backend::TensorMetadata;
use burn_backend::tensor::{Device, FloatTensor};
use burn_complex::backend::Format;
use burn_complex::contract::cpu::CpuBackend;
use burn_complex::contract::{Form, Values};

use super::Fourier;
use crate::cpu::{Borrowed, Filled, Output, Sample, along_axis, short_time};

pub(super) fn run<B: CpuBackend, F: Sample>(
    op: &Fourier,
    inputs: &[Values<B>],
) -> Option<Values<B>> {
    let device = B::float_device(inputs[0].first());
    let wrap = |filled| wrap::<B, F>(filled, &device);
    let window = || read_window::<B, F>(inputs[1].first());
    Some(match op {
        Fourier::Transform(spec) => (spec.steps(Format::Split))
            .fold(inputs[0].clone(), |input, (axis, format)| {
                wrap(along_axis(borrow::<B, F>(&input), axis, format))
            }),
        Fourier::Analysis(spec) => {
            wrap(short_time::analyze(borrow::<B, F>(&inputs[0]), &window(), spec, None))
        }
        Fourier::Power(spec, power) => {
            wrap(short_time::analyze(borrow::<B, F>(&inputs[0]), &window(), spec, Some(*power)))
        }
        Fourier::Synthesis(spec) => {
            wrap(short_time::synthesize(borrow::<B, F>(&inputs[0]), &window(), spec))
        }
        _ => return None,
    })
}

fn borrow<B: CpuBackend, F: Sample>(values: &Values<B>) -> Borrowed<'_, F> {
    Borrowed { views: values.as_ref().map(B::view), shape: values.shape() }
}

fn read_window<B: CpuBackend, F: Sample>(window: &FloatTensor<B>) -> Vec<F> {
    let view = B::view::<F>(window);
    (0..window.shape()[0]).map(|index| view.data[index * view.strides[0]]).collect()
}

/// Wraps the buffers as tensors, permuted from memory order back to the logical order of the axes.
fn wrap<B: CpuBackend, F: Sample>(filled: Filled<F>, device: &Device<B>) -> Values<B> {
    let Filled { buffers, output: Output { format, shape, order } } = filled;
    let (shape, places) = Form { format, shape }.in_order(&order);
    buffers.map(|buffer| {
        let tensor = B::from_vec(buffer, shape.clone(), device);
        if places.is_sorted() { tensor } else { B::float_permute(tensor, &places) }
    })
}
