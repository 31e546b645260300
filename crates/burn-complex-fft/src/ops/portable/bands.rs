//! Transforms from and to a band of frequencies around zero, built from full transforms and slices.

use burn_backend::Backend;
use burn_backend::tensor::FloatTensor;
use burn_complex::backend::Format;
use burn_complex::contract::Values;
use burn_complex::contract::floats::{cat, window};

use crate::ops::Fourier;
use crate::spec::{AxisTransform, Transform};

/// `len` values along `dim` from `start`, wrapping around at `n`. Positions past the end of the tensor read
/// as zeros.
fn around<B: Backend>(
    part: FloatTensor<B>,
    dim: usize,
    n: usize,
    start: usize,
    len: usize,
) -> FloatTensor<B> {
    let pieces = [start..n.min(start + len), 0..(start + len).saturating_sub(n)].into_iter();
    let pieces = (pieces.filter(|piece| !piece.is_empty()))
        .map(|piece| window::<B>(part.clone(), dim, piece.start as isize..piece.end as isize));
    cat::<B>(pieces.collect(), dim)
}

pub(crate) fn transform<B: Backend>(input: Values<B>, spec: &Transform) -> Values<B> {
    spec.steps(Format::Split).fold(input, |mut values, (axis, format)| {
        let AxisTransform { dim, n, output_len, negative: [inputs, outputs], .. } = *axis;
        if inputs > 0 {
            values = values.map(|part| around::<B>(part, dim, n, inputs, n));
        }
        let whole_len = if outputs > 0 { n } else { output_len };
        let whole = AxisTransform { output_len: whole_len, negative: [0; 2], ..*axis };
        values = Fourier::Transform(Transform { axes: vec![whole], format }).apply::<B>([values]);
        if outputs > 0 {
            values = values.map(|part| around::<B>(part, dim, n, n - outputs, output_len));
        }
        values
    })
}
