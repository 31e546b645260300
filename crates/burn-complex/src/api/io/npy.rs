use std::path::Path;

use burn::tensor::{BasicOps, Bool, DType, Element, Int, Tensor, TensorCreationOptions};
use burn_backend::Backend;
use bytemuck::NoUninit;
use ndarray::ArrayD;
use ndarray_npy::npy::header::Header;
use ndarray_npy::{ReadNpyExt, ReadableElement, WritableElement, WriteNpyExt};
use num_complex::{Complex32, Complex64};

use super::array::check_shape;
use super::{Array, FileError, Numbers};
use crate::{Complex, ComplexTensorExt, Layout};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit.
const LONGEST_HEADER: usize = 10_000;

/// Reads a `complex64` or `complex128` array, in C or Fortran order and either byte order.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{io::{load_npy, save_npy}, prelude::*};
/// # let dir = tempfile::tempdir()?;
/// # let (path, device) = (dir.path().join("field.npy"), Default::default());
/// save_npy(&path, &Tensor::<Flex, 2, Complex>::full_complex([2, 3], I, &device))?;
/// let field: Tensor<Flex, 2, Complex> = load_npy(&path, &device)?;
/// assert_eq!(field.to_complex_vec::<f32>(), [c32(0.0, 1.0); 6]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn load_npy<B: Backend, const D: usize, L: Layout<B>>(
    path: impl AsRef<Path>,
    options: impl Into<TensorCreationOptions<B>>,
) -> Result<Tensor<B, D, Complex<L>>, FileError> {
    load(path.as_ref(), options.into(), Numbers::Complex)
}

/// [`load_npy`] for a `float32` or `float64` array.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::io::{load_real_npy, save_real_npy};
/// # let dir = tempfile::tempdir()?;
/// # let (path, device) = (dir.path().join("mask.npy"), Default::default());
/// save_real_npy(&path, &Tensor::<Flex, 2>::ones([2, 3], &device))?;
/// let mask: Tensor<Flex, 2> = load_real_npy(&path, &device)?;
/// assert_eq!(mask.sum().into_scalar(), 6.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn load_real_npy<B: Backend, const D: usize>(
    path: impl AsRef<Path>,
    options: impl Into<TensorCreationOptions<B>>,
) -> Result<Tensor<B, D>, FileError> {
    load(path.as_ref(), options.into(), Numbers::Real)
}

/// [`load_npy`] for signed or unsigned integers of any width: indices, or raw samples.
///
/// They take the device's default integer dtype, unless the options name another. A value that does not fit it is
/// an error.
///
/// ```no_run
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{io::load_int_npy, prelude::*};
/// // An `int16` array of I and Q, as `[samples, 2]`.
/// let raw: Tensor<Flex, 2, Int> = load_int_npy("capture.npy", &Default::default())?;
/// let signal = Tensor::<Flex, 1, Complex>::from_pairs(raw.float() / 32768.0);
/// # Ok::<(), burn_complex::io::FileError>(())
/// ```
pub fn load_int_npy<B: Backend, const D: usize>(
    path: impl AsRef<Path>,
    options: impl Into<TensorCreationOptions<B>>,
) -> Result<Tensor<B, D, Int>, FileError> {
    load(path.as_ref(), options.into(), Numbers::Int)
}

/// [`load_npy`] for a `bool` array.
///
/// ```no_run
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::io::load_bool_npy;
/// let is_sampled: Tensor<Flex, 2, Bool> = load_bool_npy("mask.npy", &Default::default())?;
/// # Ok::<(), burn_complex::io::FileError>(())
/// ```
pub fn load_bool_npy<B: Backend, const D: usize>(
    path: impl AsRef<Path>,
    device: &B::Device,
) -> Result<Tensor<B, D, Bool>, FileError> {
    load(path.as_ref(), device.into(), Numbers::Bool)
}

fn load<B: Backend, const D: usize, K: BasicOps<B>>(
    path: &Path,
    options: TensorCreationOptions<B>,
    numbers: Numbers,
) -> Result<Tensor<B, D, K>, FileError> {
    let bytes = std::fs::read(path).map_err(|error| FileError::io(path, error))?;
    if bytes.starts_with(b"PK") {
        let reason = "it is an archive, not one array; read an .npz file with `NpzReader`";
        return Err(FileError::mismatch(path, reason.into()));
    }
    decode(&bytes, path, "the array")?.into_tensor(numbers, options, path, "the array")
}

