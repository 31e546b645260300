//! Seeded inputs and assertions.

use std::panic::{AssertUnwindSafe, catch_unwind};

use burn::backend::Autodiff;
use burn::prelude::*;
use burn::tensor::DType;
use burn_complex::prelude::*;
use burn_complex_fft::FftBackend;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// A layout that `B` supports with and without autodiff.
pub trait TestLayout<B: FftBackend>: Layout<B> + Layout<Autodiff<B>> {}
impl<B: FftBackend> TestLayout<B> for Split {}
impl<B: FftBackend> TestLayout<B> for Interleaved {}

/// A complex tensor.
pub type Z<B, const D: usize, L> = Tensor<B, D, Complex<L>>;

/// Seeded values with parts in `[−1, 1)`, which f32 holds exactly.
pub fn random_values(len: usize, seed: u64) -> Vec<Complex64> {
    let mut rng = StdRng::seed_from_u64(seed);
    let mut part = || f64::from(rng.random_range(-1.0f32..1.0));
    (0..len).map(|_| c64(part(), part())).collect()
}

/// An f32 tensor of these values.
pub fn tensor<B: Backend, const D: usize, L: Layout<B>>(
    values: &[Complex64],
    dims: [usize; D],
) -> Z<B, D, L> {
    Tensor::from_complex(values, dims, (&Default::default(), DType::F32))
}

/// An f32 vector of these values.
pub fn vector<B: Backend, L: Layout<B>>(values: &[Complex64]) -> Z<B, 1, L> {
    tensor(values, [values.len()])
}

/// A tensor of [`random_values`].
pub fn random<B: Backend, const D: usize, L: Layout<B>>(dims: [usize; D], seed: u64) -> Z<B, D, L> {
    tensor(&random_values(dims.iter().product(), seed), dims)
}

/// The real parts of [`random`].
pub fn random_real<B: Backend, const D: usize>(dims: [usize; D], seed: u64) -> Tensor<B, D> {
    random::<B, D, Split>(dims, seed).real()
}

/// Anything whose elements can be read as complex numbers.
pub trait Values {
    /// The elements, in row-major order.
    fn values(&self) -> Vec<Complex64>;
}

impl<B: Backend, const D: usize, L: Layout<B>> Values for Z<B, D, L> {
    fn values(&self) -> Vec<Complex64> {
        self.to_complex_vec()
    }
}

impl<B: Backend, const D: usize> Values for Tensor<B, D> {
    fn values(&self) -> Vec<Complex64> {
        self.to_data().iter::<f64>().map(Complex64::from).collect()
    }
}

impl Values for Vec<Complex64> {
    fn values(&self) -> Vec<Complex64> {
        self.clone()
    }
}

impl<T: Copy + Into<Complex64>, const N: usize> Values for [T; N] {
    fn values(&self) -> Vec<Complex64> {
        self.map(Into::into).into()
    }
}

/// `‖actual − expected‖ / ‖expected‖`: zero if they are equal, and infinite if their lengths differ.
pub fn l2_error(actual: &[Complex64], expected: &[Complex64]) -> f64 {
    let norm = |values: &mut dyn Iterator<Item = Complex64>| {
        values.fold(0.0, |norm, z| z.norm().hypot(norm))
    };
    match actual.len() == expected.len() {
        false => f64::INFINITY,
        true if actual == expected => 0.0,
        true => {
            norm(&mut actual.iter().zip(expected).map(|(a, b)| a - b))
                / norm(&mut expected.iter().copied())
        }
    }
}

/// Asserts a relative L2 error over the whole tensor.
#[track_caller]
pub fn assert_l2(what: &str, actual: &impl Values, expected: &impl Values, tolerance: f64) {
    let (actual, expected) = (actual.values(), expected.values());
    let (error, shown) = (l2_error(&actual, &expected), actual.len().min(expected.len()).min(4));
    assert!(
        error <= tolerance,
        "{what}: error {error:e} > {tolerance:e}; got {} values {:?}…, expected {} values {:?}…",
        actual.len(),
        &actual[..shown],
        expected.len(),
        &expected[..shown]
    );
}

/// Asserts a relative error for each element.
#[track_caller]
pub fn assert_each(what: &str, actual: &impl Values, expected: &impl Values, tolerance: f64) {
    let (actual, expected) = (actual.values(), expected.values());
    assert_eq!(actual.len(), expected.len(), "{what}: lengths");
    for (actual, expected) in actual.into_iter().zip(expected) {
        assert_l2(what, &[actual], &[expected], tolerance);
    }
}

/// Whether a test can go on after a panic. In WebAssembly it cannot, so refusals are left untried.
pub const CATCHES_PANICS: bool = cfg!(panic = "unwind");

/// The message with which `run` panics, if it does.
pub fn panic_message<T>(run: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(run)).map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().copied().unwrap_or_default().to_owned(),
    })
}

/// Asserts that `run` panics with a message that holds each of `words`.
#[track_caller]
pub fn assert_refused<T>(words: &[&str], run: impl FnOnce() -> T) {
    if !CATCHES_PANICS {
        return;
    }
    let Err(message) = panic_message(run) else { panic!("{words:?}: the call was not refused") };
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}

/// `Re Σ conj(a)·b`.
pub fn dot(a: &impl Values, b: &impl Values) -> f64 {
    a.values().iter().zip(b.values()).map(|(a, b)| (a.conj() * b).re).sum()
}

/// The seed of the cotangent in [`probe_loss`].
pub const COTANGENT_SEED: u64 = 99;

/// `Re Σ conj(c)·output` for a seeded `c`: a loss that weighs every part of every element.
pub fn probe_loss<B: Backend, const D: usize, L: Layout<B>>(output: Z<B, D, L>) -> Tensor<B, 1> {
    let (re, im) =
        random::<B, D, Split>(output.dims(), COTANGENT_SEED).cast(output.dtype()).into_parts();
    let output = output.into_parts();
    (output.0 * re + output.1 * im).sum()
}
