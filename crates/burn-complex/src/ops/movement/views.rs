//! Slices of CubeCL tensors that take no copy.

use burn_backend::Shape;
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::zspace::metadata::Metadata;

use super::{Span, lens};
use crate::contract::cube::{CubeValues, limits, starts_at_a_vector};
use crate::plan::axes::{has_even_gaps, run_len};
use crate::plan::storage::Storage;
use crate::plan::tile::VECTOR_BYTES;

fn sliced_shape<R: CubeRuntime>(tensor: &CubeTensor<R>, spans: &[Span]) -> Shape {
    lens(spans).iter().chain(&tensor.meta.shape()[spans.len()..]).copied().collect()
}

/// The bytes that a slice takes off each end of the buffer, if it can keep the strides.
fn trims<R: CubeRuntime>(tensor: &CubeTensor<R>, spans: &[Span]) -> Option<[u64; 2]> {
    let axes = || spans.iter().zip(tensor.meta.shape().iter().zip(tensor.meta.strides().iter()));
    let before: usize = axes().map(|(span, (_, stride))| span.start * stride).sum();
    let after: usize = axes().map(|(span, (len, stride))| (len - span.end()) * stride).sum();
    let is_plain = spans.iter().all(|span| span.step == 1 && !span.is_reversed);
    let is_even = || has_even_gaps(&sliced_shape(tensor, spans), tensor.meta.strides());
    (is_plain && starts_at_a_vector(tensor) && is_even())
        .then(|| [before, after].map(|floats| (floats * tensor.dtype.size()) as u64))
}

/// Whether Burn's own slice is a view, and one that it reads rightly.
pub(super) fn burn_views<R: CubeRuntime>(tensor: &CubeTensor<R>, spans: &[Span]) -> bool {
    let block = tensor.client.properties().memory.alignment;
    trims(tensor, spans).is_some_and(|trims| trims.iter().all(|bytes| bytes.is_multiple_of(block)))
}

/// A slice as a view, which a shader cannot bind. Its start must suit any vector that divides its runs of adjacent
/// floats, as Burn's do. A small slice is better copied, since a view would keep its source from being freed or
/// changed in place.
pub(super) fn viewed<R: CubeRuntime>(
    tensor: &CubeTensor<R>,
    spans: &[Span],
) -> Option<CubeTensor<R>> {
    const LEAST_SHARE: usize = 8;
    let ([before, after], shape) = (trims(tensor, spans)?, sliced_shape(tensor, spans));
    let run = run_len(&shape, tensor.meta.strides()) * tensor.dtype.size();
    // A replay copies whole words.
    let vector = (1 << (run | VECTOR_BYTES).trailing_zeros()).max(size_of::<u32>() as u64);
    let is_fit = before.is_multiple_of(vector)
        && LEAST_SHARE * shape.num_elements() >= tensor.meta.num_elements()
        && !limits(&tensor.client, tensor.dtype.into()).is_shader;
    is_fit.then(|| {
        let mut view = tensor.clone();
        *view.meta = Metadata::new(shape, tensor.meta.strides().clone());
        view.handle = view.handle.offset_start(before).offset_end(after);
        view
    })
}

/// The real and the imaginary parts of `pairs`, as views. Burn reshapes those wrongly if their last axis has length 1.
pub(crate) fn parts_as_views<R: CubeRuntime>(pairs: &CubeTensor<R>) -> Option<CubeValues<R>> {
    let (shape, strides) = (pairs.meta.shape(), pairs.meta.strides());
    let rank = shape.rank() - 1;
    let part = |index: usize| {
        let mut spans = Span::whole(shape);
        spans[rank] = Span::new(index, 1);
        let mut view = viewed(pairs, &spans).filter(|_| shape[rank - 1] > 1)?;
        *view.meta = Metadata::new(Shape::from(&shape[..rank]), &strides[..rank]);
        Some(view)
    };
    Some(Storage::Split { re: part(0)?, im: part(1)? })
}
