//! Transforms on backends whose tensors lie in host memory, through `rustfft` and `realfft`.
//!
//! Inputs are read where they lie, at any strides. Each line of a result is contiguous, so a
//! transform along an inner axis returns a transposed view.

mod input;
mod lines;
mod output;
mod plan;
pub(crate) mod short_time;
mod transformer;

use burn_backend::TensorMetadata;
use burn_complex::backend::Format;
use burn_complex::contract::Values;
use burn_complex::contract::cpu::{CpuBackend, CpuFloat};

use crate::spec::AxisTransform;
use input::Input;
use output::Output;
use transformer::{Transformer, lines_per_block};

pub(crate) trait Sample: CpuFloat + rustfft::FftNum + Default {}
impl Sample for f32 {}
impl Sample for f64 {}

pub(crate) fn along_axis<B: CpuBackend, F: Sample>(
    values: &Values<B>,
    axis: &AxisTransform,
    format: Format,
) -> Values<B> {
    let input = Input::<F>::in_memory_order::<B>(values, axis.dim);
    let order = input.others.iter().copied().chain([axis.dim]).collect();
    let mut output = Output { format, shape: values.shape(), order };
    output.shape[axis.dim] = axis.output_len;

    let block = lines_per_block(axis, input.is_strided());
    let planes =
        output.fill_lines(block, Transformer::factory(axis), |transformer, lines, target| {
            transformer.transform(input.groups(lines), target);
        });
    output.wrap::<B, F>(planes, &B::float_device(values.first()))
}
