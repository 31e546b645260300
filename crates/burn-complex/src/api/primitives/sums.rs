//! Sums and means along one axis, or of everything.

use burn_backend::{Shape, TensorMetadata};

use super::structure::reshape;
use crate::backend::{ComplexTensorBackend, Inner, Primitive};
use crate::contract::Values;
use crate::ops::scan;

/// The sum or the mean.
type Reduce<C> = fn(Values<Inner<C>>, Shape) -> Values<Inner<C>>;

pub(crate) fn along<C: ComplexTensorBackend>(
    reduce: Reduce<C>,
    z: Primitive<C>,
    dim: usize,
) -> Primitive<C> {
    let mut shape = z.shape();
    shape[dim] = 1;
    C::from_storage(reduce(C::into_storage(z), shape))
}

pub(crate) fn of_all<C: ComplexTensorBackend>(reduce: Reduce<C>, z: Primitive<C>) -> Primitive<C> {
    let shape = (0..z.rank()).map(|_| 1).collect();
    reshape::<C>(C::from_storage(reduce(C::into_storage(z), shape)), [1].into())
}

pub(crate) fn cumsum<C: ComplexTensorBackend>(z: Primitive<C>, dim: usize) -> Primitive<C> {
    C::from_storage(scan::cumsum::<Inner<C>>(C::into_storage(z), dim))
}
