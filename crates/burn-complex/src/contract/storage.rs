//! [`Storage`] of a backend's float tensors.

use alloc::vec;

use burn_backend::tensor::FloatTensor;
use burn_backend::{Backend, DType, Shape, Slice, TensorMetadata};

use super::floats::{cat, reshape, zeros};
use crate::plan::storage::{Format, Storage};

impl Format {
    /// The shape of each float tensor that holds values of the given shape.
    pub fn storage_shape(self, mut shape: Shape) -> Shape {
        if self == Self::Interleaved {
            shape.push(2);
        }
        shape
    }
}

/// Zeros on the device of `like`. Backends disagree on empty tensors, so ops also use this for any empty
/// result.
pub fn zero_storage<B: Backend>(
    format: Format,
    shape: Shape,
    dtype: DType,
    like: &FloatTensor<B>,
) -> Storage<FloatTensor<B>> {
    let (shape, device) = (format.storage_shape(shape), B::float_device(like));
    Storage::from_fn(format, || zeros::<B>(shape.clone(), &device, dtype))
}

impl<T: TensorMetadata> TensorMetadata for Storage<T> {
    fn dtype(&self) -> DType {
        self.first().dtype()
    }

    fn shape(&self) -> Shape {
        let mut shape = self.first().shape();
        if let Self::Interleaved(_) = self {
            shape.remove(shape.rank() - 1);
        }
        shape
    }
}

impl<T: TensorMetadata> Storage<T> {
    /// Converts interleaved values to split, leaving other formats alone, and conjugates if `conjugate`.
    pub(crate) fn into_unpaired<B: Backend<FloatTensorPrimitive = T>>(
        self,
        conjugate: bool,
    ) -> Self {
        match self {
            Self::Interleaved(_) => {
                self.into_format::<B>(Format::Split).into_unpaired::<B>(conjugate)
            }
            Self::Split { re, im } if conjugate => Self::Split { re, im: B::float_neg(im) },
            unpaired => unpaired,
        }
    }

    /// Converts with ordinary tensor ops. Reals gain a zero imaginary part, and conversion to
    /// [`Format::Real`] drops it.
    pub fn into_format<B: Backend<FloatTensorPrimitive = T>>(self, format: Format) -> Self {
        if self.format() == format {
            return self;
        }
        let shape = self.shape();
        if shape.num_elements() == 0 {
            return zero_storage::<B>(format, shape, self.dtype(), self.first());
        }
        let part = |pairs: T, index: isize| {
            let mut slices = vec![Slice::full(); shape.rank()];
            slices.push(Slice::new(index, Some(index + 1), 1));
            reshape::<B>(B::float_slice(pairs, &slices), shape.clone())
        };
        let (re, im) = match (self, format) {
            (Self::Split { re, .. }, Format::Real) => return Self::Real(re),
            (Self::Interleaved(pairs), Format::Real) => return Self::Real(part(pairs, 0)),
            (Self::Interleaved(pairs), _) => (part(pairs.clone(), 0), part(pairs, 1)),
            (Self::Real(re), _) => {
                let im = zeros::<B>(shape.clone(), &B::float_device(&re), re.dtype());
                (re, im)
            }
            (Self::Split { re, im }, _) => (re, im),
        };
        if format == Format::Split {
            return Self::Split { re, im };
        }
        let columns = [re, im].map(|part| reshape::<B>(part, [shape.num_elements(), 1].into()));
        let pairs = cat::<B>(columns.into(), 1);
        Self::Interleaved(reshape::<B>(pairs, format.storage_shape(shape)))
    }
}