/// `what` names the array within the file at `path`.
pub(super) fn decode(bytes: &[u8], path: &Path, what: &str) -> Result<Array, FileError> {
    let damaged = |reason: String| FileError::damaged(path, format!("{what} {reason}"));
    let unwanted = |dtype: String| {
        let remedy = "convert it with `astype` to float32, complex64, an integer type or bool";
        FileError::mismatch(path, format!("{what} has {dtype}, which is not read; {remedy}"))
    };
    let (text, payload) = split_header(bytes).map_err(|reason| damaged(reason.into()))?;
    if text.starts_with(b"{'descr': [") {
        return Err(unwanted("a structured dtype".into()));
    }
    // The parser takes exponential time in the nesting. A plain array needs only a `{` and a `(`.
    if text.iter().filter(|byte| b"{[(".contains(byte)).count() > 2 {
        return Err(damaged("has too many brackets in its header".into()));
    }
    let Header { type_descriptor, shape, .. } = Header::from_reader(&mut &*bytes)
        .map_err(|error| damaged(format!("has no .npy header: {error}")))?;
    check_shape(&shape, what).map_err(|reason| FileError::damaged(path, reason))?;
    // The first character is the byte order.
    let (numbers, dtype, read): (_, _, Reader) =
        match type_descriptor.as_string().and_then(|text| text.get(1..)) {
            Some("c8") => (Numbers::Complex, DType::F32, read_values::<Complex32>),
            Some("c16") => (Numbers::Complex, DType::F64, read_values::<Complex64>),
            Some("f4") => (Numbers::Real, DType::F32, read_values::<f32>),
            Some("f8") => (Numbers::Real, DType::F64, read_values::<f64>),
            Some("i1") => (Numbers::Int, DType::I8, read_values::<i8>),
            Some("i2") => (Numbers::Int, DType::I16, read_values::<i16>),
            Some("i4") => (Numbers::Int, DType::I32, read_values::<i32>),
            Some("i8") => (Numbers::Int, DType::I64, read_values::<i64>),
            Some("u1") => (Numbers::Int, DType::U8, read_values::<u8>),
            Some("u2") => (Numbers::Int, DType::U16, read_values::<u16>),
            Some("u4") => (Numbers::Int, DType::U32, read_values::<u32>),
            Some("u8") => (Numbers::Int, DType::U64, read_values::<u64>),
            Some("b1") => (Numbers::Bool, DType::U8, read_values::<bool>),
            _ => return Err(unwanted(format!("dtype {type_descriptor}"))),
        };
    let values = read(bytes, &shape, payload.len()).map_err(damaged)?;
    Ok(Array::from_bytes((numbers, dtype), &shape, values))
}

/// The text of the header, and the bytes after it.
fn split_header(bytes: &[u8]) -> Result<(&[u8], &[u8]), &'static str> {
    let (len, rest) = match bytes.strip_prefix(MAGIC) {
        Some(&[1, _, a, b, ref rest @ ..]) => (u32::from_le_bytes([a, b, 0, 0]), rest),
        Some(&[2 | 3, _, a, b, c, d, ref rest @ ..]) => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return Err("has no .npy header"),
    };
    let (text, payload) = rest.split_at_checked(len as usize).ok_or("ends within its header")?;
    match text.trim_ascii() {
        text if text.len() > LONGEST_HEADER => Err("has a header that is too long"),
        text => Ok((text, payload)),
    }
}

type Reader = fn(&[u8], &[usize], usize) -> Result<Vec<u8>, String>;

/// The bytes of the values, in row-major order.
fn read_values<T: ReadableElement + NoUninit>(
    file: &[u8],
    shape: &[usize],
    payload: usize,
) -> Result<Vec<u8>, String> {
    if shape.iter().product::<usize>() * size_of::<T>() != payload {
        return Err(format!("claims shape {shape:?}, but {payload} bytes follow"));
    }
    let array = ArrayD::<T>::read_npy(file).map_err(|error| format!("cannot be read: {error}"))?;
    Ok(array.iter().flat_map(bytemuck::bytes_of).copied().collect())
}

/// Writes an f64 tensor as `complex128`, and any other as `complex64`.
pub fn save_npy<B: Backend, const D: usize, L: Layout<B>>(
    path: impl AsRef<Path>,
    tensor: &Tensor<B, D, Complex<L>>,
) -> Result<(), FileError> {
    std::fs::write(&path, encode(tensor)).map_err(|error| FileError::io(path.as_ref(), error))
}

pub(super) fn encode<B: Backend, const D: usize, L: Layout<B>>(
    tensor: &Tensor<B, D, Complex<L>>,
) -> Vec<u8> {
    match tensor.dtype() {
        DType::F64 => write_values(tensor.to_complex_vec::<f64>(), &tensor.dims()),
        _ => write_values(tensor.to_complex_vec::<f32>(), &tensor.dims()),
    }
}

/// Writes an f64 tensor as `float64`, and any other as `float32`.
pub fn save_real_npy<B: Backend, const D: usize>(
    path: impl AsRef<Path>,
    tensor: &Tensor<B, D>,
) -> Result<(), FileError> {
    std::fs::write(&path, encode_real(tensor)).map_err(|error| FileError::io(path.as_ref(), error))
}

pub(super) fn encode_real<B: Backend, const D: usize>(tensor: &Tensor<B, D>) -> Vec<u8> {
    match tensor.dtype() {
        DType::F64 => write_values(reals::<f64, B, D>(tensor), &tensor.dims()),
        _ => write_values(reals::<f32, B, D>(tensor), &tensor.dims()),
    }
}

fn reals<F: Element, B: Backend, const D: usize>(tensor: &Tensor<B, D>) -> Vec<F> {
    if tensor.dims().contains(&0) { Vec::new() } else { tensor.to_data().iter().collect() }
}

fn write_values<T: WritableElement>(values: Vec<T>, shape: &[usize]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let array = ArrayD::from_shape_vec(shape, values).expect("the values fit their shape");
    array.write_npy(&mut bytes).expect("writing to memory cannot fail");
    bytes
}
