//! Changing a signal's sample rate.

use burn::tensor::Tensor;
use burn_backend::Backend;
use burn_complex::ops::banded::Banded;
use burn_complex::storage::{loaded_real, stored_real};

use crate::formula::bands::{Exact, Filters};

/// Limits on the filter taps of one output sample, and on the weights of the whole polyphase bank.
const MOST_TAPS: f64 = (1 << 14) as f64;
const MOST_WEIGHTS: f64 = (1 << 24) as f64;

/// The arguments of [`resample`], with torchaudio's defaults. A pair of rates converts into this.
///
/// ```
/// let sharp = burn_complex_fft::ResampleOptions::new(44_100, 16_000).lowpass_filter_width(64).rolloff(0.95);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ResampleOptions {
    rates: [usize; 2],
    crossings: usize,
    rolloff: f64,
}

impl ResampleOptions {
    /// From one sample rate to another.
    pub fn new(orig_freq: usize, new_freq: usize) -> Self {
        Self { rates: [orig_freq, new_freq], crossings: 6, rolloff: 0.99 }
    }

    /// How many zero crossings the filter has on each side. More are sharper, and slower. Default: 6.
    pub fn lowpass_filter_width(self, crossings: usize) -> Self {
        Self { crossings, ..self }
    }

    /// The cutoff, as a share of the lower rate's Nyquist frequency. Default: 0.99.
    pub fn rolloff(self, rolloff: f64) -> Self {
        Self { rolloff, ..self }
    }
}

impl From<[usize; 2]> for ResampleOptions {
    fn from([orig_freq, new_freq]: [usize; 2]) -> Self {
        Self::new(orig_freq, new_freq)
    }
}

fn common_factor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { common_factor(b, a % b) }
}

/// Resamples the last axis by a sinc under a Hann window, as `torchaudio.functional.resample` does. The
/// result has `⌈samples·new_freq / orig_freq⌉` values.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let second = Tensor::<Flex, 2>::zeros([2, 44_100], &Default::default());
/// assert_eq!(resample(second, [44_100, 16_000]).dims(), [2, 16_000]);
/// ```
///
/// # Panics
/// If a rate or the width is zero, the rolloff is outside `(0, 1]`, an output would depend on more than 2¹⁴
/// samples, or the filters would hold more than 2²⁴ weights in all.
pub fn resample<B: Backend, const D: usize>(
    signal: Tensor<B, D>,
    options: impl Into<ResampleOptions>,
) -> Tensor<B, D> {
    let ResampleOptions { rates, crossings, rolloff } = options.into();
    assert!(!rates.contains(&0), "resample: the rates must be at least 1, got {rates:?}");
    assert!(crossings > 0, "resample: lowpass_filter_width must be at least 1, got 0");
    assert!(
        rolloff > 0.0 && rolloff <= 1.0,
        "resample: rolloff must be above 0 and at most 1, got {rolloff}"
    );
    let [from, to] = rates.map(|rate| rate / common_factor(rates[0], rates[1]));
    if from == to {
        return signal;
    }
    // The gradient's filters count too, and are the longer ones when the rate rises.
    let (span, higher) = (2.0 * crossings as f64 / rolloff, from.max(to) as f64);
    assert!(
        span * higher / from.min(to) as f64 <= MOST_TAPS && span * higher <= MOST_WEIGHTS,
        "resample: the rates {rates:?} with a width of {crossings} need filters past the limit; go in \
         stages, or between rates with a larger common factor"
    );
    let len = (signal.dims()[D - 1] as u128 * to as u128)
        .div_ceil(from as u128)
        .try_into()
        .unwrap_or(usize::MAX);
    let filters = Filters::Sinc { rates: [from, to], crossings, rolloff: Exact::new(rolloff) };
    loaded_real(
        Banded { name: "resample", bands: filters.bands(), len, log_floor: None }
            .apply::<B>(stored_real(signal)),
    )
}
