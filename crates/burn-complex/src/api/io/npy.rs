use std::convert::identity;
use std::path::Path;

use burn::tensor::{BasicOps, DType, Element, Tensor, TensorCreationOptions, TensorData};
use burn_backend::Backend;
use ndarray::ArrayD;
use ndarray_npy::npy::header::Header;
use ndarray_npy::{ReadNpyExt, ReadableElement, WritableElement, WriteNpyExt};

use super::{FileError, Numbers, check_shape, into_tensor};
use crate::{Complex, ComplexElem, ComplexTensorExt, Layout};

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
    into_tensor(decode(&bytes, path, "the array", numbers)?, options, path, "the array")
}

/// `what` names the array within the file at `path`.
pub(super) fn decode(
    bytes: &[u8],
    path: &Path,
    what: &str,
    numbers: Numbers,
) -> Result<TensorData, FileError> {
    let damaged = |reason: String| FileError::damaged(path, format!("{what} {reason}"));
    let unwanted = |dtype: String| {
        let wanted = match numbers {
            Numbers::Real => {
                "float32 or float64; save it with `.astype(np.float32)`, or read complex values with `load_npy` or `tensor`"
            }
            Numbers::Complex => {
                "complex64 or complex128; save it with `.astype(np.complex64)`, or read reals with `load_real_npy` or `real_tensor`"
            }
        };
        FileError::mismatch(path, format!("{what} has {dtype}, not {wanted}"))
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
    check_shape(&shape, path, what)?;
    let len = payload.len();
    let values = match (numbers, type_descriptor.as_string().map(String::as_str)) {
        (Numbers::Complex, Some("<c8" | ">c8")) => {
            read_values(bytes, &shape, len, ComplexElem::<f32>)
        }
        (Numbers::Complex, Some("<c16" | ">c16")) => {
            read_values(bytes, &shape, len, ComplexElem::<f64>)
        }
        (Numbers::Real, Some("<f4" | ">f4")) => read_values(bytes, &shape, len, identity::<f32>),
        (Numbers::Real, Some("<f8" | ">f8")) => read_values(bytes, &shape, len, identity::<f64>),
        _ => return Err(unwanted(format!("dtype {type_descriptor}"))),
    };
    values.map_err(damaged)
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

fn read_values<T: ReadableElement + Copy, E: Element>(
    file: &[u8],
    shape: &[usize],
    payload: usize,
    element: fn(T) -> E,
) -> Result<TensorData, String> {
    if shape.iter().product::<usize>() * size_of::<T>() != payload {
        return Err(format!("claims shape {shape:?}, but {payload} bytes follow"));
    }
    let array = ArrayD::<T>::read_npy(file).map_err(|error| format!("cannot be read: {error}"))?;
    Ok(TensorData::new(array.iter().copied().map(element).collect(), shape))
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
