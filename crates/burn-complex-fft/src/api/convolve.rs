//! Convolution and the analytic signal, through the Fourier transform.

use burn::tensor::{AsIndex, Tensor};
use burn_backend::Shape;
use burn_complex::__private::{cast, wider};
use burn_complex::backend::Format;
use burn_complex::prelude::*;

use super::engine::{check_len, in_working_dtype, native, working_dtype};
use super::request::{execute, resolve_dims};
use super::{FftNorm, Signal};
use crate::FftBackend;
use crate::backend::{AxisTransform, Convolution, Demand, Direction, Symmetry};
use crate::roots::next_smooth;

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
    // Wrapping around is harmless as long as it reaches no output that is kept.
    let n = match mode {
        ConvolveMode::Circular => samples,
        _ => 2 * next_smooth((samples + taps - 1 - start).max(start + len).div_ceil(2)),
    };
    check_len(OP, "the padded length", n);

    let is_circular = mode == ConvolveMode::Circular;
    let spec = Convolution { dim, n, output_len: start + len, is_circular, correlates: false };
    let shape = spec.output_shape(&signal.shape(), &filter.shape());
    let dtype = wider(signal.dtype(), filter.dtype());
    let widen = |tensor, dtype| K::store::<D>(tensor).map(|part| cast::<B>(part, dtype));
    let (signal, filter) = (widen(signal, dtype), widen(filter, working_dtype(dtype)));

    let lines = shape.iter().enumerate().filter(|(axis, _)| *axis != dim);
    let lines = lines.fold(1, |lines: usize, (_, &len)| lines.saturating_mul(len));
    let axis = spec.forward(K::FORMAT);
    let demand =
        Demand { axis, lines, format: Format::Interleaved, synthesis: None, convolves: true };
    native::<B>().expect_fits(OP, &signal, &demand);
    let output = K::load(in_working_dtype::<B>(signal, K::FORMAT, shape, |signal| {
        B::fft_convolve(signal, filter, &spec)
    }));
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
    let half: Tensor<B, D, Complex<L>> = execute(&native(), OP, signal, vec![positive]);
    execute::<B, D, _, Complex<L>>(
        &native(),
        OP,
        half,
        vec![transform(Direction::Inverse, Symmetry::None)],
    )
    .cast(dtype)
}
