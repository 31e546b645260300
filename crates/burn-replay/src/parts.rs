//! A value flattened into lists of tensors and host values, with no ranks in its type.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

use burn_backend::tensor::{BoolTensor, FloatTensor, IntTensor, QuantizedTensor};
use burn_backend::{AutodiffBackend, Backend};

#[derive(Clone)]
pub(crate) enum Part<B: Backend> {
    Float(FloatTensor<B>),
    Int(IntTensor<B>),
    Bool(BoolTensor<B>),
    Quantized(QuantizedTensor<B>),
}

trait Comparable: Any + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: Any + PartialEq + Send + Sync> Comparable for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

/// A value on the host.
#[derive(Clone)]
pub(crate) struct Setting(Arc<dyn Comparable>);

impl PartialEq for Setting {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().equals(other.0.as_ref())
    }
}

/// The tensors and the host values (*settings*) of a value. [`Tensors`](crate::Tensors) has an example.
#[derive(Clone)]
pub struct Parts<B: Backend> {
    pub(crate) tensors: VecDeque<Part<B>>,
    pub(crate) settings: VecDeque<Setting>,
}

pub(crate) const OUT_OF_ORDER: &str =
    "Tensors: `join` must take what `split_into` gave, with the same types and in the same order";

impl<B: Backend> Default for Parts<B> {
    fn default() -> Self {
        Self { tensors: VecDeque::new(), settings: VecDeque::new() }
    }
}

impl<B: Backend> Parts<B> {
    /// Adds a host value. Each distinct value gets its own recording, as each distinct shape does.
    pub fn push_setting<T: Clone + PartialEq + Send + Sync + 'static>(&mut self, value: T) {
        self.settings.push_back(Setting(Arc::new(value)));
    }

    /// Removes and returns the oldest value that [`Self::push_setting`] added.
    ///
    /// # Panics
    /// If there is none, or it is not a `T`.
    pub fn pop_setting<T: Clone + 'static>(&mut self) -> T {
        let setting: Arc<dyn Any> = self.settings.pop_front().expect(OUT_OF_ORDER).0;
        setting.downcast_ref::<T>().expect(OUT_OF_ORDER).clone()
    }

    /// Adds all of `others`, to be taken after these.
    pub fn append(&mut self, mut others: Self) {
        self.tensors.append(&mut others.tensors);
        self.settings.append(&mut others.settings);
    }

    pub(crate) fn pop(&mut self) -> Part<B> {
        self.tensors.pop_front().expect(OUT_OF_ORDER)
    }
}

impl<B: AutodiffBackend> Parts<B> {
    #[doc(hidden)]
    pub fn inner(self) -> Parts<B::InnerBackend> {
        let tensors = self.tensors.into_iter().map(|part| match part {
            Part::Float(tensor) => Part::Float(B::inner(tensor)),
            Part::Int(tensor) => Part::Int(B::int_inner(tensor)),
            Part::Bool(tensor) => Part::Bool(B::bool_inner(tensor)),
            Part::Quantized(tensor) => Part::Quantized(B::q_inner(tensor)),
        });
        Parts { tensors: tensors.collect(), settings: self.settings }
    }

    #[doc(hidden)]
    pub fn from_inner(inner: Parts<B::InnerBackend>) -> Self {
        let tensors = inner.tensors.into_iter().map(|part| match part {
            Part::Float(tensor) => Part::Float(B::from_inner(tensor)),
            Part::Int(tensor) => Part::Int(B::int_from_inner(tensor)),
            Part::Bool(tensor) => Part::Bool(B::bool_from_inner(tensor)),
            Part::Quantized(tensor) => Part::Quantized(B::q_from_inner(tensor)),
        });
        Self { tensors: tensors.collect(), settings: inner.settings }
    }
}
