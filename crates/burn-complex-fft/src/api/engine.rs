//! What all transforms share between validation and the backend: limits, precision, and empties.

use burn_backend::tensor::{Device, FloatTensor};
use burn_backend::{Backend, DType, Shape, TensorMetadata};
use burn_complex::__private::{cast, has_dtype, zero_storage};
use burn_complex::backend::Format;

use crate::backend::{Demand, FftBackend, ShortTime, Transform};
use crate::spec::Values;

/// The longest transform along one axis, on any backend: 2²⁶ points.
pub const MAX_FFT_LEN: usize = 1 << 26;

type ShortTimeFn<B> = fn(Values<B>, FloatTensor<B>, &ShortTime) -> Values<B>;
type CheckFn<B> = fn(&Device<B>, DType, &Demand) -> Result<(), String>;

/// The methods of [`FftBackend`], so that the portable path can stand in for a backend without them.
pub(crate) struct Engine<B: Backend> {
    pub transform: fn(Values<B>, &Transform) -> Values<B>,
    pub analyze: ShortTimeFn<B>,
    pub synthesize: ShortTimeFn<B>,
    pub check: CheckFn<B>,
}

pub(crate) fn native<B: FftBackend>() -> Engine<B> {
    Engine {
        transform: B::fft_transform,
        analyze: B::fft_analyze,
        synthesize: B::fft_synthesize,
        check: B::fft_check,
    }
}

/// The dtype in which data of `dtype` is transformed.
pub(crate) fn working_dtype(dtype: DType) -> DType {
    if dtype == DType::F64 { dtype } else { DType::F32 }
}

pub(crate) fn check_len(op: &str, name: &str, n: usize) {
    assert!(n >= 1, "{op}: {name} must be at least 1, got 0");
    assert!(
        n <= MAX_FFT_LEN,
        "{op}: {name} = {n} is past the limit of {MAX_FFT_LEN} points; transform shorter pieces"
    );
}

impl<B: Backend> Engine<B> {
    /// Panics if the device cannot meet `demand`.
    pub fn expect_fits(&self, op: &str, input: &Values<B>, demand: &Demand) {
        let (device, dtype) = (B::float_device(input.first()), working_dtype(input.dtype()));
        assert!(
            has_dtype::<B>(&device, dtype),
            "{op}: {} on {device:?} has no {dtype:?}; cast the input to f32",
            B::name(&device)
        );
        if let Err(reason) = (self.check)(&device, dtype, demand) {
            panic!("{op}: {reason}");
        }
    }
}

/// Runs `transform` in the working dtype, unless there is nothing to transform.
pub(crate) fn in_working_dtype<B: Backend>(
    input: Values<B>,
    format: Format,
    shape: Shape,
    transform: impl FnOnce(Values<B>) -> Values<B>,
) -> Values<B> {
    let dtype = input.dtype();
    if input.shape().num_elements() == 0 || shape.num_elements() == 0 {
        return zero_storage::<B>(format, shape, dtype, input.first());
    }
    transform(input.map(|part| cast::<B>(part, working_dtype(dtype))))
        .map(|part| cast::<B>(part, dtype))
}
