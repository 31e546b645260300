//! Element-wise ops, and moves between a complex tensor and its parts.

use alloc::{vec, vec::Vec};

use burn_backend::ops::{BoolTensorOps, FloatTensorOps};
use burn_backend::tensor::{BoolTensor, Device};
use burn_backend::{DType, Scalar, Shape, TensorMetadata};

use super::structure::{self, create, device, in_working_dtype};
use crate::ComplexScalar;
use crate::backend::{ComplexTensorBackend, Floats, Format, Inner, Primitive, Storage};
use crate::contract::dtype::{cast, wider};
use crate::contract::floats::{self, bool_dtype, zeros};
use crate::contract::{expect_one_device, zero_storage};
use crate::formula::{Analytic, Function, Parts};
use crate::ops::elementwise::{self, checked_broadcast, each_float, outruns_burn};
use crate::ops::sum::{is_long_on_cpu, spread};

/// Applies `function` in the widest dtype of its operands.
pub(crate) fn apply<C: ComplexTensorBackend>(
    function: Function,
    operands: Vec<Storage<Floats<C>>>,
) -> Storage<Floats<C>> {
    expect_one_device::<Inner<C>>(function.name(), &operands);
    let shape = checked_broadcast(function.name(), operands.iter().map(Storage::shape));
    let dtype = operands.iter().map(Storage::dtype).fold(operands[0].dtype(), wider);
    if shape.num_elements() == 0 {
        let format = if function.result_is_real() { Format::Real } else { C::FORMAT };
        return zero_storage::<Inner<C>>(format, shape, dtype, operands[0].first());
    }
    let promote = |operand: Storage<_>| operand.map(|part| cast::<Inner<C>>(part, dtype));
    elementwise::apply::<Inner<C>>(function, operands.into_iter().map(promote).collect(), C::FORMAT)
}

pub(crate) fn unary<C: ComplexTensorBackend>(function: Function, z: Primitive<C>) -> Primitive<C> {
    C::from_storage(apply::<C>(function, vec![C::into_storage(z)]))
}

pub(crate) fn analytic<C: ComplexTensorBackend>(
    function: Analytic,
    z: Primitive<C>,
) -> Primitive<C> {
    unary::<C>(Function::Analytic(function), z)
}

pub(crate) fn binary<C: ComplexTensorBackend>(
    function: Function,
    lhs: Primitive<C>,
    rhs: Primitive<C>,
) -> Primitive<C> {
    C::from_storage(apply::<C>(function, vec![C::into_storage(lhs), C::into_storage(rhs)]))
}

pub(crate) fn to_real<C: ComplexTensorBackend>(function: Function, z: Primitive<C>) -> Floats<C> {
    apply::<C>(function, vec![C::into_storage(z)]).into_first()
}

pub(crate) fn into_parts<C: ComplexTensorBackend>(z: Primitive<C>) -> Parts<Floats<C>> {
    Parts::new(to_real::<C>(Function::RealPart, z.clone()), to_real::<C>(Function::ImagPart, z))
}

pub(crate) fn from_parts<C: ComplexTensorBackend>(parts: Parts<Floats<C>>) -> Primitive<C> {
    C::from_storage(apply::<C>(Function::Join, [parts.re, parts.im].map(Storage::Real).into()))
}

pub(crate) fn full<C: ComplexTensorBackend>(
    shape: Shape,
    value: ComplexScalar,
    device: &Device<Inner<C>>,
    dtype: DType,
) -> Primitive<C> {
    if shape.num_elements() == 0 {
        return create::<C>(shape, device, dtype, Inner::<C>::float_empty);
    }
    structure::expect_creatable::<C>(&shape, device, dtype);
    let is_spread = is_filled_by_us::<C>(&shape, dtype);
    let filled: Shape = shape.iter().map(|&len| if is_spread { 1 } else { len }).collect();
    let fill = |part: f64| floats::full::<Inner<C>>(filled.clone(), part, device, dtype);
    let z = from_parts::<C>(Parts::new(value.re, value.im).map(fill));
    C::from_storage(spread::<Inner<C>>(C::into_storage(z), shape))
}

/// Flex fills fresh memory and then copies it, which for a large tensor means two faults for each page.
fn is_filled_by_us<C: ComplexTensorBackend>(shape: &Shape, dtype: DType) -> bool {
    shape.num_elements() >= 1 << 15 && is_long_on_cpu::<Inner<C>>(shape, dtype)
}

