//! Convolution through the Fourier transform.

use burn::tensor::{AsIndex, Tensor};
use burn_backend::Shape;
use burn_complex::contract::dtype::promote;
use burn_complex::contract::resolve_dims;

use super::Signal;
use super::runner::{check_len, through_backend};
use crate::FftBackend;
use crate::formula::smooth::next_smooth;
use crate::ops::Fourier;
use crate::spec::Convolution;

/// Which outputs of a convolution of `n` samples with `m` taps are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConvolveMode {
    /// All `n + m − 1`.
    Full,
    /// The middle `n`, as in SciPy.
    Same,
    /// The `|n − m| + 1` in which one operand lies wholly inside the other.
    Valid,
    /// The first `n`, so that no output depends on a later sample.
    Causal,
    /// `n` outputs, with the signal wrapping around. The filter must be no longer than the signal.
    Circular,
}

impl ConvolveMode {
    /// The first output kept, and how many.
    fn window(self, samples: usize, taps: usize) -> (usize, usize) {
        match self {
            Self::Full => (0, samples + taps - 1),
            Self::Same => ((taps - 1) / 2, samples),
            Self::Valid => (samples.min(taps) - 1, samples.abs_diff(taps) + 1),
            Self::Causal | Self::Circular => (0, samples),
        }
    }
}

/// The convolution `y[t] = Σ signal[t − j]·filter[j]` along `dim`, of two real or two complex
/// tensors whose other axes broadcast.
///
/// Its cost does not grow with the filter, but a NaN anywhere in a line spoils all of that line.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let (signal, filter) = (Tensor::<Flex, 1>::from([1.0, 2.0, 4.0]), Tensor::from([1.0, -1.0]));
/// let steps = fft_convolve(signal, filter, 0, ConvolveMode::Causal);
/// assert!(steps.all_close(Tensor::from([1.0, 1.0, 2.0]), None, None));
/// ```
///
/// # Panics
/// If either is empty along `dim`, or the other axes do not broadcast.
pub fn fft_convolve<B: FftBackend, const D: usize, K: Signal<B>>(
    signal: Tensor<B, D, K>,
    filter: Tensor<B, D, K>,
    dim: impl AsIndex,
    mode: ConvolveMode,
) -> Tensor<B, D, K> {
    const OP: &str = "fft_convolve";
    let dim = resolve_dims(OP, &[dim.as_index()], D)[0];
    let (samples, taps) = lengths(&signal.shape(), &filter.shape(), dim, mode);
    let (start, len) = mode.window(samples, taps);
    // The FFT convolves circularly, so pad only until the wrap-around misses every output that is kept.
    let n = match mode {
        ConvolveMode::Circular => samples,
        _ => 2 * next_smooth((samples + taps - 1 - start).max(start + len).div_ceil(2)),
    };
    check_len(OP, "the padded length", n);

    let is_circular = mode == ConvolveMode::Circular;
    let spec = Convolution { dim, n, output_len: start + len, is_circular, correlates: false };
    let operands = promote::<B>(vec![K::store(signal), K::store(filter)]);
    let output = K::load(through_backend::<B>(OP, &Fourier::Convolution(spec), operands));
    if start == 0 { output } else { output.slice_dim(dim, start..) }
}

fn lengths(signal: &Shape, filter: &Shape, dim: usize, mode: ConvolveMode) -> (usize, usize) {
    let fits = |axis: usize| {
        axis == dim || signal[axis] == filter[axis] || signal[axis] == 1 || filter[axis] == 1
    };
    assert!(
        (0..signal.rank()).all(fits),
        "fft_convolve: shapes {signal} and {filter} do not broadcast; apart from dim {dim}, sizes must be equal or 1"
    );
    let (samples, taps) = (signal[dim], filter[dim]);
    assert!(
        samples > 0 && taps > 0,
        "fft_convolve: dim {dim} must not be empty, got {signal} and {filter}"
    );
    assert!(
        mode != ConvolveMode::Circular || taps <= samples,
        "fft_convolve: a circular filter of {taps} taps is longer than the {samples} samples; swap them, or pad the signal"
    );
    (samples, taps)
}
