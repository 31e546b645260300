//! Factors rescaled by powers of two, so that no product of consecutive factors overflows or underflows.

use burn_backend::{Backend, TensorMetadata};

use super::cumsum;
use crate::contract::Values;
use crate::contract::floats::{untracked, window};
use crate::ops::fused::{Arithmetic, Z, map};
use crate::plan::storage::Format;

const NAME: &str = "cumprod";

/// The running product of the factors at a step is that of the mantissas, times `2^exponents[step]`.
pub(crate) struct Balanced<B: Backend> {
    /// Any product of consecutive mantissas has a magnitude from ½ to 2, unless one is zero or not finite.
    pub mantissas: Values<B>,
    /// Integers, held in a real tensor.
    pub exponents: Values<B>,
}

impl<B: Backend> Balanced<B> {
    /// Balances complex factors along `dim`. Their dtype must be at least f32.
    pub fn new(factors: Values<B>, dim: usize) -> Self {
        let (format, len) = (factors.format(), factors.shape()[dim] as isize);
        let frozen = factors.clone().map(untracked::<B>);
        let bits = map::<B, 1>(NAME, [frozen], format, |[z]| {
            Z::from_real(z.direction_and_magnitude().1.log2())
        });
        let exponents = map::<B, 1>(NAME, [cumsum::<B>(bits, dim)], Format::Real, |[total]| {
            Z::from_real(total.re.plus(0.5).floor())
        });
        let earlier = exponents.clone().map(|part| window::<B>(part, dim, -1..len - 1));
        let operands = [factors, earlier, exponents.clone()];
        let mantissas =
            map::<B, 3>(NAME, operands, format, |[z, earlier, own]| z.shifted(earlier.re - own.re));
        Self { mantissas, exponents }
    }
}

/// `mantissas·2^exponents`.
pub(super) fn joined<B: Backend>(mantissas: Values<B>, exponents: Values<B>) -> Values<B> {
    let format = mantissas.format();
    map::<B, 2>(NAME, [mantissas, exponents], format, |[z, exponent]| z.shifted(exponent.re))
}
