//! Ops that treat both parts alike, and so run directly on the stored float tensors.

use alloc::vec::Vec;

use burn_backend::ops::FloatTensorOps;
use burn_backend::tensor::Device;
use burn_backend::{DType, FloatDType, Shape, Slice, TensorMetadata};

use crate::backend::{ComplexTensorBackend, Floats, Held, Inner, Primitive, path};
use crate::contract::dtype::{self, expect_dtype, wider, working_dtype};
use crate::contract::{Form, expect_room, expect_same_device};
use crate::ops::fill;
use crate::ops::movement::Span;
use crate::ops::sum::view;

/// Applies `op` to each stored tensor. It must leave a trailing axis of pairs alone.
pub(crate) fn map<C: ComplexTensorBackend>(
    z: Primitive<C>,
    op: impl FnMut(Floats<C>) -> Floats<C>,
) -> Primitive<C> {
    C::from_storage(C::into_storage(z).map(op))
}

/// As [`map`], on two tensors of one dtype.
pub(crate) fn zip<C: ComplexTensorBackend>(
    (lhs, rhs): (Primitive<C>, Primitive<C>),
    mut op: impl FnMut(Floats<C>, Floats<C>) -> Floats<C>,
) -> Primitive<C> {
    C::from_storage(C::into_storage(lhs).zip(C::into_storage(rhs)).map(|(a, b)| op(a, b)))
}

pub(crate) fn cast<C: ComplexTensorBackend>(z: Primitive<C>, dtype: DType) -> Primitive<C> {
    if z.dtype() == dtype {
        z
    } else {
        map::<C>(z, |floats| dtype::cast::<Inner<C>>(floats, dtype))
    }
}

/// Gives `op` half-precision values as f32, and rounds its result once.
pub(crate) fn in_working_dtype<C: ComplexTensorBackend>(
    z: Primitive<C>,
    op: impl FnOnce(Primitive<C>) -> Primitive<C>,
) -> Primitive<C> {
    let dtype = z.dtype();
    cast::<C>(op(cast::<C>(z, working_dtype(dtype))), dtype)
}

/// Checks that the operands of the op `name` are on one device, and casts them to the wider dtype.
pub(crate) fn promote<C: ComplexTensorBackend>(
    name: &str,
    lhs: Primitive<C>,
    rhs: Primitive<C>,
) -> (Primitive<C>, Primitive<C>) {
    expect_same_device(name, [&lhs, &rhs].map(device::<C>));
    let dtype = wider(lhs.dtype(), rhs.dtype());
    (cast::<C>(lhs, dtype), cast::<C>(rhs, dtype))
}

pub(crate) fn device<C: ComplexTensorBackend>(z: &Primitive<C>) -> Device<Inner<C>> {
    C::held(z).device()
}

/// Panics unless the device can hold a new tensor.
pub(crate) fn expect_creatable<C: ComplexTensorBackend>(
    shape: &Shape,
    device: &Device<Inner<C>>,
    dtype: DType,
) {
    expect_dtype::<Inner<C>>(device, dtype);
    expect_room(path::<Inner<C>>(), "complex tensor", shape, C::FORMAT, dtype);
}

/// Makes each stored tensor with `make`.
pub(crate) fn create<C: ComplexTensorBackend>(
    shape: Shape,
    device: &Device<Inner<C>>,
    dtype: DType,
    make: impl Fn(Shape, &Device<Inner<C>>, FloatDType) -> Floats<C>,
) -> Primitive<C> {
    expect_creatable::<C>(&shape, device, dtype);
    C::from_storage(fill::made::<Inner<C>>(Form { format: C::FORMAT, shape }, device, dtype, make))
}

pub(crate) fn reshape<C: ComplexTensorBackend>(z: Primitive<C>, shape: Shape) -> Primitive<C> {
    C::from_held(C::into_held(z).reshape(shape))
}

