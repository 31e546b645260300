//! New complex tensors.

use alloc::vec;

use burn_backend::tensor::{Device, FloatTensor};
use burn_backend::{Backend, DType, FloatDType, Shape};

use super::elementwise;
use super::sum::{is_long_on_cpu, spread};
use crate::contract::{Form, Values, floats};
use crate::formula::Function;
use crate::plan::storage::{Format, Storage};

/// Makes each float tensor with `make`.
pub(crate) fn made<B: Backend>(
    form: Form,
    device: &Device<B>,
    dtype: DType,
    make: impl Fn(Shape, &Device<B>, FloatDType) -> FloatTensor<B>,
) -> Values<B> {
    let (make, shape) = (|shape| make(shape, device, dtype.into()), form.storage_shape());
    Storage::from_fn(form.format, || match form.format {
        _ if shape.num_elements() == 0 => floats::zeros::<B>(shape.clone(), device, dtype),
        // CUDA pads each row, which would double the size of a tensor whose rows are pairs.
        Format::Interleaved => B::float_reshape(make(shape.clone().flatten()), shape.clone()),
        _ => make(shape.clone()),
    })
}

/// A non-empty tensor of the value with these parts.
pub(crate) fn full<B: Backend>(
    Form { format, shape }: Form,
    parts: [f64; 2],
    device: &Device<B>,
    dtype: DType,
) -> Values<B> {
    let is_spread = is_filled_by_us::<B>(&shape, dtype);
    let filled = if is_spread { vec![1; shape.rank()].into() } else { shape.clone() };
    let parts =
        parts.map(|part| Storage::Real(floats::full::<B>(filled.clone(), part, device, dtype)));
    spread::<B>(elementwise::apply::<B>(Function::Join, parts.into(), format), shape)
}

pub(crate) fn zeros<B: Backend>(form: Form, device: &Device<B>, dtype: DType) -> Values<B> {
    match is_filled_by_us::<B>(&form.shape, dtype) {
        true => full::<B>(form, [0.0; 2], device, dtype),
        false => made::<B>(form, device, dtype, B::float_zeros),
    }
}

/// Flex fills fresh memory and then copies it, which for a large tensor means two faults for each page.
fn is_filled_by_us<B: Backend>(shape: &Shape, dtype: DType) -> bool {
    shape.num_elements() >= 1 << 15 && is_long_on_cpu::<B>(shape, dtype)
}
