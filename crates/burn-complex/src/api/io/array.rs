//! A file's array on the host, and how it becomes a tensor.

use std::fmt;
use std::path::Path;

use burn::tensor::{BasicOps, DType, Tensor, TensorCreationOptions, TensorData};
use burn_backend::{Backend, get_device_settings};

use super::FileError;
use crate::ComplexElem;
use crate::contract::dtype::has_dtype;

/// The kind of an array's values.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Numbers {
    Real,
    Complex,
    Int,
    Bool,
}

impl fmt::Display for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Real => "real",
            Self::Complex => "complex",
            Self::Int => "integer",
            Self::Bool => "boolean",
        })
    }
}

impl Numbers {
    /// How many scalars make one value.
    pub fn scalars(self) -> usize {
        if self == Self::Complex { 2 } else { 1 }
    }

    fn readers(self) -> &'static str {
        match self {
            Self::Real => "`load_real_npy` or `real_tensor`",
            Self::Complex => "`load_npy` or `tensor`",
            Self::Int => "`load_int_npy` or `int_tensor`",
            Self::Bool => "`load_bool_npy` or `bool_tensor`",
        }
    }
}

/// An array in row-major order.
#[derive(Clone, Debug)]
pub struct Array {
    /// The kind of its values.
    pub numbers: Numbers,
    /// Its shape, which may have no axes.
    pub shape: Vec<usize>,
    /// A flat list: two floats for each complex value, and a byte for each boolean.
    pub scalars: TensorData,
}

impl Array {
    pub(super) fn from_bytes(
        (numbers, dtype): (Numbers, DType),
        shape: &[usize],
        bytes: Vec<u8>,
    ) -> Self {
        let scalars = match bytes.len() / dtype.size() {
            // An empty `Vec<u8>` is not aligned for other types.
            0 => TensorData::full_dtype([0], 0, dtype),
            len => TensorData::from_bytes_vec(bytes, [len], dtype),
        };
        Self { numbers, shape: shape.into(), scalars }
    }

    /// `what` names the array within the file at `path`.
    pub(super) fn into_tensor<B: Backend, const D: usize, K: BasicOps<B>>(
        self,
        wanted: Numbers,
        options: TensorCreationOptions<B>,
        path: &Path,
        what: &str,
    ) -> Result<Tensor<B, D, K>, FileError> {
        let unfit = |reason: String| Err(FileError::mismatch(path, format!("{what} {reason}")));
        let Self { numbers, mut shape, mut scalars } = self;
        if numbers != wanted {
            return unfit(format!(
                "is {numbers}, not {wanted}; read it with {}",
                numbers.readers()
            ));
        }
        // Burn has no tensors of rank zero.
        if shape.is_empty() {
            shape.push(1);
        }
        if shape.len() != D {
            return unfit(format!("has shape {shape:?}, which is not of rank {D}"));
        }
        let settings = get_device_settings::<B>(&options.device);
        let dtype = match numbers {
            Numbers::Real | Numbers::Complex => {
                let dtype = options.dtype_or(scalars.dtype);
                if !has_dtype::<B>(&options.device, dtype) {
                    return unfit(format!(
                        "needs {dtype:?}, which this device lacks; pass `(&device, DType::F32)`"
                    ));
                }
                dtype
            }
            Numbers::Int => {
                let dtype = options.dtype_or(settings.int_dtype.into());
                if !(dtype.is_int() || dtype.is_uint())
                    || !B::supports_dtype(&options.device, dtype)
                {
                    return unfit(format!("cannot be read as {dtype:?} on this device"));
                }
                if let Some(value) = first_outside(&scalars, dtype) {
                    return unfit(format!(
                        "holds {value}, which does not fit {dtype:?}; pass `(&device, DType::I64)`, or \
                         save it as floats"
                    ));
                }
                scalars = scalars.convert_dtype(dtype);
                dtype
            }
            Numbers::Bool => {
                let flags: Vec<_> = scalars.as_bytes().iter().map(|&byte| byte != 0).collect();
                scalars = TensorData::new(flags, scalars.shape);
                settings.bool_dtype.into()
            }
        };
        let data = TensorData::from_bytes(scalars.bytes, shape, scalars.dtype);
        Ok(Tensor::from_data(data, options.with_dtype(dtype)))
    }
}

/// The first of `integers` that `dtype` cannot hold.
fn first_outside(integers: &TensorData, dtype: DType) -> Option<i128> {
    let count = 1i128 << (8 * dtype.size());
    let range = if dtype.is_uint() { 0..count } else { -count / 2..count / 2 };
    let is_outside = |value: &i128| !range.contains(value);
    match integers.dtype {
        DType::U64 => integers.iter::<u64>().map(i128::from).find(is_outside),
        _ => integers.iter::<i64>().map(i128::from).find(is_outside),
    }
}

/// Refuses a shape whose strides would overflow. Checking the file's size is not enough: with one axis of
/// length zero, the others can have any length.
pub(super) fn check_shape(shape: &[usize], what: &str) -> Result<(), String> {
    let widest = size_of::<ComplexElem<f64>>();
    let span = shape.iter().try_fold(widest, |span, &len| span.checked_mul(len.max(1)));
    match span.is_some_and(|span| span <= isize::MAX as usize) {
        true => Ok(()),
        false => Err(format!("{what} claims shape {shape:?}, which is too large")),
    }
}
