//! Convolution as three transforms and a product.

use burn_backend::TensorMetadata;
use burn_backend::tensor::FloatTensor;
use burn_complex::__private::multiply;
use burn_complex::backend::{Format, InterleavedBackend, SplitBackend, Storage};

use super::{AxisTransform, Convolution, Direction, FftBackend, Symmetry, Transform};

pub(super) fn by_transforms<B: FftBackend>(
    signal: Storage<FloatTensor<B>>,
    filter: Storage<FloatTensor<B>>,
    spec: &Convolution,
) -> Storage<FloatTensor<B>> {
    let format = signal.format();
    // Pairs multiply in one pass, but take an axis that NdArray lacks at rank 6.
    let between = if signal.rank() < 6 { Format::Interleaved } else { Format::Split };
    let forward = Transform { axes: vec![spec.forward(format)], format: between };
    let [signal, filter] = [signal, filter].map(|operand| B::fft_transform(operand, &forward));
    let product = match between {
        Format::Split => multiply::<SplitBackend<B>>(signal, filter, spec.correlates),
        _ => multiply::<InterleavedBackend<B>>(signal, filter, spec.correlates),
    };

    let symmetry = if format == Format::Real { Symmetry::RealOutput } else { Symmetry::None };
    let back =
        AxisTransform::new(spec.dim, spec.n, Direction::Inverse, symmetry, 1.0 / spec.n as f64);
    let axes = vec![AxisTransform { output_len: spec.output_len, ..back }];
    B::fft_transform(product, &Transform { axes, format })
}
