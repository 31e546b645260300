//! The discrete cosine and sine transforms.
//!
//! Each sums `x[j]·cos(π·(j + a)·(k + b) / half)`, or the sine, for offsets `a` and `b` of 0, ½ or 1. That is
//! an FFT of `2·half` points, with the offsets applied as twiddles on its input and its output.

use std::f64::consts::FRAC_1_SQRT_2;

use burn::tensor::Tensor;
use burn_complex::contract::dtype::working_dtype;
use burn_complex::contract::floats::window_of;
use burn_complex::prelude::*;
use burn_complex::storage::{loaded_real, stored, stored_real};
use burn_complex::{backend::Format, ops::fused::map};

use super::request::{FFT, axes, execute};
use super::runner::{check_len, through_backend};
use super::{FftNorm, FftOptions, FftnOptions};
use crate::FftBackend;
use crate::formula::roots::root;
use crate::spec::{AxisTransform, Direction, Symmetry};

/// The four types of each transform, as SciPy numbers them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum DctType {
    /// Its own inverse. The cosine transform needs at least two points.
    I,
    /// The usual one, whose inverse is of type III.
    #[default]
    II,
    /// The inverse of type II.
    III,
    /// Its own inverse, and the core of the MDCT.
    IV,
}

#[derive(Clone, Copy, PartialEq)]
enum Wave {
    Cosine,
    Sine,
}

fn transform<B: FftBackend, const D: usize>(
    name: &str,
    (wave, direction): (Wave, Direction),
    x: Tensor<B, D>,
    kind: DctType,
    options: FftOptions,
) -> Tensor<B, D> {
    let options = FftnOptions::from(options);
    let (norm, dtype, device) = (options.norm, x.dtype(), x.device());
    let AxisTransform { dim, n, .. } = axes(name, FFT, &x.shape(), options)[0];
    // The offsets are doubled, so that they are integers: 1 stands for ½.
    let whole = if wave == Wave::Sine { 2 } else { 0 };
    let (mut offsets, half) = match kind {
        DctType::I => ([whole, whole], n + whole - 1),
        DctType::II => ([1, whole], n),
        DctType::III => ([whole, 1], n),
        DctType::IV => ([1, 1], n),
    };
    assert!(half > 0, "{name}: type I needs at least 2 points, got {n}; use another type");
    check_len(name, "twice the length", 2 * half);
    if direction == Direction::Inverse {
        offsets.reverse();
    }
    let ([a, b], mut dims) = (offsets, x.dims());
    dims[dim] = n;
    if x.dims().contains(&0) {
        return Tensor::zeros(dims, (&device, dtype));
    }

    // A point on an axis of symmetry is its own mirror image, and so counts once.
    let weight =
        |place: usize, on_axis: f64| if place == 0 || place == 2 * half { on_axis } else { 1.0 };
    let [of_input, of_output] =
        if norm == FftNorm::Ortho { [FRAC_1_SQRT_2; 2] } else { [0.5, 1.0] };
    let table = |value: &dyn Fn(usize) -> Complex64| {
        let shape: [usize; D] = std::array::from_fn(|axis| if axis == dim { n } else { 1 });
        let values: Vec<_> = (0..n).map(value).collect();
        Tensor::<B, D, Complex>::from_complex(&values, shape, (&device, working_dtype(dtype)))
    };
    let turns = || table(&|j| root(2 * j * b, 8 * half) * weight(2 * j + a, of_input));
    let x =
        loaded_real::<B, D>(window_of::<B>(stored_real(x.cast(working_dtype(dtype))), dim, 0..n));
    let axis = |symmetry| {
        let scale = 2.0 * norm.scale(direction, 2 * half);
        vec![AxisTransform {
            output_len: n,
            ..AxisTransform::new(dim, 2 * half, Direction::Forward, symmetry, scale)
        }]
    };
    let spectrum: Tensor<B, D, Complex> = match offsets {
        [1, 0] => execute(through_backend::<B>, name, x, axis(Symmetry::RealInput)),
        _ => execute(through_backend::<B>, name, turns().mul_real(x), axis(Symmetry::None)),
    };
    let quarter = if wave == Wave::Sine { Complex64::I } else { Complex64::ONE };
    let turns =
        table(&|k| root(a * (2 * k + b), 8 * half) * quarter * weight(2 * k + b, of_output));
    let result =
        map::<B, 2>("dct", [spectrum, turns].map(stored), Format::Real, |[bin, turn]| bin * turn);
    loaded_real::<B, D>(result).cast(dtype)
}

/// The discrete cosine transform along one axis, with the scaling of `scipy.fft.dct`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let level = Tensor::<Flex, 1>::ones([4], &Default::default());
/// let terms = dct(level, DctType::II, FftOptions::dim(-1).norm(FftNorm::Ortho));
/// assert!(terms.all_close(Tensor::from([2.0, 0.0, 0.0, 0.0]), None, Some(1e-6)));
/// ```
///
/// # Panics
/// If the axis is out of range, or the length is zero or past half of [`MAX_FFT_LEN`](crate::MAX_FFT_LEN).
pub fn dct<B: FftBackend, const D: usize>(
    x: Tensor<B, D>,
    kind: DctType,
    options: impl Into<FftOptions>,
) -> Tensor<B, D> {
    transform("dct", (Wave::Cosine, Direction::Forward), x, kind, options.into())
}

/// The inverse of [`dct`] of the same type and norm.
pub fn idct<B: FftBackend, const D: usize>(
    x: Tensor<B, D>,
    kind: DctType,
    options: impl Into<FftOptions>,
) -> Tensor<B, D> {
    transform("idct", (Wave::Cosine, Direction::Inverse), x, kind, options.into())
}

/// The discrete sine transform along one axis, with the scaling of `scipy.fft.dst`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let x = Tensor::<Flex, 1>::from([1.0, 2.0, 4.0]);
/// assert!(idst(dst(x.clone(), DctType::I, 0), DctType::I, 0).all_close(x, None, None));
/// ```
pub fn dst<B: FftBackend, const D: usize>(
    x: Tensor<B, D>,
    kind: DctType,
    options: impl Into<FftOptions>,
) -> Tensor<B, D> {
    transform("dst", (Wave::Sine, Direction::Forward), x, kind, options.into())
}

/// The inverse of [`dst`] of the same type and norm.
pub fn idst<B: FftBackend, const D: usize>(
    x: Tensor<B, D>,
    kind: DctType,
    options: impl Into<FftOptions>,
) -> Tensor<B, D> {
    transform("idst", (Wave::Sine, Direction::Inverse), x, kind, options.into())
}
