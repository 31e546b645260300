//! Transforms as plain data. The adjoint of each is another value of the same type.

use burn_backend::Shape;
use burn_complex::backend::Format;
use num_complex::Complex64;

use crate::formula::smooth::next_smooth;

/// The longest transform along one axis, on any backend: 2²⁶ points.
pub const MAX_FFT_LEN: usize = 1 << 26;

/// The longest hop or trim. Kernels add these to 32-bit positions, which must not overflow.
pub(crate) const MAX_OFFSET: usize = 1 << 30;

/// The sign of the exponent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// `exp(−2πi·jk/n)`.
    Forward,
    /// `exp(+2πi·jk/n)`, with no scaling implied.
    Inverse,
}

/// Which side of a transform is real, so that the other holds only `n / 2 + 1` bins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symmetry {
    /// Both sides have `n` values.
    None,
    /// Real samples in, half a spectrum out.
    RealInput,
    /// Half a spectrum in, real samples out. The imaginary parts of the edge bins (zero, and
    /// `n / 2` for even `n`) are ignored.
    RealOutput,
}

/// A transform along one axis. Its input is cropped or padded with zeros to [`Self::input_len`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AxisTransform {
    pub dim: usize,
    /// The length of the transform.
    pub n: usize,
    /// How many leading outputs are kept.
    pub output_len: usize,
    /// The sign of the exponent.
    pub direction: Direction,
    /// Which side is real.
    pub symmetry: Symmetry,
    /// Multiplies every output.
    pub scale: f64,
    /// Multiplies the bins of a half spectrum, other than its edges. Adjoints and the analytic signal use it.
    pub interior_weight: f64,
    /// How many negative frequencies the input, and the output, store ahead of bin 0. This gives a band of
    /// frequencies around zero, in rising order.
    pub negative: [usize; 2],
}

impl AxisTransform {
    pub fn new(dim: usize, n: usize, direction: Direction, symmetry: Symmetry, scale: f64) -> Self {
        let (output_len, interior_weight, negative) = (n, 1.0, [0; 2]);
        let uncropped =
            Self { dim, n, output_len, direction, symmetry, scale, interior_weight, negative };
        Self { output_len: uncropped.full_output_len(), ..uncropped }
    }

    /// How many inputs the transform reads.
    pub fn input_len(&self) -> usize {
        if self.symmetry == Symmetry::RealOutput { self.n / 2 + 1 } else { self.n }
    }

    /// How many outputs the transform has, before any are cropped.
    pub fn full_output_len(&self) -> usize {
        if self.symmetry == Symmetry::RealInput { self.n / 2 + 1 } else { self.n }
    }

    /// Whether `bin` is its own mirror image, and so real.
    pub fn is_edge(&self, bin: usize) -> bool {
        bin == 0 || 2 * bin == self.n
    }

    /// The adjoint, for an input that had `len` values along the axis.
    pub fn adjoint(&self, len: usize) -> Self {
        // A real output sees each interior bin twice: as itself and as its mirror image.
        let (symmetry, weight) = match self.symmetry {
            Symmetry::None => (Symmetry::None, 1.0),
            Symmetry::RealInput => (Symmetry::RealOutput, 0.5),
            Symmetry::RealOutput => (Symmetry::RealInput, 2.0),
        };
        Self {
            output_len: len.min(self.input_len()),
            direction: match self.direction {
                Direction::Forward => Direction::Inverse,
                Direction::Inverse => Direction::Forward,
            },
            symmetry,
            interior_weight: self.interior_weight * weight,
            negative: [self.negative[1], self.negative[0]],
            ..*self
        }
    }
}

/// Transforms along one or more distinct axes.
#[derive(Clone, Debug, PartialEq)]
pub struct Transform {
    /// In the order they run. Only the first may have real input, and only the last real output.
    pub axes: Vec<AxisTransform>,
    /// The format of the result. [`Format::Real`] keeps the real part.
    pub format: Format,
}

impl Transform {
    /// The shape of the result, for an input of the given shape.
    pub fn output_shape(&self, mut shape: Shape) -> Shape {
        for axis in &self.axes {
            shape[axis.dim] = axis.output_len;
        }
        shape
    }

    pub fn has_bands(&self) -> bool {
        self.axes.iter().any(|axis| axis.negative != [0; 2])
    }

    /// Each axis with the format of its result, which is `between` for all but the last.
    pub fn steps(&self, between: Format) -> impl Iterator<Item = (&AxisTransform, Format)> {
        let formats = std::iter::repeat_n(between, self.axes.len() - 1).chain([self.format]);
        self.axes.iter().zip(formats)
    }
}

/// What a centred [`stft`](crate::stft) reads beyond the ends of the signal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum PadMode {
    /// The signal mirrored about its first and last samples.
    #[default]
    Reflect,
    /// Zeros.
    Constant,
    /// The first and last samples, repeated.
    Replicate,
    /// The other end of the signal.
    Circular,
}

/// The prelude's `PadMode` shadows Burn's, so this conversion lets `Tensor::pad` accept it too.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex_fft::prelude::*;
/// let padded = Tensor::<Flex, 1>::from([1.0, 2.0]).pad([(1, 0)], PadMode::Reflect);
/// assert_eq!(padded.into_data().to_vec::<f32>().unwrap(), [2.0, 1.0, 2.0]);
/// ```
impl From<PadMode> for burn_backend::ops::PadMode {
    fn from(mode: PadMode) -> Self {
        match mode {
            PadMode::Reflect => Self::Reflect,
            PadMode::Constant => Self::Constant(0.0),
            PadMode::Replicate => Self::Edge,
            PadMode::Circular => {
                panic!("pad: Burn has no Circular padding; `cat` the tensor's own ends to it")
            }
        }
    }
}

