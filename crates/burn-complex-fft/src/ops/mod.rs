//! The op of every transform, and the glue to its native bodies.

mod adjoint;
#[cfg(any(feature = "flex", feature = "ndarray"))]
mod cpu;
#[cfg(feature = "cubecl")]
pub(crate) mod cube;
mod portable;
mod power;

use burn_backend::Backend;
use burn_complex::backend::{Format, Storage};
use burn_complex::contract::{self, prelude::*};

use crate::spec::{AxisTransform, Chirp, Convolution, Demand, ShortTime, Transform};

/// Every Fourier op. A short-time transform's second input is its window, and a convolution's is its filter.
#[derive(Clone, Debug)]
pub(crate) enum Fourier {
    Transform(Transform),
    Analysis(ShortTime),
    Synthesis(ShortTime),
    Convolution(Convolution),
    /// It has no kernel of its own, and is an op so that Fusion queues its steps as one.
    Chirp(Chirp),
    /// The magnitudes of an analysis, to a positive power. The spec's format is real.
    Power(ShortTime, f64),
    /// The adjoint of analysis: a synthesis that adds its margins to the samples that padding copies.
    StftBackward(ShortTime),
    /// The adjoint of synthesis: an analysis of the signal divided by the window envelope.
    IstftBackward(ShortTime),
}

impl Fourier {
    /// The batches of transforms that this op will run, for checking against a device's limits.
    pub(crate) fn demands(&self, inputs: &[Form]) -> Vec<Demand> {
        let demand = |axis: AxisTransform, shape: &[usize], along: usize, format| {
            let others = shape.iter().enumerate().filter(|(dim, _)| *dim != along);
            let lines = others.fold(1, |lines: usize, (_, &len)| lines.saturating_mul(len));
            Demand { axis, lines, format, synthesis: None, convolves: false }
        };
        let output = only(self.outputs(inputs)).shape;
        match *self {
            Self::Transform(ref spec) => {
                let mut shape = inputs[0].shape.clone();
                let each = spec.steps(Format::Interleaved).map(|(axis, format)| {
                    shape[axis.dim] = axis.output_len;
                    demand(*axis, &shape, axis.dim, format)
                });
                each.collect()
            }
            Self::Analysis(spec) | Self::Power(spec, _) | Self::IstftBackward(spec) => {
                vec![demand(spec.frame, &output, output.rank() - 2, spec.format)]
            }
            Self::Synthesis(spec) | Self::StftBackward(spec) => {
                let signals = demand(spec.frame, &output, output.rank() - 1, spec.format);
                let lines = signals.lines.saturating_mul(spec.frames);
                vec![Demand { lines, synthesis: Some(spec), ..signals }]
            }
            Self::Chirp(spec) => {
                let (shape, dim) = (&inputs[0].shape, output.rank() - 1);
                let turned = Form { format: Format::Split, shape: shape.clone() };
                Self::Convolution(spec.convolution(dim, shape[dim]))
                    .demands(&[turned.clone(), turned])
            }
            Self::Convolution(spec) => {
                let forward = spec.forward(inputs[0].format);
                vec![Demand {
                    convolves: true,
                    ..demand(forward, &output, spec.dim, Format::Interleaved)
                }]
            }
        }
    }

    /// Runs this op on one or two inputs.
    fn apply<B: Backend>(self, inputs: impl Into<Vec<Values<B>>>) -> Values<B> {
        only(contract::run::<B, _>(&self, inputs.into()))
    }
}

impl contract::Registered for Fourier {}

