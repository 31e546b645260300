//! Transforms from and to a band of frequencies around zero, built from full transforms and rolls.

use burn_backend::{Backend, TensorMetadata};
use burn_complex::backend::Format;
use burn_complex::contract::Values;
use burn_complex::contract::floats::window_of;
use burn_complex::ops::movement::{Movement, Span, cat, roll};

use crate::ops::Fourier;
use crate::spec::{AxisTransform, Transform};

/// Pads `values` with zeros to `n` along `dim`, and takes `len` of them from `start`, wrapping around.
fn around<B: Backend>(values: Values<B>, dim: usize, [n, start, len]: [usize; 3]) -> Values<B> {
    let mut shape = values.shape();
    let own = core::mem::replace(&mut shape[dim], n);
    let piece = |start: usize, len: usize| {
        let mut spans = Span::whole(&shape);
        spans[dim] = Span::new(start, len);
        spans
    };
    let values = match own < n {
        true => Movement::Embed(piece(0, own), shape.clone()).of::<B>(values),
        false => window_of::<B>(values, dim, 0..n),
    };
    if len == n {
        let firsts = (0..shape.rank()).map(|axis| if axis == dim { start % n } else { 0 });
        return roll::<B>(values, &firsts.collect::<Vec<_>>());
    }
    let pieces = [(start, len.min(n - start)), (0, (start + len).saturating_sub(n))].into_iter();
    let pieces = (pieces.filter(|(_, len)| *len > 0))
        .map(|(start, len)| Movement::Slice(piece(start, len)).of::<B>(values.clone()));
    cat::<B>(pieces.collect(), dim)
}

pub(crate) fn transform<B: Backend>(input: Values<B>, spec: &Transform) -> Values<B> {
    spec.steps(Format::Split).fold(input, |mut values, (axis, format)| {
        let AxisTransform { dim, n, output_len, negative: [inputs, outputs], .. } = *axis;
        if inputs > 0 {
            values = around::<B>(values, dim, [n, inputs, n]);
        }
        let whole_len = if outputs > 0 { n } else { output_len };
        let whole = AxisTransform { output_len: whole_len, negative: [0; 2], ..*axis };
        values = Fourier::Transform(Transform { axes: vec![whole], format }).apply::<B>([values]);
        if outputs > 0 {
            values = around::<B>(values, dim, [n, n - outputs, output_len]);
        }
        values
    })
}
