//! Ops that take masks or indices.

use burn_backend::ops::{BoolTensorOps, FloatTensorOps, IntTensorOps};
use burn_backend::tensor::{BoolTensor, IndexingUpdateOp, IntTensor};
use burn_backend::{Backend, Shape, Slice, TensorMetadata};

use super::elementwise::{binary, from_parts, into_parts};
use super::structure::{self, cast, device, expand, in_working_dtype, promote, reshape};
use crate::ComplexScalar;
use crate::backend::{ComplexTensorBackend, Floats, Inner, Path, Primitive, Storage, path};
use crate::contract::{Values, expect_same_device};
use crate::formula::{Arithmetic, Function, Parts};
use crate::ops::elementwise::{checked_broadcast, outruns_burn};
use crate::ops::fused::map;
use crate::ops::indexed::at_places;
use crate::ops::windows;

type Indices<C> = IntTensor<Inner<C>>;
type Mask<C> = BoolTensor<Inner<C>>;

/// Applies `op` to each part, for masks and indices that have no trailing axis of pairs.
fn map_parts<C: ComplexTensorBackend>(
    z: Primitive<C>,
    op: impl FnMut(Floats<C>) -> Floats<C>,
) -> Primitive<C> {
    from_parts::<C>(into_parts::<C>(z).map(op))
}

/// Runs `read` in at least f32 under autodiff. It may read a value many times, and Burn's backward pass
/// accumulates that value's gradient in the tensor's own dtype.
fn read_repeatedly<C: ComplexTensorBackend>(
    z: Primitive<C>,
    read: impl FnOnce(Primitive<C>) -> Primitive<C>,
) -> Primitive<C> {
    if Inner::<C>::ad_enabled(&device::<C>(&z)) { in_working_dtype::<C>(z, read) } else { read(z) }
}

pub(crate) fn unfold<C: ComplexTensorBackend>(
    z: Primitive<C>,
    dim: usize,
    size: usize,
    step: usize,
) -> Primitive<C> {
    read_repeatedly::<C>(z, |z| {
        C::from_storage(windows::unfold::<Inner<C>>(C::into_storage(z), dim, size, step))
    })
}

/// Reads `z` at `indices`, or adds `terms` there, if our own op is worth it and takes these shapes.
fn natively<C: ComplexTensorBackend>(
    name: &'static str,
    (z, terms): (&Primitive<C>, Option<&Primitive<C>>),
    dim: usize,
    indices: &Indices<C>,
) -> Option<Primitive<C>> {
    let operands = (C::into_storage(z.clone()), terms.cloned().map(C::into_storage));
    at_places::<Inner<C>>(name, operands, dim, indices.clone()).map(C::from_storage)
}

/// `mask` as ones and zeros, if a fused op is faster than Burn's masking of `z`.
fn numeric_mask<C: ComplexTensorBackend>(
    z: &Primitive<C>,
    mask: &Mask<C>,
) -> Option<Values<Inner<C>>> {
    outruns_burn::<Inner<C>>(&C::into_storage(z.clone()))
        .then(|| Storage::Real(Inner::<C>::bool_into_float(mask.clone(), z.dtype().into())))
}

fn zip_parts<C: ComplexTensorBackend>(
    (lhs, rhs): (Primitive<C>, Primitive<C>),
    op: impl Fn(Floats<C>, Floats<C>) -> Floats<C>,
) -> Primitive<C> {
    let (lhs, rhs) = (into_parts::<C>(lhs), into_parts::<C>(rhs));
    from_parts::<C>(Parts::new(op(lhs.re, rhs.re), op(lhs.im, rhs.im)))
}

fn expect_near_mask<C: ComplexTensorBackend>(op: &str, z: &Primitive<C>, mask: &Mask<C>) {
    expect_same_device(op, [device::<C>(z), Inner::<C>::bool_device(mask)]);
}

fn expect_near_indices<C: ComplexTensorBackend>(op: &str, z: &Primitive<C>, indices: &Indices<C>) {
    expect_same_device(op, [device::<C>(z), Inner::<C>::int_device(indices)]);
}

