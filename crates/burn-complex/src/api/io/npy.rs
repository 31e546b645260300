use std::path::Path;

use burn::tensor::{DType, Element, Tensor, TensorCreationOptions, TensorData};
use burn_backend::Backend;
use bytemuck::Pod;
use ndarray::ArrayD;
use ndarray_npy::npy::header::Header;
use ndarray_npy::{ReadNpyExt, ReadableElement, WritableElement, WriteNpyExt};

use super::{FileError, into_tensor};
use crate::{Complex, ComplexElem, ComplexTensorExt, Layout};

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
    let path = path.as_ref();
    let bytes = std::fs::read(path).map_err(|error| FileError::io(path, error))?;
    let (header, payload) =
        read_header(&bytes).map_err(|reason| FileError::damaged(path, reason))?;
    let data = match header.type_descriptor.as_string().map(String::as_str) {
        Some("<c8" | ">c8") => read_values::<f32>(&bytes, &header.shape, payload),
        Some("<c16" | ">c16") => read_values::<f64>(&bytes, &header.shape, payload),
        _ => {
            let reason = format!(
                "its dtype is {}, not complex; save it with `.astype(np.complex64)`",
                header.type_descriptor
            );
            return Err(FileError::mismatch(path, reason));
        }
    };
    into_tensor(
        data.map_err(|reason| FileError::damaged(path, reason))?,
        options.into(),
        path,
        "the array",
    )
}

/// The header, and the number of bytes after it.
fn read_header(mut bytes: &[u8]) -> Result<(Header, usize), String> {
    // The parser allocates as much as the header's own length claims, which from version 2 is 4 GB.
    if let [0x93, b'N', b'U', b'M', b'P', b'Y', 2..=255, _, a, b, c, d, ref rest @ ..] = *bytes
        && u32::from_le_bytes([a, b, c, d]) as usize > rest.len()
    {
        return Err("its header claims to be longer than the file".into());
    }
    let header =
        Header::from_reader(&mut bytes).map_err(|error| format!("no .npy header: {error}"))?;
    Ok((header, bytes.len()))
}

fn read_values<F: Element + Pod>(
    file: &[u8],
    shape: &[usize],
    payload: usize,
) -> Result<TensorData, String>
where
    num_complex::Complex<F>: ReadableElement,
{
    let claimed =
        shape.iter().try_fold(size_of::<ComplexElem<F>>(), |bytes, &len| bytes.checked_mul(len));
    if claimed != Some(payload) {
        return Err(format!("its header claims shape {shape:?}, but {payload} bytes follow"));
    }
    let array =
        ArrayD::<num_complex::Complex<F>>::read_npy(file).map_err(|error| error.to_string())?;
    Ok(TensorData::new(array.iter().copied().map(ComplexElem).collect(), shape))
}

/// Writes an f64 tensor as `complex128`, and any other as `complex64`.
pub fn save_npy<B: Backend, const D: usize, L: Layout<B>>(
    path: impl AsRef<Path>,
    tensor: &Tensor<B, D, Complex<L>>,
) -> Result<(), FileError> {
    let bytes = match tensor.dtype() {
        DType::F64 => encode(tensor.to_complex_vec::<f64>(), &tensor.dims()),
        _ => encode(tensor.to_complex_vec::<f32>(), &tensor.dims()),
    };
    std::fs::write(&path, bytes).map_err(|error| FileError::io(path.as_ref(), error))
}

fn encode<T: WritableElement>(values: Vec<T>, shape: &[usize]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let array = ArrayD::from_shape_vec(shape, values).expect("the values fit their shape");
    array.write_npy(&mut bytes).expect("writing to memory cannot fail");
    bytes
}