pub(crate) fn zero<C: ComplexTensorBackend>(
    shape: Shape,
    device: &Device<Inner<C>>,
    dtype: DType,
) -> Primitive<C> {
    match is_filled_by_us::<C>(&shape, dtype) {
        true => full::<C>(shape, 0.0.into(), device, dtype),
        false => create::<C>(shape, device, dtype, Inner::<C>::float_zeros),
    }
}

pub(crate) fn from_real<C: ComplexTensorBackend>(re: Floats<C>) -> Primitive<C> {
    let device = Inner::<C>::float_device(&re);
    let im = zeros::<Inner<C>>(re.shape(), &device, re.dtype());
    from_parts::<C>(Parts::new(re, im))
}

/// A one-element tensor of a real `value` that broadcasts against `like`.
pub(crate) fn constant<C: ComplexTensorBackend>(
    value: Scalar,
    like: &Primitive<C>,
) -> Primitive<C> {
    let shape = vec![1; like.rank()].into();
    full::<C>(shape, value.elem::<f64>().into(), &device::<C>(like), like.dtype())
}

/// Multiplies or divides both parts by a real.
pub(crate) fn scale<C: ComplexTensorBackend>(
    z: Primitive<C>,
    value: Scalar,
    divides: bool,
) -> Primitive<C> {
    in_working_dtype::<C>(z, |z| {
        if outruns_burn::<Inner<C>>(&C::into_storage(z.clone())) {
            return C::from_storage(each_float::<Inner<C>>("scale", C::into_storage(z), |x| {
                let value = x.scalar(value.elem());
                if divides { x / value } else { x * value }
            }));
        }
        structure::map::<C>(z, |part| match divides {
            true => floats::divide::<Inner<C>>(part, value.elem()),
            false => Inner::<C>::float_mul_scalar(part, value),
        })
    })
}

pub(crate) fn add_scalar<C: ComplexTensorBackend>(z: Primitive<C>, value: Scalar) -> Primitive<C> {
    in_working_dtype::<C>(z, |z| match C::into_storage(z) {
        Storage::Split { re, im } if is_long_on_cpu::<Inner<C>>(&re.shape(), re.dtype()) => {
            let re = each_float::<Inner<C>>("add_scalar", Storage::Real(re), |x| {
                x + x.scalar(value.elem())
            });
            C::from_storage(Storage::Split { re: re.into_first(), im })
        }
        Storage::Split { re, im } => {
            C::from_storage(Storage::Split { re: Inner::<C>::float_add_scalar(re, value), im })
        }
        pairs => {
            let z = C::from_storage(pairs);
            // Adding −0 leaves every imaginary part as it is, a zero of either sign included.
            let value = unary::<C>(Function::Conj, constant::<C>(value, &z));
            binary::<C>(Function::Add, z, value)
        }
    })
}

pub(crate) fn equal<C: ComplexTensorBackend>(
    lhs: Primitive<C>,
    rhs: Primitive<C>,
) -> BoolTensor<Inner<C>> {
    let (lhs, rhs) = structure::promote::<C>("equal", lhs, rhs);
    let (lhs, rhs) = (into_parts::<C>(lhs), into_parts::<C>(rhs));
    let dtype = bool_dtype::<Inner<C>>(&lhs.re);
    let re = Inner::<C>::float_equal(lhs.re, rhs.re, dtype);
    Inner::<C>::bool_and(re, Inner::<C>::float_equal(lhs.im, rhs.im, dtype))
}

pub(crate) fn equal_real<C: ComplexTensorBackend>(
    z: Primitive<C>,
    value: Scalar,
) -> BoolTensor<Inner<C>> {
    let Parts { re, im } = into_parts::<C>(z);
    let dtype = bool_dtype::<Inner<C>>(&re);
    let re = Inner::<C>::float_equal_elem(re, value, dtype);
    Inner::<C>::bool_and(re, Inner::<C>::float_equal_elem(im, 0.0.into(), dtype))
}

pub(crate) fn nonzero<C: ComplexTensorBackend>(z: Primitive<C>) -> BoolTensor<Inner<C>> {
    Inner::<C>::bool_not(equal_real::<C>(z, 0.0.into()))
}