pub(crate) fn mask_where<C: ComplexTensorBackend>(
    z: Primitive<C>,
    mask: Mask<C>,
    source: Primitive<C>,
) -> Primitive<C> {
    expect_near_mask::<C>("mask_where", &z, &mask);
    let (z, source) = promote::<C>("mask_where", z, source);
    let shape =
        checked_broadcast("mask_where", [z.shape(), source.shape(), mask.shape()].into_iter());
    let (z, source) = (expand::<C>(z, shape.clone()), expand::<C>(source, shape));
    if let Some(mask) = numeric_mask::<C>(&z, &mask) {
        let operands = [C::into_storage(z), mask, C::into_storage(source)];
        return C::from_storage(map::<Inner<C>, 3>(
            "mask_where",
            operands,
            C::FORMAT,
            |[z, mask, source]| source.replace(&mask.re.is_zero(), z),
        ));
    }
    // NdArray does not broadcast a mask.
    let mask =
        if mask.shape() == z.shape() { mask } else { Inner::<C>::bool_expand(mask, z.shape()) };
    zip_parts::<C>((z, source), |part, source| {
        Inner::<C>::float_mask_where(part, mask.clone(), source)
    })
}

pub(crate) fn mask_fill<C: ComplexTensorBackend>(
    z: Primitive<C>,
    mask: Mask<C>,
    value: ComplexScalar,
) -> Primitive<C> {
    expect_near_mask::<C>("mask_fill", &z, &mask);
    let shape = checked_broadcast("mask_fill", [z.shape(), mask.shape()].into_iter());
    let z = expand::<C>(z, shape);
    if let Some(mask) = numeric_mask::<C>(&z, &mask) {
        return C::from_storage(map::<Inner<C>, 2>(
            "mask_fill",
            [C::into_storage(z), mask],
            C::FORMAT,
            |[z, mask]| {
                Parts::new(value.re, value.im)
                    .map(|part| z.re.scalar(part))
                    .replace(&mask.re.is_zero(), z)
            },
        ));
    }
    let Parts { re, im } = into_parts::<C>(z);
    let re = Inner::<C>::float_mask_fill(re, mask.clone(), value.re.into());
    from_parts::<C>(Parts::new(re, Inner::<C>::float_mask_fill(im, mask, value.im.into())))
}

pub(crate) fn select<C: ComplexTensorBackend>(
    z: Primitive<C>,
    dim: usize,
    indices: Indices<C>,
) -> Primitive<C> {
    expect_near_indices::<C>("select", &z, &indices);
    read_repeatedly::<C>(z, |z| {
        natively::<C>("select", (&z, None), dim, &indices).unwrap_or_else(|| {
            structure::map::<C>(z, |floats| Inner::<C>::float_select(floats, dim, indices.clone()))
        })
    })
}

pub(crate) fn gather<C: ComplexTensorBackend>(
    z: Primitive<C>,
    dim: usize,
    indices: Indices<C>,
) -> Primitive<C> {
    expect_near_indices::<C>("gather", &z, &indices);
    read_repeatedly::<C>(z, |z| {
        natively::<C>("gather", (&z, None), dim, &indices).unwrap_or_else(|| {
            map_parts::<C>(z, |part| Inner::<C>::float_gather(dim, part, indices.clone()))
        })
    })
}

/// Whether Burn's `scatter_nd`, and so the gradient of its `gather_nd`, may lose terms at a repeated index.
/// On a GPU its threads race. `select` and `select_add` do not.
fn may_race<C: ComplexTensorBackend>(z: &Primitive<C>, indices: &Indices<C>) -> bool {
    path::<Inner<C>>() != Path::Cpu && !z.shape().contains(&0) && !indices.shape().contains(&0)
}

/// `z` as a matrix whose rows are its indexed axes flattened, and the row for each tuple of `indices`.
fn by_rows<C: ComplexTensorBackend>(
    z: Primitive<C>,
    indices: Indices<C>,
) -> (Primitive<C>, Indices<C>) {
    let (shape, depth) = (z.shape(), indices.shape()[indices.rank() - 1]);
    let count = indices.shape().num_elements() / depth;
    let tuples = Inner::<C>::int_reshape(indices, [count, depth].into());
    let column = |axis: usize| {
        Inner::<C>::int_slice(tuples.clone(), &[Slice::full(), (axis..axis + 1).into()])
    };
    let rows = (1..depth).fold(column(0), |rows, axis| {
        let first = Inner::<C>::int_mul_scalar(rows, (shape[axis] as i64).into());
        Inner::<C>::int_add(first, column(axis))
    });
    let table = [&shape[..depth], &shape[depth..]].map(|axes| axes.iter().product::<usize>());
    (reshape::<C>(z, table.into()), Inner::<C>::int_reshape(rows, [count].into()))
}

