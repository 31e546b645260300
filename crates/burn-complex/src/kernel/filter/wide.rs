//! Complex numbers with twice the digits of f32, as the sum of a high and a low part. Shaders have no f64.

use cubecl::prelude::*;

use crate::kernel::complex::Value;
use crate::kernel::shader::rounded;

/// The rounded sum and its exact error, by Knuth's method.
#[cube]
fn two_sum(a: f32, b: f32) -> (f32, f32) {
    let sum = rounded(a + b);
    let share = rounded(sum - a);
    (sum, rounded(a - rounded(sum - share)) + rounded(b - share))
}

/// The upper twelve bits of the significand, so that products of halves are exact.
#[cube]
fn upper(value: f32) -> f32 {
    f32::reinterpret(u32::reinterpret(value) & 0xffff_f000u32)
}

#[derive(CubeType, Clone, Copy)]
pub(super) struct Real {
    pub high: f32,
    pub low: f32,
}

#[cube]
impl Real {
    /// `self + a·b`.
    fn plus_product(self, a: Real, b: Real) -> Real {
        let (a_upper, b_upper) = (upper(a.high), upper(b.high));
        let (a_lower, b_lower) = (rounded(a.high - a_upper), rounded(b.high - b_upper));
        let (first, first_error) = two_sum(self.high, rounded(a_upper * b_upper));
        let (second, second_error) = two_sum(first, rounded(a_upper * b_lower));
        let (third, third_error) = two_sum(second, rounded(a_lower * b_upper));
        let small = a_lower * b_lower + (a.high * b.low + a.low * b.high + self.low);
        let (high, low) = two_sum(third, rounded(first_error + second_error + third_error + small));
        Real { high, low }
    }

    fn negated(self) -> Real {
        Real { high: -self.high, low: -self.low }
    }
}

#[derive(CubeType, Clone, Copy)]
pub(super) struct Wide {
    pub re: Real,
    pub im: Real,
}

/// A [`Wide`] in memory, or in a variable.
pub(super) type Packed = Vector<f32, Const<4>>;

#[cube]
impl Wide {
    pub fn of(value: Value<f32>) -> Wide {
        Wide { re: Real { high: value.re, low: 0.0 }, im: Real { high: value.im, low: 0.0 } }
    }

    pub fn unpack(packed: Packed) -> Wide {
        Wide {
            re: Real { high: packed[0], low: packed[2] },
            im: Real { high: packed[1], low: packed[3] },
        }
    }

    pub fn pack(self) -> Packed {
        let mut packed = Packed::empty();
        packed[0] = self.re.high;
        packed[1] = self.im.high;
        packed[2] = self.re.low;
        packed[3] = self.im.low;
        packed
    }

    /// `self + a·b`.
    pub fn plus_product(self, a: Wide, b: Wide, #[comptime] is_real: bool) -> Wide {
        let re = self.re.plus_product(a.re, b.re);
        if is_real {
            Wide { re, im: self.im }
        } else {
            let im = self.im.plus_product(a.re, b.im).plus_product(a.im, b.re);
            Wide { re: re.plus_product(a.im.negated(), b.im), im }
        }
    }
}
