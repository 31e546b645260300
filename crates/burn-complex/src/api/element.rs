//! One complex value as a Burn element.

use core::fmt;

use burn_backend::cast::ToElement;
use burn_backend::{DType, Distribution, Element, ElementConversion, ElementEq, ElementRandom};
use bytemuck::{Pod, Zeroable};
use num_complex::Complex;

/// A complex number as a Burn [`Element`]: what `into_scalar` returns.
///
/// Burn has no complex `DType`, so this reports the dtype of its parts, and a `TensorData` of
/// complex values holds twice the bytes that its shape implies.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{ComplexElem, prelude::*};
/// let z = Tensor::<Flex, 1, Complex>::from_data([ComplexElem(c32(1.0, -2.0))], &Default::default());
/// assert_eq!(z.into_scalar().0, c64(1.0, -2.0));
/// ```
#[derive(Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[repr(transparent)]
pub struct ComplexElem<F>(pub Complex<F>);

// SAFETY: a transparent wrapper of `Complex<F>`, which is `Zeroable` whenever `F` is.
unsafe impl<F: Zeroable> Zeroable for ComplexElem<F> {}
// SAFETY: a transparent wrapper of `Complex<F>`, which is `Pod` whenever `F` is.
unsafe impl<F: Pod> Pod for ComplexElem<F> {}

impl<F> From<Complex<F>> for ComplexElem<F> {
    fn from(value: Complex<F>) -> Self {
        Self(value)
    }
}

impl<F> From<ComplexElem<F>> for Complex<F> {
    fn from(value: ComplexElem<F>) -> Self {
        value.0
    }
}

impl<F: Element> fmt::Display for ComplexElem<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (re, im) = (self.0.re.to_f64(), self.0.im.to_f64());
        write_part(f, re)?;
        let negative = im.is_sign_negative() && !im.is_nan();
        f.write_str(if negative { "-" } else { "+" })?;
        write_part(f, im.abs())?;
        f.write_str("i")
    }
}

/// Elements are widened to f64 for printing, which must not add digits to an f32 value.
fn write_part(f: &mut fmt::Formatter<'_>, part: f64) -> fmt::Result {
    match f.precision() {
        Some(digits) => write!(f, "{part:.digits$}"),
        None if f64::from(part as f32) == part => write!(f, "{:?}", part as f32),
        None => write!(f, "{part:?}"),
    }
}

impl<F: Element> fmt::Debug for ComplexElem<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<F: Element> ComplexElem<F> {
    fn expect_real(&self) -> F {
        assert!(
            self.0.im.to_f64() == 0.0,
            "using {self} as a real number would drop its imaginary part; use `ComplexScalar` \
             with the operators, a method such as `full_complex`, or take `.0.re`"
        );
        self.0.re
    }
}

impl<F: Element> ToElement for ComplexElem<F> {
    fn to_i64(&self) -> i64 {
        self.expect_real().to_i64()
    }

    fn to_u64(&self) -> u64 {
        self.expect_real().to_u64()
    }

    fn to_f32(&self) -> f32 {
        self.expect_real().to_f32()
    }

    fn to_f64(&self) -> f64 {
        self.expect_real().to_f64()
    }

    fn to_bool(&self) -> bool {
        self.0.re.to_f64() != 0.0 || self.0.im.to_f64() != 0.0
    }
}

impl<F: Element + Pod> ElementConversion for ComplexElem<F> {
    fn from_elem<E: ToElement>(elem: E) -> Self {
        Self(Complex::new(F::from_elem(elem), F::from_elem(0)))
    }

    fn elem<E: Element>(self) -> E {
        E::from_elem(self)
    }
}

impl<F: Element> ElementEq for ComplexElem<F> {
    fn eq(&self, other: &Self) -> bool {
        ElementEq::eq(&self.0.re, &other.0.re) && ElementEq::eq(&self.0.im, &other.0.im)
    }
}

impl<F: Element> ElementRandom for ComplexElem<F> {
    fn random<R: rand::Rng>(distribution: Distribution, rng: &mut R) -> Self {
        let re = F::random(distribution, rng);
        Self(Complex::new(re, F::random(distribution, rng)))
    }
}

impl<F: Element + Pod> Element for ComplexElem<F> {
    fn dtype() -> DType {
        F::dtype()
    }
}
