//! The `Complex` tensor kind: Burn's op traits, forwarded to `ops`.

mod basic;
mod math;
mod numeric;
#[cfg(feature = "std")]
mod replay;

use core::marker::PhantomData;

use burn_backend::tensor::{BasicAutodiffOps, TensorKind};
use burn_backend::{AutodiffBackend, Backend};

use crate::backend::{ComplexTensorBackend, Primitive};
use crate::{Layout, Split};

/// The kind of a complex tensor, as in `Tensor<B, 2, Complex>` or
/// `Tensor<B, 2, Complex<Interleaved>>`.
///
/// Burn's methods for numeric tensors all apply, and [`ComplexTensorExt`](crate::ComplexTensorExt)
/// has the rest. Those of Burn's that take a scalar take a real one. `abs` keeps the kind, `sign`
/// is `z / |z|`, `powi` is the complex power, and `random` draws each part from the distribution.
/// `remainder` and `atan2` have no complex meaning, and panic.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::prelude::*;
/// let identity = Tensor::<Flex, 2, Complex>::eye(2, &Default::default());
/// let turn = identity * I;
/// let trace = turn.clone().matmul(turn).sum();
/// assert_eq!(trace.to_complex_vec::<f32>(), [c32(-2.0, 0.0)]);
/// ```
#[derive(Clone, Debug)]
pub struct Complex<L = Split>(PhantomData<L>);

impl<B: Backend, L: Layout<B>> TensorKind<B> for Complex<L> {
    type Primitive = Primitive<L::Backend>;

    /// Burn picks a new tensor's dtype by this name, and uses the bool dtype for any name but "Float" or
    /// "Int".
    fn name() -> &'static str {
        "Float"
    }
}

type Decorator<B, L> = <L as Layout<B>>::Backend;

impl<B, L> BasicAutodiffOps<B> for Complex<L>
where
    B: AutodiffBackend,
    L: Layout<B> + Layout<B::InnerBackend>,
{
    type InnerKind = Self;

    fn inner(tensor: Primitive<Decorator<B, L>>) -> Primitive<Decorator<B::InnerBackend, L>> {
        let storage = Decorator::<B, L>::into_storage(tensor).map(B::inner);
        Decorator::<B::InnerBackend, L>::from_storage(storage)
    }

    fn from_inner(inner: Primitive<Decorator<B::InnerBackend, L>>) -> Primitive<Decorator<B, L>> {
        let storage = Decorator::<B::InnerBackend, L>::into_storage(inner).map(B::from_inner);
        Decorator::<B, L>::from_storage(storage)
    }
}
