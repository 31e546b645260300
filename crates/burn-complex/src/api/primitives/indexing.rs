//! Ops whose masks or indices have the shape of the complex tensor, and so run on the parts.

use burn_backend::ops::FloatTensorOps;
use burn_backend::tensor::{BoolTensor, IndexingUpdateOp, IntTensor};

use super::elementwise::{binary, from_parts, into_parts};
use super::structure::promote;
use crate::ComplexScalar;
use crate::backend::{ComplexTensorBackend, Floats, Inner, Primitive};
use crate::formula::{Function, Parts};

pub(crate) fn map_parts<C: ComplexTensorBackend>(
    z: Primitive<C>,
    op: impl FnMut(Floats<C>) -> Floats<C>,
) -> Primitive<C> {
    from_parts::<C>(into_parts::<C>(z).map(op))
}

pub(crate) fn zip_parts<C: ComplexTensorBackend>(
    lhs: Primitive<C>,
    rhs: Primitive<C>,
    op: impl Fn(Floats<C>, Floats<C>) -> Floats<C>,
) -> Primitive<C> {
    let (lhs, rhs) = promote::<C>(lhs, rhs);
    let (lhs, rhs) = (into_parts::<C>(lhs), into_parts::<C>(rhs));
    from_parts::<C>(Parts::new(op(lhs.re, rhs.re), op(lhs.im, rhs.im)))
}

pub(crate) fn mask_fill<C: ComplexTensorBackend>(
    z: Primitive<C>,
    mask: BoolTensor<Inner<C>>,
    value: ComplexScalar,
) -> Primitive<C> {
    let Parts { re, im } = into_parts::<C>(z);
    let re = Inner::<C>::float_mask_fill(re, mask.clone(), value.re.into());
    from_parts::<C>(Parts::new(re, Inner::<C>::float_mask_fill(im, mask, value.im.into())))
}

pub(crate) fn expect_add(op: &str, update: IndexingUpdateOp) {
    assert!(
        update == IndexingUpdateOp::Add,
        "{op}: Burn implements only `IndexingUpdateOp::Add` here, got {update:?}; \
         `scatter_nd` can also assign and multiply"
    );
}

pub(crate) fn gather_nd<C: ComplexTensorBackend>(
    z: Primitive<C>,
    indices: IntTensor<Inner<C>>,
) -> Primitive<C> {
    map_parts::<C>(z, |part| Inner::<C>::float_gather_nd(part, indices.clone()))
}

/// As for floats, only `Add` is defined when an index repeats.
pub(crate) fn scatter_nd<C: ComplexTensorBackend>(
    z: Primitive<C>,
    indices: IntTensor<Inner<C>>,
    values: Primitive<C>,
    update: IndexingUpdateOp,
) -> Primitive<C> {
    match update {
        IndexingUpdateOp::Assign | IndexingUpdateOp::Add => {
            zip_parts::<C>(z, values, |z, values| {
                Inner::<C>::float_scatter_nd(z, indices.clone(), values, update)
            })
        }
        IndexingUpdateOp::Mul => {
            let current = gather_nd::<C>(z.clone(), indices.clone());
            let products = binary::<C>(Function::Mul, current, values);
            scatter_nd::<C>(z, indices, products, IndexingUpdateOp::Assign)
        }
        IndexingUpdateOp::Min | IndexingUpdateOp::Max => panic!(
            "scatter_nd: {update:?} has no meaning for complex numbers, which have no order; \
             apply it to `magnitude()` or to a part"
        ),
    }
}