pub(crate) fn expand<C: ComplexTensorBackend>(z: Primitive<C>, shape: Shape) -> Primitive<C> {
    let leading = core::iter::repeat_n(1, shape.rank() - z.rank());
    let z = match leading.len() {
        0 => z,
        _ => reshape::<C>(z.clone(), leading.chain(z.shape().iter().copied()).collect()),
    };
    C::from_storage(view::<Inner<C>>(C::into_storage(z), shape))
}

pub(crate) fn permute<C: ComplexTensorBackend>(z: Primitive<C>, axes: &[usize]) -> Primitive<C> {
    map::<C>(z, |floats| {
        let axes: Vec<_> = axes.iter().copied().chain(axes.len()..floats.rank()).collect();
        Inner::<C>::float_permute(floats, &axes)
    })
}

/// One span for each axis: the positions of its slice, or the whole axis if `slices` omits it.
fn spans(slices: &[Slice], shape: &Shape) -> Vec<Span> {
    let mut spans = Span::whole(shape);
    for (span, slice) in spans.iter_mut().zip(slices) {
        let (range, len) = (slice.to_range(span.len), slice.output_size(span.len));
        let step = if len > 1 { slice.step.unsigned_abs() } else { 1 };
        let start =
            if slice.is_reversed() { range.end - 1 - (len - 1) * step } else { range.start };
        *span = Span { start, step, len, is_reversed: slice.is_reversed() && len > 1 };
    }
    spans
}

fn at_spans<C: ComplexTensorBackend>(z: Primitive<C>, spans: Vec<Span>) -> Primitive<C> {
    let shape = z.shape();
    match spans == Span::whole(&shape) || shape.contains(&0) {
        true => z,
        false => C::from_held(C::into_held(z).slice(&spans)),
    }
}

pub(crate) fn slice<C: ComplexTensorBackend>(z: Primitive<C>, slices: &[Slice]) -> Primitive<C> {
    let spans = spans(slices, &z.shape());
    at_spans::<C>(z, spans)
}

pub(crate) fn flip<C: ComplexTensorBackend>(z: Primitive<C>, axes: &[usize]) -> Primitive<C> {
    let mut spans = Span::whole(&z.shape());
    axes.iter().for_each(|&axis| spans[axis].is_reversed = spans[axis].len > 1);
    at_spans::<C>(z, spans)
}

/// Casts to the wider dtype, because Burn's `pad` makes its output in the default dtype whatever the input's.
pub(crate) fn slice_assign<C: ComplexTensorBackend>(
    z: Primitive<C>,
    slices: &[Slice],
    values: Primitive<C>,
) -> Primitive<C> {
    let spans = spans(slices, &z.shape());
    let (z, values) = promote::<C>("slice_assign", z, values);
    C::from_held(C::into_held(z).assign(spans, C::into_held(values)))
}

pub(crate) fn cat<C: ComplexTensorBackend>(tensors: Vec<Primitive<C>>, dim: usize) -> Primitive<C> {
    expect_same_device("cat", tensors.iter().map(device::<C>));
    let dtype = tensors.iter().map(|z| z.dtype()).fold(tensors[0].dtype(), wider);
    let tensors = tensors.into_iter().map(|z| C::into_held(cast::<C>(z, dtype)));
    C::from_held(Held::cat(tensors.collect(), dim))
}

/// Built on `expand`, because the gradient of Burn's own `repeat_dim` is wrong.
pub(crate) fn repeat_dim<C: ComplexTensorBackend>(
    z: Primitive<C>,
    dim: usize,
    times: usize,
) -> Primitive<C> {
    let mut shape = z.shape();
    let (outer, inner) = (shape[..dim].iter().product(), shape[dim..].iter().product());
    shape[dim] = shape[dim].saturating_mul(times);
    expect_room(path::<Inner<C>>(), "repeat_dim", &shape, C::FORMAT, z.dtype());
    let rows = reshape::<C>(z, [outer, 1, inner].into());
    reshape::<C>(expand::<C>(rows, [outer, times, inner].into()), shape)
}

pub(crate) fn flatten<C: ComplexTensorBackend>(z: Primitive<C>) -> Primitive<C> {
    let shape = z.shape().flatten();
    reshape::<C>(z, shape)
}
