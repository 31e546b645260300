//! Which specs make sense for which tensors. A spec's fields are public, and the kernels check no index.

use burn_complex::backend::Format;

use super::{AxisTransform, Convolution, PadMode, ShortTime, Symmetry, Transform};

/// The longest transform along one axis, on any backend: 2²⁶ points.
pub const MAX_FFT_LEN: usize = 1 << 26;

/// The longest hop or trim. Kernels add these to positions of 32 bits.
pub(crate) const MAX_OFFSET: usize = 1 << 30;

impl AxisTransform {
    fn suits(&self, input: Format, output: Format) -> bool {
        (1..=MAX_FFT_LEN).contains(&self.n)
            && (1..=self.full_output_len()).contains(&self.output_len)
            && (self.negative == [0; 2] || self.symmetry == Symmetry::None)
            && self.negative.iter().all(|&count| count < self.n)
            && (self.symmetry != Symmetry::RealInput || input == Format::Real)
            && (self.symmetry != Symmetry::RealOutput || output == Format::Real)
    }
}

impl Transform {
    pub(crate) fn suits(&self, mut format: Format, rank: usize) -> bool {
        let is_alone = |dim| self.axes.iter().filter(|axis| axis.dim == dim).count() == 1;
        !self.axes.is_empty()
            && self.steps(Format::Split).all(|(axis, output)| {
                let input = core::mem::replace(&mut format, output);
                axis.dim < rank && is_alone(axis.dim) && axis.suits(input, output)
            })
    }
}

impl ShortTime {
    fn has_sound_sizes(&self) -> bool {
        (1..=MAX_OFFSET).contains(&self.hop)
            && self.pad <= MAX_OFFSET
            && self.frame.negative == [0; 2]
            && self.samples > 0
            && self.frames > 0
            && self.frames.saturating_mul(self.hop) <= isize::MAX as usize
    }

    pub(crate) fn analyzes(&self, format: Format, signal: &[usize]) -> bool {
        let Self { samples, pad, .. } = *self;
        let has_margins = |most: usize| pad <= most && self.span() <= samples + 2 * pad;
        self.has_sound_sizes()
            && self.frame.suits(format, Format::Split)
            && signal.last() == Some(&samples)
            && match self.pad_mode {
                PadMode::Constant | PadMode::Replicate => true,
                PadMode::Reflect => has_margins(samples - 1),
                PadMode::Circular => has_margins(samples),
            }
    }

    /// The same synthesis with its margins kept.
    pub(crate) fn with_margins(&self) -> Self {
        Self { samples: self.samples + 2 * self.pad, pad: 0, ..*self }
    }

    pub(crate) fn synthesizes(&self, spectrum: &[usize]) -> bool {
        self.has_sound_sizes()
            && self.frame.suits(Format::Split, self.format)
            && self.frame.output_len == self.frame.n
            && matches!(spectrum, [.., _, frames] if *frames == self.frames)
    }
}

impl Convolution {
    pub(crate) fn suits(&self, signal: &[usize], filter: &[usize]) -> bool {
        let fits = |axis: usize| {
            axis == self.dim || signal[axis] == filter[axis] || signal[axis].min(filter[axis]) == 1
        };
        self.n <= MAX_FFT_LEN
            && (1..=self.n).contains(&self.output_len)
            && (self.dim < signal.len() && signal.len() == filter.len())
            && (0..signal.len()).all(fits)
    }
}

#[cfg(all(test, feature = "flex"))]
mod tests {
    use std::panic::catch_unwind;

    use burn::backend::Flex;
    use burn::tensor::Tensor;
    use burn_complex::backend::Storage;

    use super::*;
    use crate::FftBackend;
    use crate::spec::Direction;

    fn ones<const D: usize>(dims: [usize; D]) -> burn_flex::FlexTensor {
        Tensor::<Flex, D>::ones(dims, &Default::default()).into_primitive().tensor()
    }

    #[track_caller]
    fn assert_refused<T>(words: &str, call: impl FnOnce() -> T + std::panic::UnwindSafe) {
        let message = catch_unwind(call).err().and_then(|panic| panic.downcast::<String>().ok());
        assert!(message.as_ref().is_some_and(|message| message.contains(words)), "{message:?}");
    }

    #[test]
    fn a_backends_methods_refuse_tensors_that_a_spec_was_not_made_for() {
        let frame = AxisTransform::new(0, 8, Direction::Forward, Symmetry::None, 1.0);
        let transform = |axis, input| {
            Flex::fft_transform(input, &Transform { axes: vec![axis], format: Format::Split })
        };
        assert_refused("do not suit", || {
            transform(AxisTransform { output_len: 9, ..frame }, Storage::Real(ones([8])))
        });
        assert_refused("last axis of 2", || transform(frame, Storage::Interleaved(ones([8, 1]))));
        assert_refused("one shape", || {
            transform(frame, Storage::Split { re: ones([8]), im: ones([1]) })
        });

        let (pad_mode, format) = (PadMode::Reflect, Format::Split);
        let spec = ShortTime {
            frame,
            frames: 3,
            hop: 2,
            samples: 12,
            pad: 0,
            pad_mode,
            normalize: false,
            format,
        };
        let analyze = |samples, window, spec| {
            Flex::fft_analyze(Storage::Real(ones([samples])), ones([window]), &spec)
        };
        analyze(12, 8, spec);
        assert_refused("do not suit", || analyze(11, 8, spec));
        assert_refused("do not suit", || analyze(12, 7, spec));
        assert_refused("do not suit", || analyze(12, 8, ShortTime { frames: 4, ..spec }));
        assert_refused("do not suit", || {
            Flex::fft_synthesize(Storage::Real(ones([8, 2])), ones([8]), &spec)
        });
    }
}
