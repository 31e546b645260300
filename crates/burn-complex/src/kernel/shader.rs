//! Replacements for functions that shaders get wrong. They work on bits, which no compiler's fast maths
//! rewrites.
#![allow(missing_docs, reason = "`cube` makes an undocumented twin of each item")]

use core::f32::consts::{FRAC_PI_2, FRAC_PI_4};

use cubecl::prelude::*;

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0x7f80_0000;
const NAN: u32 = 0x7fc0_0000;

/// Tests the bits, since shader compilers assume no NaN, and so turn a comparison and a select into `min`.
#[cube]
pub fn is_nan<F: Float>(value: F) -> bool {
    u32::reinterpret(f32::cast_from(value)) & comptime![!SIGN] > INFINITY
}

/// The natural logarithm. Some shaders' built-in one gives finite numbers for NaN, infinity, zero and below.
#[cube]
pub fn logarithm<F: Float>(value: F) -> F {
    let bytes = F::type_size();
    if comptime![bytes == 8] {
        value.ln()
    } else {
        let bits = u32::reinterpret(f32::cast_from(value));
        let is_zero = bits & comptime![!SIGN] == 0u32;
        let marks =
            select(is_zero, comptime![SIGN | INFINITY], select(bits == INFINITY, 0u32, NAN));
        select(
            is_zero || bits >= INFINITY,
            F::cast_from(f32::reinterpret(bits | marks)),
            value.ln(),
        )
    }
}

/// The exponential. It keeps a NaN, which some shaders' built-in one loses.
#[cube]
pub(super) fn exponential(value: f32) -> f32 {
    select(is_nan::<f32>(value), value, value.exp())
}

/// An optimisation barrier: returns `value`, XORed with a mask that the compiler cannot know is zero.
#[cube]
pub(super) fn rounded(value: f32) -> f32 {
    f32::reinterpret(u32::reinterpret(value) ^ CUBE_COUNT_Z >> 31u32)
}

/// Safe division. A shader multiplies by the reciprocal, which flushes to zero for a divisor past 2¹²⁶. It
/// could also fuse that product into one sum and not another, so that two kernels computed different means.
#[cube]
pub(super) fn quotient(dividend: f32, divisor: f32) -> f32 {
    let is_huge =
        u32::reinterpret(divisor) & comptime![!SIGN] > comptime![2f32.powi(126).to_bits()];
    let dividend = select(is_huge, dividend * 0.25f32, dividend);
    rounded(dividend / select(is_huge, divisor * 0.25f32, divisor))
}

/// The binary digits of `2 / π`, after a word of zeros.
const TWO_OVER_PI: [u32; 8] =
    [0, 0xa2f9_836e, 0x4e44_1529, 0xfc27_57d1, 0xf534_ddc0, 0xdb62_9599, 0x3c43_9041, 0xfe51_63ab];

/// Payne–Hanek range reduction of the bits of a float of at least ½. Returns the nearest number of quarter
/// turns modulo four, and the remaining radians. Only three words of `2 / π` affect the result.
#[cube]
fn reduce(bits: u32) -> (u32, f32) {
    let (mantissa, start) = (bits & 0x7f_ffffu32 | 0x80_0000u32, (bits >> 23u32) - 120u32);
    let mut words = Sequence::<u32>::new();
    #[unroll]
    for offset in 0..4usize {
        let mut word = 0u32;
        #[unroll]
        for first in 0..5usize {
            let digits = comptime![TWO_OVER_PI[first + offset]];
            word = select(start >> 5u32 == comptime![first as u32], digits, word);
        }
        words.push(word);
    }
    let shift = start & 31u32;
    let mut window = Sequence::<u32>::new();
    #[unroll]
    for at in 0..3usize {
        window.push(words[at] << shift | words[comptime![at + 1]] >> 1u32 >> (31u32 - shift));
    }

    // The fraction of a whole turn, in two words.
    let carried = u32::mul_hi(mantissa, window[2usize]);
    let low = mantissa * window[1usize] + carried;
    let high = mantissa * window[0usize]
        + u32::mul_hi(mantissa, window[1usize])
        + select(low < carried, 1u32, 0u32);
    let word = f32::new(comptime![0.5f32.powi(32)]);
    let rest = f32::cast_from(i32::reinterpret(high << 2u32 | low >> 30u32))
        + f32::cast_from(low << 2u32) * word;
    ((high + 0x2000_0000u32) >> 30u32, rest * f32::new(comptime![FRAC_PI_2 * 0.5f32.powi(32)]))
}

/// `sin(x)`, or `cos(x)` if `is_cosine`, to about 2 ulp for any `x`. WGSL's built-ins promise only an error
/// of 2⁻¹¹, and only from −π to π.
#[cube]
pub(super) fn sine(x: f32, #[comptime] is_cosine: bool) -> f32 {
    let bits = u32::reinterpret(x) & comptime![!SIGN];
    let is_small = bits < comptime![FRAC_PI_4.to_bits()];
    let (quarters, rest) = reduce(max(bits, comptime![FRAC_PI_4.to_bits()]));
    let quarters = select(is_small, 0u32, quarters) + comptime![u32::from(is_cosine)];
    let r = select(is_small, f32::reinterpret(bits), rest);

    let s = r * r;
    let odd =
        -1.666_666_7e-1f32 + s * (8.333_334e-3f32 + s * (-1.984_127e-4f32 + s * 2.755_732e-6f32));
    let even = 4.166_666_8e-2f32
        + s * (-1.388_888_9e-3f32 + s * (2.480_158_8e-5f32 - s * 2.755_732e-7f32));
    let value = select(quarters & 1u32 == 0u32, r + r * s * odd, 1.0f32 + s * (s * even - 0.5f32));

    let own_sign = u32::reinterpret(x) & comptime![if is_cosine { 0 } else { SIGN }];
    let signed = u32::reinterpret(value) ^ own_sign ^ (quarters & 2u32) << 30u32;
    f32::reinterpret(select(bits >= INFINITY, bits | NAN, signed))
}
