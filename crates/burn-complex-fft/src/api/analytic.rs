//! The analytic signal.

use burn::tensor::{AsIndex, Tensor};
use burn_complex::contract::dtype::working_dtype;
use burn_complex::contract::resolve_dims;
use burn_complex::prelude::*;

use super::FftNorm;
use super::request::execute;
use super::runner::{check_len, through_backend};
use crate::FftBackend;
use crate::spec::{AxisTransform, Direction, Symmetry};

/// The analytic signal along `dim`, as `scipy.signal.hilbert`: its real part is the input, and its
/// imaginary part is the Hilbert transform.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// # use burn_complex_fft::prelude::*;
/// let envelope = analytic_signal(Tensor::<Flex, 1>::from([2.0, 0.0, -2.0, 0.0]), 0).magnitude();
/// assert!(envelope.all_close(Tensor::from([2.0; 4]), None, None));
/// ```
pub fn analytic_signal<B: FftBackend, const D: usize>(
    signal: Tensor<B, D>,
    dim: impl AsIndex,
) -> Tensor<B, D, Complex> {
    analytic_signal_as(signal, dim)
}

/// [`analytic_signal`], with the result in layout `L`.
pub fn analytic_signal_as<L: Layout<B>, B: FftBackend, const D: usize>(
    signal: Tensor<B, D>,
    dim: impl AsIndex,
) -> Tensor<B, D, Complex<L>> {
    const OP: &str = "analytic_signal";
    let dim = resolve_dims(OP, &[dim.as_index()], D)[0];
    let (n, dtype) = (signal.dims()[dim], signal.dtype());
    check_len(OP, "the length of dim", n);
    let transform = |direction, symmetry| {
        AxisTransform::new(dim, n, direction, symmetry, FftNorm::Backward.scale(direction, n))
    };

    // The positive frequencies are doubled, and the negative ones are left as padding.
    let positive = AxisTransform {
        interior_weight: 2.0,
        ..transform(Direction::Forward, Symmetry::RealInput)
    };
    let signal = signal.cast(working_dtype(dtype));
    let half: Tensor<B, D, Complex<L>> = execute(through_backend::<B>, OP, signal, vec![positive]);
    execute::<B, D, _, Complex<L>>(
        through_backend::<B>,
        OP,
        half,
        vec![transform(Direction::Inverse, Symmetry::None)],
    )
    .cast(dtype)
}
