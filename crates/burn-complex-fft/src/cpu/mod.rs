//! Transforms of slices, through `rustfft` and `realfft`.
//!
//! Inputs are read where they lie, at any strides. Each line of a result is contiguous, so a
//! transform along an inner axis returns a transposed view.

pub(crate) mod banded;
mod input;
mod lines;
mod output;
mod plan;
pub(crate) mod short_time;
mod transformer;

use burn_complex::backend::Format;
use burn_complex::contract::cpu::CpuFloat;

use crate::spec::AxisTransform;
use input::Input;
use transformer::{Transformer, lines_per_block};

pub(crate) use input::Borrowed;
pub(crate) use output::{Filled, Output};

pub(crate) trait Sample: CpuFloat + rustfft::FftNum + Default {}
impl Sample for f32 {}
impl Sample for f64 {}

pub(crate) fn along_axis<F: Sample>(
    values: Borrowed<'_, F>,
    axis: &AxisTransform,
    format: Format,
) -> Filled<F> {
    let shape = values.shape.clone();
    let input = Input::in_memory_order(values, axis.dim);
    let order = input.others.iter().copied().chain([axis.dim]).collect();
    let mut output = Output { format, shape, order };
    output.shape[axis.dim] = axis.output_len;

    let block = lines_per_block(axis, input.is_strided());
    let planes =
        output.fill_lines(block, Transformer::factory(axis), |transformer, lines, target| {
            transformer.transform(input.groups(lines), target);
        });
    Filled { planes, output }
}
