//! For backend authors: the few operations that every public transform reduces to.

mod doors;

use burn_backend::tensor::{Device, FloatTensor};
use burn_backend::{AutodiffBackend, DType};
use burn_complex::backend::{InterleavedOps, Storage};
use burn_complex::contract::{Op, Values, exactly, only};

pub use crate::spec::{
    AxisTransform, Convolution, Demand, Direction, ShortTime, Symmetry, Transform,
};

use crate::ops::{Fourier, convolve_by_transforms};

/// A backend that can run Fourier transforms.
///
/// Every method has a default made of ordinary tensor ops, so an empty `impl` is enough. Arguments
/// arrive validated: no tensor is empty, and all are f32 or all f64.
pub trait FftBackend: InterleavedOps {
    /// Transforms along each axis of `spec` in turn: complex to complex, real to complex, or
    /// complex to real.
    fn fft_transform(
        input: Storage<FloatTensor<Self>>,
        spec: &Transform,
    ) -> Storage<FloatTensor<Self>> {
        portable::<Self>(Fourier::Transform(spec.clone()), vec![input])
    }

    /// Frames, windows and transforms `[.., samples]` into `[.., bins, frames]`.
    fn fft_analyze(
        signal: Storage<FloatTensor<Self>>,
        window: FloatTensor<Self>,
        spec: &ShortTime,
    ) -> Storage<FloatTensor<Self>> {
        portable::<Self>(Fourier::Analysis(*spec), vec![signal, Storage::Real(window)])
    }

    /// Transforms, windows and overlap-adds `[.., bins, frames]` into `[.., samples]`.
    fn fft_synthesize(
        spectrum: Storage<FloatTensor<Self>>,
        window: FloatTensor<Self>,
        spec: &ShortTime,
    ) -> Storage<FloatTensor<Self>> {
        portable::<Self>(Fourier::Synthesis(*spec), vec![spectrum, Storage::Real(window)])
    }

    /// Convolves two real tensors, or two complex ones of one format, into that format.
    fn fft_convolve(
        signal: Storage<FloatTensor<Self>>,
        filter: Storage<FloatTensor<Self>>,
        spec: &Convolution,
    ) -> Storage<FloatTensor<Self>> {
        let (run, on_pairs) = (through_doors::<Self>, Self::interleaved_elementwise);
        convolve_by_transforms::<Self>([signal, filter], spec, run, on_pairs)
    }

    /// An op that no other method takes. By default it is made of those, so that their overrides serve it.
    #[doc(hidden)]
    fn fft_combined(op: &Fourier, inputs: Vec<Values<Self>>) -> Values<Self> {
        portable::<Self>(op.clone(), inputs)
    }

    /// Whether `device` can meet `demand`, or else why not.
    ///
    /// It is asked before any work is queued, so that a refusal reaches the caller's thread.
    #[allow(unused_variables)]
    fn fft_check(device: &Device<Self>, dtype: DType, demand: &Demand) -> Result<(), String> {
        Ok(())
    }
}

/// Runs `op` through the method for it, which a backend may have overridden.
pub(super) fn through_doors<B: FftBackend>(op: &Fourier, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
    vec![match op {
        Fourier::Transform(spec) if !spec.has_bands() => B::fft_transform(only(inputs), spec),
        Fourier::Analysis(spec) => {
            let [signal, window] = exactly(inputs);
            B::fft_analyze(signal, window.into_first(), spec)
        }
        Fourier::Synthesis(spec) => {
            let [spectrum, window] = exactly(inputs);
            B::fft_synthesize(spectrum, window.into_first(), spec)
        }
        Fourier::Convolution(spec) => {
            let [signal, filter] = exactly(inputs);
            B::fft_convolve(signal, filter, spec)
        }
        _ => B::fft_combined(op, inputs),
    }]
}

fn portable<B: FftBackend>(op: Fourier, inputs: Vec<Values<B>>) -> Values<B> {
    only(op.portable::<B>(inputs, through_doors::<B>))
}

/// The bound for training code: `valid()` and Burn's `Learner` need transforms on the inner
/// backend too.
pub trait AutodiffFftBackend: FftBackend + AutodiffBackend<InnerBackend: FftBackend> {}

impl<B: FftBackend + AutodiffBackend<InnerBackend: FftBackend>> AutodiffFftBackend for B {}
