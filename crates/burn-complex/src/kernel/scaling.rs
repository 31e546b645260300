//! Exact scaling by powers of two, which keeps a long product in range.

use cubecl::prelude::*;

use super::complex::Value;

/// The largest exponent whose power and its inverse are both normal numbers.
#[cube]
pub(super) fn largest_exponent<F: Float>() -> comptime_type!(i32) {
    let bytes = F::type_size();
    comptime![if bytes == 8 { f64::MAX_EXP - 2 } else { f32::MAX_EXP - 2 }]
}

#[cube]
pub(super) fn limited(exponent: i32, #[comptime] bound: i32) -> i32 {
    min(max(exponent, comptime![-bound]), bound)
}

/// `2^exponent`, where `|exponent|` is at most [`largest_exponent`].
#[cube]
pub(super) fn power_of_two<F: Float>(exponent: i32) -> F {
    let bytes = F::type_size();
    if comptime![bytes == 8] {
        F::reinterpret(u64::cast_from(exponent + 1023i32) << 52u64)
    } else {
        F::reinterpret(u32::cast_from(exponent + 127i32) << 23u32)
    }
}

#[cube]
fn biased_exponent<F: Float>(value: F) -> i32 {
    // CUDA cannot take the bits of a constant, such as a real operand's imaginary part.
    let value = RuntimeCell::<F>::new(value).consume();
    let bytes = F::type_size();
    if comptime![bytes == 8] {
        i32::cast_from(u64::reinterpret(value) >> 52u64 & 0x7ffu64)
    } else {
        i32::cast_from(u32::reinterpret(value) >> 23u32 & 0xffu32)
    }
}

/// Splits `value` into a mantissa and an exponent. A normal value's larger part ends up from 1 to 4 in size.
#[cube]
pub(super) fn normalised<F: Float>(value: Value<F>) -> (Value<F>, i32) {
    let largest = largest_exponent::<F>();
    let biased = max(biased_exponent::<F>(value.re), biased_exponent::<F>(value.im));
    let exponent = limited(biased - comptime![largest + 1], largest);
    (value.scaled(power_of_two::<F>(-exponent)), exponent)
}

/// A mantissa times any `factor`, [normalised].
#[cube]
pub(super) fn times_normalised<F: Float>(mantissa: Value<F>, factor: Value<F>) -> (Value<F>, i32) {
    let (factor, own) = normalised::<F>(factor);
    let (product, carry) = normalised::<F>(mantissa.times(factor));
    (product, own + carry)
}

/// `value · 2^exponent` for any exponent. The result saturates at zero and at infinity.
#[cube]
pub(super) fn shifted<F: Float>(value: Value<F>, exponent: i32) -> Value<F> {
    let largest = largest_exponent::<F>();
    let first = limited(exponent, largest);
    let second = limited(exponent - first, largest);
    value.scaled(power_of_two::<F>(second)).scaled(power_of_two::<F>(first))
}
