//! The methods that only complex tensors have.

mod methods;
mod operators;

use alloc::vec::Vec;

use burn::tensor::{AsIndex, Bool, FloatDType, Shape, Tensor, TensorCreationOptions};
use burn_backend::{Backend, Element, ExecutionError};
use bytemuck::Pod;

use crate::api::markers::Sealed;
use crate::{Complex, ComplexScalar, Layout};

/// Methods of `Tensor<B, D, Complex<L>>`, beside those that Burn gives every numeric tensor.
///
/// Operands of different precision are promoted to the wider one.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{assert_close, prelude::*};
/// let values = [c32(1.0, 1.0), c32(0.0, -2.0)];
/// let z = Tensor::<Flex, 1, Complex>::from_complex(&values, [2], &Default::default());
///
/// let (magnitude, angle) = z.clone().into_polar();
/// assert_close(&Tensor::from_polar(magnitude, -angle), &z.conj(), 1e-6);
/// ```
#[allow(clippy::wrong_self_convention, reason = "Burn's `is_*` methods take tensors by value")]
pub trait ComplexTensorExt<B: Backend, const D: usize>: Sealed + Sized {
    /// Joins real and imaginary parts, which broadcast against each other.
    ///
    /// ```
    /// # use burn::{backend::Flex, prelude::*};
    /// # use burn_complex::prelude::*;
    /// let (re, im) = (Tensor::<Flex, 1>::from([3.0]), Tensor::from([4.0]));
    /// let z = Tensor::<Flex, 1, Complex>::from_parts(re, im);
    /// assert_eq!(z.magnitude().into_scalar(), 5.0);
    /// ```
    fn from_parts(re: Tensor<B, D>, im: Tensor<B, D>) -> Self;

    /// Real numbers as complex ones.
    fn from_real(re: Tensor<B, D>) -> Self;

    /// `magnitude·exp(i·angle)`, as `torch.polar`.
    fn from_polar(magnitude: Tensor<B, D>, angle: Tensor<B, D>) -> Self;

    /// `exp(i·angle)`.
    ///
    /// ```
    /// # use burn::{backend::Flex, prelude::*};
    /// # use burn_complex::{assert_close, prelude::*};
    /// let one = Tensor::<Flex, 1, Complex>::from_angle(Tensor::from([0.0]));
    /// assert_eq!(one.into_scalar().0, c64(1.0, 0.0));
    /// ```
    fn from_angle(angle: Tensor<B, D>) -> Self;

    /// Reads a trailing axis of `(re, im)` pairs, as `torch.view_as_complex`. This costs nothing in
    /// the [`Interleaved`](crate::Interleaved) layout.
    ///
    /// ```
    /// # use burn::{backend::Flex, prelude::*};
    /// # use burn_complex::prelude::*;
    /// let z = Tensor::<Flex, 1, Complex>::from_pairs(Tensor::<Flex, 2>::from([[1.0, 2.0]]));
    /// assert_eq!(z.to_complex_vec::<f32>(), [c32(1.0, 2.0)]);
    /// assert_eq!(z.into_pairs::<2>().dims(), [1, 2]);
    /// ```
    ///
    /// # Panics
    /// Unless `pairs` has one more axis than the result, of length 2.
    fn from_pairs<const D2: usize>(pairs: Tensor<B, D2>) -> Self;

    /// Copies `num_complex` values, in row-major order. As with `from_data`, the tensor takes the
    /// device's default float dtype unless `options` names one.
    ///
    /// # Panics
    /// If the number of values does not fit `shape`.
    fn from_complex<F: Element + Pod>(
        values: &[num_complex::Complex<F>],
        shape: impl Into<Shape>,
        options: impl Into<TensorCreationOptions<B>>,
    ) -> Self;

    /// A tensor filled with a complex value.
    fn full_complex(
        shape: impl Into<Shape>,
        value: impl Into<ComplexScalar>,
        options: impl Into<TensorCreationOptions<B>>,
    ) -> Self;

