//! Tensors in NumPy's `.npy` and `.npz` files and in safetensors files. Needs the `io` feature.
//!
//! A tensor of floats keeps the file's precision, bit for bit, unless its options name another dtype.

mod array;
#[doc(hidden)]
pub mod checkpoint;
mod npy;
mod npz;
mod safetensors;

use std::path::{Path, PathBuf};

pub use self::safetensors::{SafetensorsReader, SafetensorsWriter};
#[doc(hidden)]
pub use array::{Array, Numbers};
pub use npy::{load_bool_npy, load_int_npy, load_npy, load_real_npy, save_npy, save_real_npy};
pub use npz::{NpzReader, NpzWriter};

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
