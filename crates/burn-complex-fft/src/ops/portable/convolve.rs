//! Convolution as three transforms and a product.

use burn_backend::{Backend, TensorMetadata};
use burn_complex::backend::Format;
use burn_complex::contract::Values;
use burn_complex::ops::elementwise::multiply;

use crate::ops::Fourier;
use crate::spec::{AxisTransform, Convolution, Direction, Symmetry, Transform};

pub(crate) fn by_transforms<B: Backend>(
    [signal, filter]: [Values<B>; 2],
    spec: &Convolution,
) -> Values<B> {
    let format = signal.format();
    // Interleaved spectra multiply in one pass, but need an extra axis, which NdArray lacks at rank 6.
    let between = if signal.rank() < 6 { Format::Interleaved } else { Format::Split };
    let forward = Transform { axes: vec![spec.forward(format)], format: between };
    let spectra =
        [signal, filter].map(|operand| Fourier::Transform(forward.clone()).apply::<B>([operand]));
    let product = multiply::<B>(spectra, spec.correlates);

    let symmetry = if format == Format::Real { Symmetry::RealOutput } else { Symmetry::None };
    let back =
        AxisTransform::new(spec.dim, spec.n, Direction::Inverse, symmetry, 1.0 / spec.n as f64);
    let axes = vec![AxisTransform { output_len: spec.output_len, ..back }];
    Fourier::Transform(Transform { axes, format }).apply::<B>([product])
}