impl Op for Fourier {
    fn name(&self) -> &'static str {
        match self {
            Self::Transform(_) => "fft_transform",
            Self::Analysis(_) => "fft_analyze",
            Self::Synthesis(_) => "fft_synthesize",
            Self::Convolution(_) => "fft_convolve",
            Self::Chirp(_) => "czt",
            Self::Power(..) => "spectrogram",
            Self::StftBackward(_) => "stft_backward",
            Self::IstftBackward(_) => "istft_backward",
        }
    }

    /// Checks only the count: no other crate can name this op, and `api` builds each spec from the shapes.
    fn accepts(&self, inputs: &[Form]) -> bool {
        inputs.len() == if let Self::Transform(_) | Self::Chirp(_) = self { 1 } else { 2 }
    }

    fn outputs(&self, inputs: &[Form]) -> Vec<Form> {
        let first = &inputs[0];
        let (format, shape) = match self {
            Self::Transform(spec) => (spec.format, spec.output_shape(first.shape.clone())),
            Self::Analysis(spec) | Self::Power(spec, _) | Self::IstftBackward(spec) => {
                (spec.format, spec.spectrum_shape(&first.shape))
            }
            Self::Synthesis(spec) | Self::StftBackward(spec) => {
                (spec.format, spec.signal_shape(&first.shape))
            }
            Self::Convolution(spec) => {
                (first.format, spec.output_shape(&first.shape, &inputs[1].shape))
            }
            Self::Chirp(spec) => {
                let batch = &first.shape[..first.shape.rank() - 1];
                (spec.format, batch.iter().copied().chain([spec.count]).collect())
            }
        };
        vec![Form { format, shape }]
    }

    fn portable<B: Backend>(&self, inputs: Vec<Values<B>>) -> Vec<Values<B>> {
        vec![match self {
            Self::Transform(spec) if spec.has_bands() => {
                portable::bands::transform::<B>(only(inputs), spec)
            }
            Self::Transform(spec) => portable::transform::transform::<B>(only(inputs), spec),
            Self::Analysis(spec) => {
                let [signal, window] = exactly(inputs);
                portable::framing::analyze::<B>(signal, window.into_first(), spec)
            }
            Self::Synthesis(spec) => {
                let [spectrum, window] = exactly(inputs);
                portable::framing::synthesize::<B>(spectrum, window.into_first(), spec)
            }
            Self::Convolution(spec) => {
                portable::convolve::by_transforms::<B>(exactly(inputs), spec)
            }
            Self::Chirp(spec) => portable::chirp::transform::<B>(only(inputs), spec),
            Self::Power(spec, power) => power::by_analysis::<B>(exactly(inputs), spec, *power),
            Self::StftBackward(spec) => adjoint::fold::<B>(exactly(inputs), spec),
            Self::IstftBackward(spec) => {
                let [signal, window] = exactly(inputs);
                let divided = adjoint::of_normalization::<B>(signal, window.clone(), spec);
                Self::Analysis(ShortTime { normalize: false, ..*spec })
                    .apply::<B>([divided, window])
            }
        }]
    }

    fn has_backward(&self) -> bool {
        match self {
            Self::Convolution(spec) => !spec.correlates,
            Self::StftBackward(_) | Self::IstftBackward(_) => false,
            _ => true,
        }
    }

    fn halves(&self) -> Halves {
        if let Self::Transform(_) = self { Halves::Loaded } else { Halves::Cast }
    }

    fn keeps(&self, tensor: Kept, wanted: &[bool]) -> bool {
        match (self, tensor) {
            (Self::Transform(_) | Self::Chirp(_), _) => false,
            (Self::Synthesis(_), Kept::Input(1)) | (Self::Power(..), Kept::Input(_)) => true,
            (Self::Synthesis(_), Kept::Output(_)) => wanted[1],
            (_, Kept::Input(input)) => wanted[1 - input],
            (_, Kept::Output(_)) => false,
        }
    }

    fn backward<B: Backend>(&self, saved: &Saved<B>, grads: Vec<Values<B>>) -> Gradients<B> {
        let input = |position: usize| saved.get(Kept::Input(position));
        let grad = match self {
            Self::Power(spec, power) => {
                power::gradient_of_spectrum::<B>(only(grads), [0, 1].map(input), spec, *power)
            }
            _ => only(grads),
        };
        saved.each_wanted(|position| {
            let (grad, form) = (grad.clone(), &saved.forms[position]);
            match (self, position) {
                (Self::Transform(spec), _) => adjoint::of_transform::<B>(grad, spec, form),
                (Self::Analysis(spec) | Self::Power(spec, _), 0) => {
                    adjoint::of_analysis::<B>(grad, input(1), spec, form.format)
                }
                (Self::Analysis(spec) | Self::Power(spec, _), _) => {
                    Storage::Real(adjoint::analysis_window::<B>(grad, input(0), spec))
                }
                (Self::Synthesis(spec), 0) => {
                    adjoint::of_synthesis::<B>(grad, input(1), spec, form)
                }
                (Self::Synthesis(spec), _) => {
                    let grad = adjoint::of_normalization::<B>(grad, input(1), spec);
                    let tensors = [input(0), input(1), saved.get(Kept::Output(0))];
                    Storage::Real(adjoint::synthesis_window::<B>(grad, tensors, spec))
                }
                (Self::Convolution(spec), _) => {
                    adjoint::of_convolution::<B>(grad, input(1 - position), spec, &form.shape)
                }
                (Self::Chirp(spec), _) => {
                    let len = form.shape[form.shape.rank() - 1];
                    Self::Chirp(spec.adjoint(len, form.format)).apply::<B>([grad])
                }
                (Self::StftBackward(_) | Self::IstftBackward(_), _) => {
                    unreachable!("they have no backward pass")
                }
            }
        })
    }

    #[cfg(feature = "cubecl")]
    unsafe fn cube<R: CubeRuntime>(&self, inputs: &[CubeValues<R>]) -> Option<Vec<CubeValues<R>>> {
        cube::run(self, inputs).map(|output| vec![output])
    }

    #[cfg(any(feature = "flex", feature = "ndarray"))]
    fn cpu<B: CpuBackend, F: CpuFloat>(&self, inputs: &[Values<B>]) -> Option<Vec<Values<B>>> {
        // `rustfft` needs more traits than `CpuFloat` has, so dispatch on the concrete type.
        let output = match F::dtype() {
            burn_backend::DType::F64 => cpu::run::<B, f64>(self, inputs),
            _ => cpu::run::<B, f32>(self, inputs),
        };
        output.map(|output| vec![output])
    }
}