pub(crate) fn gather_nd<C: ComplexTensorBackend>(
    z: Primitive<C>,
    indices: Indices<C>,
) -> Primitive<C> {
    expect_near_indices::<C>("gather_nd", &z, &indices);
    if Inner::<C>::ad_enabled(&device::<C>(&z)) && may_race::<C>(&z, &indices) {
        let (of_z, of_indices) = (z.shape(), indices.shape());
        let (&depth, batch) = of_indices.split_last().expect("indices have an axis");
        let shape: Shape = batch.iter().chain(&of_z[depth..]).copied().collect();
        let (table, rows) = by_rows::<C>(z, indices);
        return reshape::<C>(select::<C>(table, 0, rows), shape);
    }
    read_repeatedly::<C>(z, |z| {
        map_parts::<C>(z, |part| Inner::<C>::float_gather_nd(part, indices.clone()))
    })
}

/// Checks the operands of an update, and runs it in at least f32, since indices may repeat.
fn update<C: ComplexTensorBackend>(
    name: &str,
    [z, values]: [Primitive<C>; 2],
    indices: &Indices<C>,
    op: impl FnOnce((Primitive<C>, Primitive<C>)) -> Primitive<C>,
) -> Primitive<C> {
    expect_near_indices::<C>(name, &z, indices);
    let (z, values) = promote::<C>(name, z, values);
    in_working_dtype::<C>(z, |z| {
        let values = cast::<C>(values, z.dtype());
        op((z, values))
    })
}

fn expect_add(op: &str, update: IndexingUpdateOp) {
    assert!(
        update == IndexingUpdateOp::Add,
        "{op}: Burn implements only `IndexingUpdateOp::Add` here, got {update:?}; \
         `scatter_nd` can also assign and multiply"
    );
}

pub(crate) fn select_assign<C: ComplexTensorBackend>(
    operands: [Primitive<C>; 2],
    dim: usize,
    indices: Indices<C>,
    kind: IndexingUpdateOp,
) -> Primitive<C> {
    expect_add("select_assign", kind);
    update::<C>("select_assign", operands, &indices, |operands| {
        natively::<C>("select_assign", (&operands.0, Some(&operands.1)), dim, &indices)
            .unwrap_or_else(|| {
                structure::zip::<C>(operands, |floats, values| {
                    Inner::<C>::float_select_add(floats, dim, indices.clone(), values)
                })
            })
    })
}

pub(crate) fn scatter<C: ComplexTensorBackend>(
    operands: [Primitive<C>; 2],
    dim: usize,
    indices: Indices<C>,
    kind: IndexingUpdateOp,
) -> Primitive<C> {
    expect_add("scatter", kind);
    update::<C>("scatter", operands, &indices, |operands| {
        natively::<C>("scatter", (&operands.0, Some(&operands.1)), dim, &indices).unwrap_or_else(
            || {
                zip_parts::<C>(operands, |part, values| {
                    Inner::<C>::float_scatter_add(dim, part, indices.clone(), values)
                })
            },
        )
    })
}

/// As for floats, only `Add` is defined when an index repeats.
pub(crate) fn scatter_nd<C: ComplexTensorBackend>(
    operands: [Primitive<C>; 2],
    indices: Indices<C>,
    kind: IndexingUpdateOp,
) -> Primitive<C> {
    update::<C>("scatter_nd", operands, &indices, |(z, values)| {
        let (values, kind) = match kind {
            IndexingUpdateOp::Add if may_race::<C>(&z, &indices) => {
                let shape = z.shape();
                let (table, rows) = by_rows::<C>(z, indices.clone());
                let values = reshape::<C>(values, [rows.shape()[0], table.shape()[1]].into());
                return reshape::<C>(select_assign::<C>([table, values], 0, rows, kind), shape);
            }
            IndexingUpdateOp::Assign | IndexingUpdateOp::Add => (values, kind),
            IndexingUpdateOp::Mul => {
                let current = gather_nd::<C>(z.clone(), indices.clone());
                (binary::<C>(Function::Mul, current, values), IndexingUpdateOp::Assign)
            }
            IndexingUpdateOp::Min | IndexingUpdateOp::Max => panic!(
                "scatter_nd: {kind:?} has no meaning for complex numbers, which have no order; \
                 apply it to `magnitude()` or to a part"
            ),
        };
        zip_parts::<C>((z, values), |part, values| {
            Inner::<C>::float_scatter_nd(part, indices.clone(), values, kind)
        })
    })
}
