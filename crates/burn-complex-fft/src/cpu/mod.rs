//! CPU transforms: SIMD across lines for many short real lines or for columns, and `rustfft` otherwise.
//!
//! Inputs are read in place, at any strides. Each line of a result is contiguous, so a transform along any
//! axis but the last returns a transposed view.

mod input;
#[cfg(target_arch = "x86_64")]
mod lanes;
mod library;
mod lines;
mod output;
mod plan;
pub(crate) mod short_time;
mod transformer;

use burn_complex::backend::Format;
use burn_complex::contract::cpu::CpuFloat;

use crate::spec::AxisTransform;
use input::Input;
use transformer::{Batch, Method};

pub(crate) use input::Borrowed;
pub(crate) use output::{Filled, Output};

pub(crate) trait Sample: CpuFloat + rustfft::FftNum + Default {
    /// A method that takes one line in each lane of a vector, if that suits the batch.
    fn across_lines(_axis: &AxisTransform, _batch: Batch) -> Option<Method<Self>> {
        None
    }
}

impl Sample for f32 {
    #[cfg(target_arch = "x86_64")]
    fn across_lines(axis: &AxisTransform, batch: Batch) -> Option<Method<Self>> {
        lanes::method(axis, batch)
    }
}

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

    let method = Method::choose(axis, input.batch(output.lines()));
    let buffers = output.fill_lines(
        method.block,
        || (method.start(), Vec::new()),
        |(transformer, groups), lines, target| {
            groups.splice(.., input.groups(lines));
            transformer.transform(groups, None, target);
        },
    );
    Filled { buffers, output }
}
