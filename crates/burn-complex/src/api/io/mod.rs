//! Complex and real tensors in NumPy's `.npy` and `.npz` files and in safetensors files. Needs the `io`
//! feature.
//!
//! A loaded tensor keeps the file's precision, bit for bit, unless its options name another dtype.

mod npy;
mod npz;
mod safetensors;

use std::path::{Path, PathBuf};

use burn::tensor::{BasicOps, Tensor, TensorCreationOptions, TensorData};
use burn_backend::Backend;

#[doc(hidden)]
pub use self::safetensors::SafetensorsFile;
pub use self::safetensors::{SafetensorsReader, SafetensorsWriter};
pub use npy::{load_npy, load_real_npy, save_npy, save_real_npy};
pub use npz::{NpzReader, NpzWriter};

use crate::ComplexElem;
use crate::contract::dtype::has_dtype;

/// Why a file could not be read or written. Its message names the file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The operating system reported an error.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The underlying error.
        source: std::io::Error,
    },
    /// The file is not in its format, or holds less than its header claims.
    #[error("{} is damaged: {reason}", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// The file is valid, but a tensor is missing or has the wrong rank or dtype.
    #[error("{}: {reason}", path.display())]
    Mismatch {
        /// The file.
        path: PathBuf,
        /// What does not fit.
        reason: String,
    },
}

impl FileError {
    fn io(path: &Path, source: std::io::Error) -> Self {
        Self::Io { path: path.into(), source }
    }

    fn damaged(path: &Path, reason: impl ToString) -> Self {
        Self::Damaged { path: path.into(), reason: reason.to_string() }
    }

    fn mismatch(path: &Path, reason: String) -> Self {
        Self::Mismatch { path: path.into(), reason }
    }
}

/// The kind of values that a caller asks for.
#[derive(Clone, Copy, PartialEq)]
enum Numbers {
    Real,
    Complex,
}

/// Refuses a shape whose strides would overflow. Checking the file's size is not enough: with one axis of
/// length zero, the others can have any length.
fn check_shape(shape: &[usize], path: &Path, what: &str) -> Result<(), FileError> {
    let widest = size_of::<ComplexElem<f64>>();
    let span = shape.iter().try_fold(widest, |span, &len| span.checked_mul(len.max(1)));
    if span.is_none_or(|span| span > isize::MAX as usize) {
        let reason = format!("{what} claims shape {shape:?}, which is too large");
        return Err(FileError::damaged(path, reason));
    }
    Ok(())
}

/// `what` names the data within the file.
fn into_tensor<B: Backend, const D: usize, K: BasicOps<B>>(
    mut data: TensorData,
    options: TensorCreationOptions<B>,
    path: &Path,
    what: &str,
) -> Result<Tensor<B, D, K>, FileError> {
    // Burn has no tensors of rank zero.
    if data.shape.is_empty() {
        data.shape.push(1);
    }
    if data.rank() != D {
        let reason = format!("{what} has shape {}, which is not of rank {D}", data.shape);
        return Err(FileError::mismatch(path, reason));
    }
    let dtype = options.dtype_or(data.dtype);
    if !has_dtype::<B>(&options.device, dtype) {
        let reason = format!(
            "{what} needs {dtype:?}, which this device lacks; pass `(&device, DType::F32)`"
        );
        return Err(FileError::mismatch(path, reason));
    }
    Ok(Tensor::from_data(data, options.with_dtype(dtype)))
}
