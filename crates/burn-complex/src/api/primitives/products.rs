//! Matrix products, and repeated multiplication: products along an axis, and powers.
//!
//! Integer powers only multiply, so a zero needs no special gradient.

use burn_backend::TensorMetadata;

use super::elementwise::{analytic, full, mul, with_scalar};
use super::structure::{device, in_working_dtype};
use crate::ComplexScalar;
use crate::backend::{ComplexTensorBackend, Conjugation, Inner, Primitive};
use crate::formula::{Analytic, Function};
use crate::ops::product::multiply_adjoints;
use crate::ops::scan;

pub(crate) fn matmul<C: ComplexTensorBackend>(operands: [Primitive<C>; 2]) -> Primitive<C> {
    let operands = operands.map(|z| C::into_held(z).into_unconjugated(Conjugation::Adjoint));
    C::from_storage(multiply_adjoints::<Inner<C>>("matmul", operands, None, C::FORMAT))
}

pub(crate) fn prod_dim<C: ComplexTensorBackend>(z: Primitive<C>, dim: usize) -> Primitive<C> {
    let mut shape = z.shape();
    if shape.num_elements() == 0 {
        shape[dim] = 1;
        return full::<C>(shape, 1.0.into(), &device::<C>(&z), z.dtype());
    }
    C::from_storage(scan::prod::<Inner<C>>(C::into_storage(z), dim))
}

pub(crate) fn cumprod<C: ComplexTensorBackend>(z: Primitive<C>, dim: usize) -> Primitive<C> {
    C::from_storage(scan::cumprod::<Inner<C>>(scan::spoiled::<Inner<C>>(C::into_storage(z)), dim))
}

/// Integer exponents up to this size use repeated multiplication, which is exact for small integers.
const LARGEST_MULTIPLIED_EXPONENT: f64 = 1024.0;

pub(crate) fn pow_scalar<C: ComplexTensorBackend>(
    z: Primitive<C>,
    exponent: ComplexScalar,
) -> Primitive<C> {
    let ComplexScalar { re, im } = exponent;
    let whole = re % 1.0 == 0.0 && re != 0.0 && re.abs() <= LARGEST_MULTIPLIED_EXPONENT;
    in_working_dtype::<C>(z, |z| match (re, im) {
        (0.5, 0.0) => analytic::<C>(Analytic::Sqrt, z),
        (0.0.., 0.0) if whole => whole_power::<C>(z, re as u32),
        (_, 0.0) if whole => whole_power::<C>(analytic::<C>(Analytic::Recip, z), -re as u32),
        _ => with_scalar::<C>(Function::Pow, z, exponent),
    })
}

fn whole_power<C: ComplexTensorBackend>(z: Primitive<C>, exponent: u32) -> Primitive<C> {
    match exponent {
        1 => z,
        _ if exponent % 2 == 1 => mul::<C>(whole_power::<C>(z.clone(), exponent - 1), z),
        _ => whole_power::<C>(mul::<C>(z.clone(), z), exponent / 2),
    }
}
