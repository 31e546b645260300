//! The tensors of a safetensors file, as arrays of reals.

use std::path::{Path, PathBuf};

use burn::tensor::{DType, TensorData};
use burn_complex::io::FileError;
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};

pub(super) struct StateDict {
    path: PathBuf,
    bytes: Vec<u8>,
    data_start: usize,
    metadata: Metadata,
}

/// A tensor on the host. A complex one has a trailing axis of `(re, im)`.
pub(super) struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
    pub is_complex: bool,
}

impl StateDict {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let bytes =
            std::fs::read(path).map_err(|source| FileError::Io { path: path.into(), source })?;
        let (header_len, metadata) = SafeTensors::read_metadata(&bytes).map_err(|error| {
            let reason = format!(
                "{error}; it must come from `safetensors.torch.save_file`, not `torch.save`"
            );
            FileError::Damaged { path: path.into(), reason }
        })?;
        Ok(Self { path: path.into(), bytes, data_start: size_of::<u64>() + header_len, metadata })
    }

    pub fn mismatch(&self, reason: String) -> FileError {
        FileError::Mismatch { path: self.path.clone(), reason }
    }

    pub fn names(&self) -> Vec<String> {
        self.metadata.offset_keys()
    }

    /// The tensor of a name that [`Self::names`] lists, or why it cannot be read.
    pub fn array(&self, name: &str) -> Result<Array, String> {
        let info = self.metadata.info(name).ok_or_else(|| format!("{name:?} is missing"))?;
        let dtype = match info.dtype {
            Dtype::F64 => DType::F64,
            Dtype::F32 | Dtype::C64 => DType::F32,
            Dtype::F16 => DType::F16,
            Dtype::BF16 => DType::BF16,
            Dtype::I64 => DType::I64,
            Dtype::I32 => DType::I32,
            other => {
                return Err(format!(
                    "{name:?} is {other:?}, which is not supported; save it as float32"
                ));
            }
        };
        let is_complex = info.dtype == Dtype::C64;
        let shape: Vec<_> = info.shape.iter().copied().chain(is_complex.then_some(2)).collect();
        let bytes = &self.bytes[self.data_start..][info.data_offsets.0..info.data_offsets.1];
        let values = TensorData::from_bytes_vec(bytes.into(), &shape, dtype).iter().collect();
        Ok(Array { shape, values, is_complex })
    }
}