    /// Circular normal samples with `E|z|² = std²`; `torch.randn` has `std = 1`.
    fn random_normal(
        shape: impl Into<Shape>,
        std: f64,
        options: impl Into<TensorCreationOptions<B>>,
    ) -> Self;

    /// Reads the values in row-major order, at the precision asked for.
    ///
    /// Use this instead of `into_data().convert()`, which ignores the pairs and drops half of the floats.
    fn to_complex_vec<F: Element>(&self) -> Vec<num_complex::Complex<F>>;

    /// [`to_complex_vec`](Self::to_complex_vec) without blocking, as a browser needs.
    ///
    /// ```
    /// # use burn::{backend::Flex, prelude::*, tensor::try_read_sync};
    /// # use burn_complex::prelude::*;
    /// # try_read_sync(async {
    /// let z = Tensor::<Flex, 1, Complex>::full_complex([2], I, &Default::default());
    /// assert_eq!(z.to_complex_vec_async::<f32>().await?, [c32(0.0, 1.0); 2]);
    /// # Ok::<(), burn::tensor::backend::ExecutionError>(()) }).unwrap().unwrap();
    /// ```
    fn to_complex_vec_async<F: Element>(
        &self,
    ) -> impl Future<Output = Result<Vec<num_complex::Complex<F>>, ExecutionError>>;

    /// The real and the imaginary parts.
    fn into_parts(self) -> (Tensor<B, D>, Tensor<B, D>);

    /// The magnitudes and the angles.
    fn into_polar(self) -> (Tensor<B, D>, Tensor<B, D>);

    /// The values with a trailing axis of `(re, im)` pairs, as `torch.view_as_real`.
    ///
    /// # Panics
    /// Unless `D2` is `D + 1`.
    fn into_pairs<const D2: usize>(self) -> Tensor<B, D2>;

    /// The same values in another layout.
    ///
    /// ```
    /// # use burn::{backend::Flex, prelude::*};
    /// # use burn_complex::prelude::*;
    /// let split = Tensor::<Flex, 1, Complex>::ones([4], &Default::default());
    /// let interleaved: Tensor<Flex, 1, Complex<Interleaved>> = split.into_layout();
    /// ```
    fn into_layout<L2: Layout<B>>(self) -> Tensor<B, D, Complex<L2>>;

    /// The same values with parts of another float dtype.
    fn cast(self, dtype: impl Into<FloatDType>) -> Self;

    /// The real parts.
    fn real(self) -> Tensor<B, D>;

    /// The imaginary parts.
    fn imag(self) -> Tensor<B, D>;

    /// `|z|`, as `torch.abs`, without early overflow. Its gradient at zero is zero.
    fn magnitude(self) -> Tensor<B, D>;

    /// `re² + im²`, which is cheaper than [`Self::magnitude`].
    fn magnitude_squared(self) -> Tensor<B, D>;

    /// The phase, in `[−π, π]`. Its gradient at zero is zero.
    fn angle(self) -> Tensor<B, D>;

    /// The complex conjugate.
    fn conj(self) -> Self;

    /// The conjugate transpose of the last two axes.
    fn adjoint(self) -> Self;

    /// `1 / z`.
    fn recip(self) -> Self;

    /// `exp(z) − 1`, which stays accurate near zero.
    ///
    /// ```
    /// # use burn::{backend::Flex, prelude::*};
    /// # use burn_complex::{assert_close, prelude::*};
    /// let tiny = Tensor::<Flex, 1, Complex>::full_complex([1], c64(1e-9, 2e-9), &Default::default());
    /// assert_close(&(tiny.clone().expm1() * 1e9), &(tiny * 1e9), 1e-6);
    /// ```
    fn expm1(self) -> Self;

    /// `|z|^power` with the phase of `z`, as speech networks compress their spectra. At zero, the value
    /// and the gradient are zero, unless the power is one.
    ///
    /// ```
    /// # use burn::{backend::Flex, prelude::*};
    /// # use burn_complex::{assert_close, prelude::*};
    /// let z = Tensor::<Flex, 1, Complex>::full_complex([1], 9.0 * I, &Default::default());
    /// assert_close(&z.clone().compress(0.5), &(z / 3.0), 1e-6);
    /// ```
    ///
    /// # Panics
    /// Unless `power` is positive and finite.
    fn compress(self, power: f64) -> Self;

