//! The values that may enter and leave a recorded function.

use burn::tensor::{BasicOps, Bool, Float, Int, Tensor, TensorPrimitive};
use burn_backend::Backend;

use crate::parts::{OUT_OF_ORDER, Part, Parts};

/// A tensor, or a tuple, array, `Vec` or `Option` of such values.
///
/// A value is rebuilt from its [`Parts`] alone, so nothing in it can go stale in a replay.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// use burn_replay::{Parts, Tensors};
///
/// struct Batch<B: Backend> {
///     signals: Tensor<B, 2>,
///     sample_rate: u32,
/// }
///
/// impl<B: Backend> Tensors<B> for Batch<B> {
///     fn split_into(self, parts: &mut Parts<B>) {
///         self.signals.split_into(parts);
///         parts.push_setting(self.sample_rate);
///     }
///
///     fn join(parts: &mut Parts<B>) -> Self {
///         Self { signals: Tensors::join(parts), sample_rate: parts.pop_setting() }
///     }
/// }
///
/// let batch = Batch::<Flex> { signals: Tensor::ones([2, 8], &Default::default()), sample_rate: 8000 };
/// assert_eq!(Batch::join(&mut batch.parts()).sample_rate, 8000);
/// ```
pub trait Tensors<B: Backend>: Sized {
    /// Adds all of this value to `parts`.
    fn split_into(self, parts: &mut Parts<B>);

    /// Rebuilds the value from `parts`, taking items in the order in which `split_into` added them.
    fn join(parts: &mut Parts<B>) -> Self;

    /// The parts of this value alone.
    fn parts(self) -> Parts<B> {
        let mut parts = Parts::default();
        self.split_into(&mut parts);
        parts
    }
}

/// A tensor kind whose tensors implement [`Tensors`]. A crate that adds a kind implements this.
pub trait Kind<B: Backend>: BasicOps<B> {
    /// As [`Tensors::split_into`].
    fn split_into(tensor: Self::Primitive, parts: &mut Parts<B>);

    /// As [`Tensors::join`].
    fn join(parts: &mut Parts<B>) -> Self::Primitive;
}

impl<B: Backend> Kind<B> for Float {
    fn split_into(tensor: TensorPrimitive<B>, parts: &mut Parts<B>) {
        parts.tensors.push_back(match tensor {
            TensorPrimitive::Float(tensor) => Part::Float(tensor),
            TensorPrimitive::QFloat(tensor) => Part::Quantized(tensor),
        });
    }

    fn join(parts: &mut Parts<B>) -> TensorPrimitive<B> {
        match parts.pop() {
            Part::Float(tensor) => TensorPrimitive::Float(tensor),
            Part::Quantized(tensor) => TensorPrimitive::QFloat(tensor),
            _ => panic!("{OUT_OF_ORDER}"),
        }
    }
}

macro_rules! kinds {
    ($($kind:ident),*) => {$(
        impl<B: Backend> Kind<B> for $kind {
            fn split_into(tensor: Self::Primitive, parts: &mut Parts<B>) {
                parts.tensors.push_back(Part::$kind(tensor));
            }

            fn join(parts: &mut Parts<B>) -> Self::Primitive {
                let Part::$kind(tensor) = parts.pop() else { panic!("{OUT_OF_ORDER}") };
                tensor
            }
        }
    )*};
}

kinds!(Int, Bool);

impl<B: Backend, const D: usize, K: Kind<B>> Tensors<B> for Tensor<B, D, K> {
    fn split_into(self, parts: &mut Parts<B>) {
        K::split_into(self.into_primitive(), parts);
    }

    fn join(parts: &mut Parts<B>) -> Self {
        Self::from_primitive(K::join(parts))
    }
}

impl<B: Backend, T: Tensors<B>, const N: usize> Tensors<B> for [T; N] {
    fn split_into(self, parts: &mut Parts<B>) {
        self.into_iter().for_each(|item| item.split_into(parts));
    }

    fn join(parts: &mut Parts<B>) -> Self {
        std::array::from_fn(|_| T::join(parts))
    }
}

impl<B: Backend, T: Tensors<B>> Tensors<B> for Vec<T> {
    fn split_into(self, parts: &mut Parts<B>) {
        parts.push_setting(self.len());
        self.into_iter().for_each(|item| item.split_into(parts));
    }

    fn join(parts: &mut Parts<B>) -> Self {
        (0..parts.pop_setting::<usize>()).map(|_| T::join(parts)).collect()
    }
}

impl<B: Backend, T: Tensors<B>> Tensors<B> for Option<T> {
    fn split_into(self, parts: &mut Parts<B>) {
        Vec::from_iter(self).split_into(parts);
    }

    fn join(parts: &mut Parts<B>) -> Self {
        <Vec<T> as Tensors<B>>::join(parts).pop()
    }
}

impl<B: Backend> Tensors<B> for () {
    fn split_into(self, _: &mut Parts<B>) {}

    fn join(_: &mut Parts<B>) {}
}

macro_rules! tuples {
    ($(($($item:ident $at:tt),*))*) => {$(
        impl<B: Backend, $($item: Tensors<B>),*> Tensors<B> for ($($item,)*) {
            fn split_into(self, parts: &mut Parts<B>) {
                $(self.$at.split_into(parts);)*
            }

            fn join(parts: &mut Parts<B>) -> Self {
                ($(<$item as Tensors<B>>::join(parts),)*)
            }
        }
    )*};
}

tuples! {
    (T 0, U 1)
    (T 0, U 1, V 2)
    (T 0, U 1, V 2, W 3)
    (T 0, U 1, V 2, W 3, X 4)
    (T 0, U 1, V 2, W 3, X 4, Y 5)
}
