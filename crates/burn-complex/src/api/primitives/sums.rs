//! Sums and means along one axis, or of everything.

use burn_backend::{Shape, TensorMetadata};

use super::structure::reshape;
use crate::backend::{ComplexTensorBackend, Inner, Primitive};
use crate::ops::scan;
use crate::ops::sum::Sum;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reduction {
    Sum,
    Mean,
}

impl Reduction {
    fn to<C: ComplexTensorBackend>(self, z: Primitive<C>, shape: Shape) -> Primitive<C> {
        let op = Sum { shape, is_mean: self == Self::Mean, gives_view: C::held(&z).takes_views() };
        C::from_storage(op.apply::<Inner<C>>(C::into_storage(z)))
    }

    pub fn along<C: ComplexTensorBackend>(self, z: Primitive<C>, dim: usize) -> Primitive<C> {
        let mut shape = z.shape();
        shape[dim] = 1;
        self.to::<C>(z, shape)
    }

    pub fn of_all<C: ComplexTensorBackend>(self, z: Primitive<C>) -> Primitive<C> {
        let shape = (0..z.rank()).map(|_| 1).collect();
        reshape::<C>(self.to::<C>(z, shape), [1].into())
    }
}

pub(crate) fn cumsum<C: ComplexTensorBackend>(z: Primitive<C>, dim: usize) -> Primitive<C> {
    C::from_storage(scan::cumsum::<Inner<C>>(C::into_storage(z), dim))
}
