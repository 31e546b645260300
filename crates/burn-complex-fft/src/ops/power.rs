//! A spectrogram of magnitudes, from the complex one.

use burn_backend::{Backend, TensorMetadata};
use burn_complex::backend::Format;
use burn_complex::contract::{Form, Values, only};
use burn_complex::ops::fused::{Arithmetic, Operand, Output, Parts, Port, Value, evaluate};

use super::Fourier;
use crate::spec::ShortTime;

/// Swaps between `[.., bins, frames]` and the memory order, `[.., frames, bins]`.
fn swapped<B: Backend>(values: Values<B>) -> Values<B> {
    let frames = values.rank() - 1;
    values.map(|part| B::float_swap_dims(part, frames - 1, frames))
}

fn spectrum<B: Backend>(inputs: [Values<B>; 2], spec: &ShortTime) -> Operand<B> {
    let analysis = Fourier::Analysis(ShortTime { format: Format::Interleaved, ..*spec });
    Operand::of(swapped::<B>(analysis.apply::<B>(inputs)))
}

fn raised(base: Value<'_>, power: f64) -> Value<'_> {
    match power {
        0.0 => base.constant(1.0),
        1.0 => base,
        _ => (base.log() * base.scalar(power)).exp(),
    }
}

pub(super) fn by_analysis<B: Backend>(
    inputs: [Values<B>; 2],
    spec: &ShortTime,
    power: f64,
) -> Values<B> {
    let spectrum = spectrum::<B>(inputs, spec);
    let port = Port::of(Form { format: Format::Real, shape: spectrum.dims.clone() });
    swapped::<B>(only(evaluate("spectrogram", vec![spectrum], None, |_, floats| {
        let z = Parts::new(floats[0][0], floats[0][1]);
        let level = match power {
            2.0 => z.dot(z),
            _ => raised(z.direction_and_magnitude().1, power).fill(&z.is_zero(), 0.0),
        };
        vec![Output { port, floats: vec![level] }]
    })))
}

/// The gradient of the complex spectrum. Recomputing the STFT costs less than storing it in the forward pass.
pub(super) fn gradient_of_spectrum<B: Backend>(
    grad: Values<B>,
    inputs: [Values<B>; 2],
    spec: &ShortTime,
    power: f64,
) -> Values<B> {
    let operands = vec![spectrum::<B>(inputs, spec), Operand::of(swapped::<B>(grad))];
    let port = operands[0].port();
    swapped::<B>(only(evaluate("spectrogram", operands, None, |tape, floats| {
        let (z, grad) = (Parts::new(floats[0][0], floats[0][1]), floats[1][0] * tape.scalar(power));
        let (direction, magnitude) = z.direction_and_magnitude();
        let Parts { re, im } = match power {
            2.0 => z.scale(grad),
            _ => direction.scale(grad * raised(magnitude, power - 1.0)),
        };
        vec![Output { port, floats: vec![re, im] }]
    })))
}
