//! Element-wise ops, and moves between a complex tensor and its parts.

use alloc::{vec, vec::Vec};

use burn_backend::ops::{BoolTensorOps, FloatTensorOps};
use burn_backend::tensor::{BoolTensor, Device};
use burn_backend::{DType, Scalar, Shape, TensorMetadata};

use super::structure::{self, create, in_working_dtype};
use crate::ComplexScalar;
use crate::backend::{
    ComplexTensorBackend, Conjugation, Floats, Format, Held, Inner, Primitive, Storage, holding,
};
use crate::contract::dtype::{cast, wider};
use crate::contract::floats::{self, bool_dtype, zeros};
use crate::contract::{Form, expect_one_device, zero_storage};
use crate::formula::{Analytic, Function, Parts};
use crate::ops::elementwise::{self, checked_broadcast, outruns_burn};
use crate::ops::fill;
use crate::ops::fused::map;
use crate::ops::sum::is_long_on_cpu;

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

/// A complex result of `function`. A linear one may pass its gradient on as it is, and the others read it in a kernel.
pub(crate) fn result_of<C: ComplexTensorBackend>(
    function: Function,
    values: Storage<Floats<C>>,
) -> Primitive<C> {
    holding::<C>(values, !function.is_linear())
}

pub(crate) fn unary<C: ComplexTensorBackend>(function: Function, z: Primitive<C>) -> Primitive<C> {
    result_of::<C>(function, apply::<C>(function, vec![C::into_storage(z)]))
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
    result_of::<C>(function, apply::<C>(function, [lhs, rhs].map(C::into_storage).into()))
}

/// Reads an operand that is still to be conjugated from its source.
pub(crate) fn mul<C: ComplexTensorBackend>(lhs: Primitive<C>, rhs: Primitive<C>) -> Primitive<C> {
    let [lhs, rhs] = [lhs, rhs].map(C::into_held);
    let (function, operands) = match rhs.into_unconjugated(Conjugation::Plain) {
        (rhs, true) => (Function::MulConj, [lhs.into_values(), rhs]),
        (rhs, false) => match lhs.into_unconjugated(Conjugation::Plain) {
            (lhs, true) => (Function::MulConj, [rhs, lhs]),
            (lhs, false) => (Function::Mul, [lhs, rhs]),
        },
    };
    result_of::<C>(function, apply::<C>(function, operands.into()))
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
    let (form, ComplexScalar { re, im }) = (Form { format: C::FORMAT, shape }, value);
    match re.to_bits() | im.to_bits() {
        0 => C::from_held(Held::zeros(form, device.clone(), dtype)),
        _ => C::from_storage(fill::full::<Inner<C>>(form, [re, im], device, dtype)),
    }
}

pub(crate) fn from_real<C: ComplexTensorBackend>(re: Floats<C>) -> Primitive<C> {
    let device = Inner::<C>::float_device(&re);
    let im = zeros::<Inner<C>>(re.shape(), &device, re.dtype());
    from_parts::<C>(Parts::new(re, im))
}

/// Applies a `function` of two complex arguments, of which the second is one number.
pub(crate) fn with_scalar<C: ComplexTensorBackend>(
    function: Function,
    z: Primitive<C>,
    ComplexScalar { re, im }: ComplexScalar,
) -> Primitive<C> {
    if z.shape().contains(&0) {
        return z;
    }
    in_working_dtype::<C>(z, |z| {
        let values = elementwise::with_scalar::<Inner<C>>(function, C::into_storage(z), [re, im]);
        result_of::<C>(function, values)
    })
}

/// Multiplies or divides both parts by a real. A conjugate that is still to be taken shares the pass.
pub(crate) fn scale<C: ComplexTensorBackend>(
    z: Primitive<C>,
    value: Scalar,
    divides: bool,
) -> Primitive<C> {
    in_working_dtype::<C>(z, |z| {
        let (source, how) = C::into_held(z.clone()).into_source();
        if outruns_burn::<Inner<C>>(&source) {
            drop(z);
            let scaled = map::<Inner<C>, 1>("scale", [source], C::FORMAT, |[z]| {
                let value = z.re.scalar(value.elem());
                let scaled = z.map(|x| if divides { x / value } else { x * value });
                if how.is_some() { scaled.conj() } else { scaled }
            });
            return C::from_storage(how.unwrap_or(Conjugation::Plain).arrange::<Inner<C>>(scaled));
        }
        drop(source);
        structure::map::<C>(z, |part| match divides {
            true => floats::divide::<Inner<C>>(part, value.elem()),
            false => Inner::<C>::float_mul_scalar(part, value),
        })
    })
}

pub(crate) fn add_scalar<C: ComplexTensorBackend>(z: Primitive<C>, value: Scalar) -> Primitive<C> {
    in_working_dtype::<C>(z, |z| match C::into_storage(z) {
        Storage::Split { re, im } if is_long_on_cpu::<Inner<C>>(&re.shape(), re.dtype()) => {
            let (re, value) = (Storage::Real(re), [value.elem(), 0.0]);
            let re = elementwise::with_scalar::<Inner<C>>(Function::Add, re, value);
            C::from_storage(Storage::Split { re: re.into_first(), im })
        }
        Storage::Split { re, im } => {
            C::from_storage(Storage::Split { re: Inner::<C>::float_add_scalar(re, value), im })
        }
        // Adding −0 leaves every imaginary part as it is, a zero of either sign included.
        pairs => with_scalar::<C>(
            Function::Add,
            C::from_storage(pairs),
            ComplexScalar::new(value.elem(), -0.0),
        ),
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
