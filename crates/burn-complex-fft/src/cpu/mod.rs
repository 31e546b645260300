//! Transforms on backends whose tensors lie in host memory, through `rustfft` and `realfft`.
//!
//! Inputs are read where they lie, at any strides. Each line of a result is contiguous, so a
//! transform along an inner axis returns a transposed view.

mod line;
mod lines;
mod packed;
pub(crate) mod short_time;

use burn_backend::TensorMetadata;
use burn_complex::__private::{HostBackend, HostFloat};
use burn_complex::backend::Format;

use crate::spec::{AxisTransform, Values};
use line::{Transformer, complex_plan};
use lines::{Input, Output};

pub(crate) trait Sample: HostFloat + rustfft::FftNum {}
impl Sample for f32 {}
impl Sample for f64 {}

pub(crate) fn along_axis<B: HostBackend, F: Sample>(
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