    /// The principal value of `z` to a complex power.
    fn powc(self, exponent: Self) -> Self;

    /// The principal value of `z` to one real or complex power.
    fn powc_scalar(self, exponent: impl Into<ComplexScalar>) -> Self;

    /// The product with a real tensor, which broadcasts.
    fn mul_real(self, factor: Tensor<B, D>) -> Self;

    /// The quotient by a real tensor, which broadcasts.
    fn div_real(self, divisor: Tensor<B, D>) -> Self;

    /// The sum with a real tensor, which broadcasts.
    fn add_real(self, term: Tensor<B, D>) -> Self;

    /// The matrix product `self · rhs`, at half the work of a complex one.
    fn matmul_real(self, rhs: Tensor<B, D>) -> Self;

    /// The matrix product `lhs · rhs`, at half the work of a complex one.
    fn real_matmul(lhs: Tensor<B, D>, rhs: Self) -> Self;

    /// `Σ conj(self)·other` along the last axis, which is kept with length 1.
    fn vdot(self, other: Self) -> Self;

    /// [`Self::vdot`] over `dims`, which are kept with length 1.
    ///
    /// ```
    /// # use burn::{backend::Flex, prelude::*};
    /// # use burn_complex::{assert_close, prelude::*};
    /// let z = Tensor::<Flex, 3, Complex>::full_complex([2, 1, 3], I, &Default::default());
    /// assert_eq!(z.clone().vdot_dims(z, [0, -1]).into_scalar().0, c64(6.0, 0.0));
    /// ```
    fn vdot_dims(self, other: Self, dims: impl IntoIterator<Item: AsIndex>) -> Self;

    /// The sample variance along `dim`: `Σ|z − mean|² / (n − 1)`.
    fn var(self, dim: impl AsIndex) -> Tensor<B, D>;

    /// The population variance along `dim`: `Σ|z − mean|² / n`.
    fn var_bias(self, dim: impl AsIndex) -> Tensor<B, D>;

    /// The square root of [`Self::var`]. Its gradient is zero where the values are all equal.
    fn std(self, dim: impl AsIndex) -> Tensor<B, D>;

    /// Writes a complex value where `mask` holds.
    fn mask_fill_complex(self, mask: Tensor<B, D, Bool>, value: impl Into<ComplexScalar>) -> Self;

    /// Where an element equals a complex value.
    fn equal_complex(self, value: impl Into<ComplexScalar>) -> Tensor<B, D, Bool>;

    /// Where either part is NaN.
    fn is_nan(self) -> Tensor<B, D, Bool>;

    /// Where either part is infinite.
    fn is_inf(self) -> Tensor<B, D, Bool>;

    /// Where both parts are finite.
    fn is_finite(self) -> Tensor<B, D, Bool>;

    /// Where the two are equal, or finite with `|self − other| ≤ atol + rtol·|other|`. The defaults
    /// are Burn's: `rtol = 1e-5` and `atol = 1e-8`.
    fn is_close(self, other: Self, rtol: Option<f64>, atol: Option<f64>) -> Tensor<B, D, Bool>;

    /// Whether [`Self::is_close`] holds everywhere.
    fn all_close(self, other: Self, rtol: Option<f64>, atol: Option<f64>) -> bool;

    /// Marks this tensor as a leaf whose gradient is kept; see
    /// [`ComplexAutodiffExt`](crate::ComplexAutodiffExt).
    fn require_grad(self) -> Self;

    /// Turns [`Self::require_grad`] on or off.
    fn set_require_grad(self, require_grad: bool) -> Self;

    /// Whether this is a leaf whose gradient is kept.
    fn is_require_grad(&self) -> bool;

    /// Cuts this tensor from the graph that made it. As with floats, a leaf keeps `require_grad`.
    fn detach(self) -> Self;
}
