//! Real, split and interleaved data behind one type.

use alloc::{vec, vec::Vec};

/// Which variant of [`Storage`] holds a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Real values.
    Real,
    /// Complex values, as two tensors.
    Split,
    /// Complex values, as pairs along a trailing axis.
    Interleaved,
}

impl Format {
    /// How many floats of each float tensor one value takes.
    pub fn floats_per_value(self) -> usize {
        if self == Self::Interleaved { 2 } else { 1 }
    }

    /// How many float tensors hold the values.
    pub(crate) fn parts(self) -> usize {
        if self == Self::Split { 2 } else { 1 }
    }
}

/// The float tensors that hold one real or complex tensor.
///
/// Backend ops take this instead of being generic over the layout, so that a backend that wraps
/// another can forward them.
#[derive(Clone, Debug)]
pub enum Storage<T> {
    /// Real values.
    Real(T),
    /// Two tensors of one shape and dtype.
    Split {
        /// The real parts.
        re: T,
        /// The imaginary parts.
        im: T,
    },
    /// One tensor whose last axis holds the real and the imaginary part.
    Interleaved(T),
}

impl<T> Storage<T> {
    /// Builds storage of the given format from one call of `next` for each float tensor.
    pub fn from_fn(format: Format, mut next: impl FnMut() -> T) -> Self {
        match format {
            Format::Real => Self::Real(next()),
            Format::Split => Self::Split { re: next(), im: next() },
            Format::Interleaved => Self::Interleaved(next()),
        }
    }

    /// The inverse of [`Self::into_vec`].
    ///
    /// # Panics
    /// If there are too few tensors for the format.
    pub fn from_tensors(format: Format, tensors: impl IntoIterator<Item = T>) -> Self {
        let mut tensors = tensors.into_iter();
        Self::from_fn(format, || tensors.next().expect("a tensor for each part of the format"))
    }

    /// The format of this storage.
    pub fn format(&self) -> Format {
        match self {
            Self::Real(_) => Format::Real,
            Self::Split { .. } => Format::Split,
            Self::Interleaved(_) => Format::Interleaved,
        }
    }

    /// The only float tensor, or the real parts.
    pub fn first(&self) -> &T {
        match self {
            Self::Real(first) | Self::Split { re: first, .. } | Self::Interleaved(first) => first,
        }
    }

    /// As [`Self::first`], by value.
    pub fn into_first(self) -> T {
        match self {
            Self::Real(first) | Self::Split { re: first, .. } | Self::Interleaved(first) => first,
        }
    }

    /// The float tensors, real parts first.
    pub fn into_vec(self) -> Vec<T> {
        match self {
            Self::Real(only) | Self::Interleaved(only) => vec![only],
            Self::Split { re, im } => vec![re, im],
        }
    }

    /// Borrows each float tensor.
    pub fn as_ref(&self) -> Storage<&T> {
        match self {
            Self::Real(values) => Storage::Real(values),
            Self::Split { re, im } => Storage::Split { re, im },
            Self::Interleaved(pairs) => Storage::Interleaved(pairs),
        }
    }

    /// Borrows each float tensor mutably.
    pub fn as_mut(&mut self) -> Storage<&mut T> {
        match self {
            Self::Real(values) => Storage::Real(values),
            Self::Split { re, im } => Storage::Split { re, im },
            Self::Interleaved(pairs) => Storage::Interleaved(pairs),
        }
    }

    /// Applies `f` to each float tensor.
    pub fn map<U>(self, mut f: impl FnMut(T) -> U) -> Storage<U> {
        match self {
            Self::Real(values) => Storage::Real(f(values)),
            Self::Split { re, im } => Storage::Split { re: f(re), im: f(im) },
            Self::Interleaved(pairs) => Storage::Interleaved(f(pairs)),
        }
    }

    /// Pairs the float tensors of two tensors.
    ///
    /// # Panics
    /// If the formats differ.
    pub fn zip<U>(self, other: Storage<U>) -> Storage<(T, U)> {
        match (self, other) {
            (Self::Real(own), Storage::Real(other)) => Storage::Real((own, other)),
            (Self::Split { re, im }, Storage::Split { re: other_re, im: other_im }) => {
                Storage::Split { re: (re, other_re), im: (im, other_im) }
            }
            (Self::Interleaved(own), Storage::Interleaved(other)) => {
                Storage::Interleaved((own, other))
            }
            (own, other) => {
                panic!("storage formats differ: {:?} and {:?}", own.format(), other.format())
            }
        }
    }
}