/// A short-time transform. Frame `f` covers the samples from `f·hop − pad`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ShortTime {
    /// The transform of each frame; its `dim` is unused. The window has `n` values.
    pub frame: AxisTransform,
    /// The number of frames.
    pub frames: usize,
    /// The distance between frames.
    pub hop: usize,
    /// The length of the signal.
    pub samples: usize,
    /// How far the first frame starts before the signal.
    pub pad: usize,
    /// What analysis reads outside the signal. Synthesis drops what falls there.
    pub pad_mode: PadMode,
    /// Whether synthesis divides by the overlap-added squared window. Where that is zero, the sample is zero.
    pub normalize: bool,
    /// The format of the result.
    pub format: Format,
}

impl ShortTime {
    /// The shape of the spectrogram of a signal of the given shape.
    pub fn spectrum_shape(&self, signal: &Shape) -> Shape {
        let leading = signal[..signal.rank() - 1].iter().copied();
        leading.chain([self.frame.output_len, self.frames]).collect()
    }

    /// The shape of the signal made from a spectrogram of the given shape.
    pub fn signal_shape(&self, spectrum: &Shape) -> Shape {
        spectrum[..spectrum.rank() - 2].iter().copied().chain([self.samples]).collect()
    }

    /// The same synthesis, keeping the `pad` samples at each end instead of dropping them.
    pub fn with_margins(&self) -> Self {
        Self { samples: self.samples + 2 * self.pad, pad: 0, ..*self }
    }

    /// How many positions the frames cover, from the start of the first.
    pub fn span(&self) -> usize {
        (self.frames - 1) * self.hop + self.frame.n
    }

    /// The sample read at `position` from the start of the first frame, or `None` for a zero.
    pub fn sample_at(&self, position: usize) -> Option<usize> {
        let last = self.samples - 1;
        match self.pad_mode {
            PadMode::Constant => position.checked_sub(self.pad).filter(|&sample| sample <= last),
            PadMode::Reflect => Some(last - last.abs_diff(position.abs_diff(self.pad))),
            PadMode::Replicate => Some(position.saturating_sub(self.pad).min(last)),
            PadMode::Circular => Some((position + self.samples - self.pad) % self.samples),
        }
    }

    /// The transform of the frames, when they lie along axis `dim`.
    pub fn transform_along(&self, dim: usize, format: Format) -> Transform {
        Transform { axes: vec![AxisTransform { dim, ..self.frame }], format }
    }
}

/// `Σ x[n]·exp(i·angle·n·k − rates[0]·n − rates[1]·k)` along the last axis, for `count` values of `k` from 0 on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chirp {
    pub count: usize,
    pub angle: f64,
    pub rates: [Complex64; 2],
    /// Of the output. A real one keeps the real parts.
    pub format: Format,
}

impl Chirp {
    /// The convolution that does the sum for `len` samples.
    pub fn convolution(&self, dim: usize, len: usize) -> Convolution {
        let n = 2 * next_smooth((len + self.count - 1).div_ceil(2));
        Convolution { dim, n, output_len: self.count, is_circular: true, correlates: false }
    }

    pub fn adjoint(&self, len: usize, format: Format) -> Self {
        let rates = [self.rates[1].conj(), self.rates[0].conj()];
        Self { count: len, angle: -self.angle, rates, format }
    }
}

/// A convolution along one axis, of two operands of one format whose other axes broadcast. Both are
/// cropped or padded with zeros to `n` values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Convolution {
    pub dim: usize,
    /// The period with which the operands wrap around.
    pub n: usize,
    /// How many leading outputs are kept.
    pub output_len: usize,
    /// If false, the caller discards every output that the wrap-around reaches, so a body may use either a
    /// cyclic or a negacyclic convolution.
    pub is_circular: bool,
    /// Whether output `t` is `Σ signal[t + j]·conj(filter[j])`, and not `Σ signal[t − j]·filter[j]`.
    /// Only adjoints need it.
    pub correlates: bool,
}

impl Convolution {
    /// The shape of the result, for operands of the given shapes.
    pub fn output_shape(&self, signal: &Shape, filter: &Shape) -> Shape {
        let lens = signal.iter().zip(filter.iter());
        let mut shape: Shape =
            lens.map(|(&own, &other)| if own == 1 { other } else { own }).collect();
        shape[self.dim] = self.output_len;
        shape
    }

    /// The transform that takes operands of `format` to their spectra.
    pub fn forward(&self, format: Format) -> AxisTransform {
        let symmetry = if format == Format::Real { Symmetry::RealInput } else { Symmetry::None };
        AxisTransform::new(self.dim, self.n, Direction::Forward, symmetry, 1.0)
    }
}

/// A batch of transforms, described for checking against a device's limits before it runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Demand {
    /// The transform of each line.
    pub axis: AxisTransform,
    /// How many lines there are.
    pub lines: usize,
    /// The format of the result.
    pub format: Format,
    /// Set if the lines are frames to be overlap-added.
    pub synthesis: Option<ShortTime>,
    /// Whether the lines are to be multiplied by a filter and transformed back.
    pub convolves: bool,
}
