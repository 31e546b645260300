//! The tensors of a safetensors file, as arrays of reals.

use std::fmt;

use burn::tensor::{DType, TensorData};
use burn_complex::io::SafetensorsFile;
use safetensors::Dtype;

/// A tensor on the host. A complex one has a trailing axis of `(re, im)`.
pub(super) struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
    pub is_complex: bool,
}

impl Array {
    /// The tensor of that name, or why it cannot be read.
    pub fn read(file: &SafetensorsFile, name: &str) -> Result<Self, String> {
        let (info, bytes) = file.get(name).ok_or_else(|| format!("{name:?} is missing"))?;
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
        let values = TensorData::from_bytes_vec(bytes.into(), &shape, dtype).iter().collect();
        Ok(Self { shape, values, is_complex })
    }
}

impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.is_complex {
            true => write!(f, "complex {:?}", &self.shape[..self.shape.len() - 1]),
            false => write!(f, "real {:?}", self.shape),
        }
    }
}

pub(super) fn transposed(rows: &[f64], row_len: usize) -> Vec<f64> {
    (0..row_len).flat_map(|column| rows.iter().skip(column).step_by(row_len)).copied().collect()
}
