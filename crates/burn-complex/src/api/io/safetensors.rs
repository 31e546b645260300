use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use burn::tensor::{BasicOps, Bool, DType, Int, Tensor, TensorCreationOptions, TensorData};
use burn_backend::Backend;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorView};

use super::array::check_shape;
use super::{Array, FileError, Numbers};
use crate::api::primitives::data::as_floats;
use crate::{Complex, Layout};

const DTYPES: [(Dtype, (Numbers, DType)); 14] = [
    (Dtype::C64, (Numbers::Complex, DType::F32)),
    (Dtype::F16, (Numbers::Real, DType::F16)),
    (Dtype::BF16, (Numbers::Real, DType::BF16)),
    (Dtype::F32, (Numbers::Real, DType::F32)),
    (Dtype::F64, (Numbers::Real, DType::F64)),
    (Dtype::I8, (Numbers::Int, DType::I8)),
    (Dtype::I16, (Numbers::Int, DType::I16)),
    (Dtype::I32, (Numbers::Int, DType::I32)),
    (Dtype::I64, (Numbers::Int, DType::I64)),
    (Dtype::U8, (Numbers::Int, DType::U8)),
    (Dtype::U16, (Numbers::Int, DType::U16)),
    (Dtype::U32, (Numbers::Int, DType::U32)),
    (Dtype::U64, (Numbers::Int, DType::U64)),
    (Dtype::BOOL, (Numbers::Bool, DType::U8)),
];

/// The header, and the number of bytes after it. `SafeTensors::read_metadata` adds up lengths from
/// the file, which can overflow.
fn read_header(bytes: &[u8]) -> Result<(Metadata, usize), String> {
    let parts = bytes
        .split_first_chunk()
        .and_then(|(len, rest)| rest.split_at_checked(u64::from_le_bytes(*len).try_into().ok()?));
    let (header, data) = parts.ok_or("its header claims to be longer than the file")?;
    let metadata =
        serde_json::from_slice(header).map_err(|error| format!("invalid header: {error}"))?;
    Ok((metadata, data.len()))
}

/// Reads the tensors of a safetensors file: floats, integers, booleans, and `C64`, which is PyTorch's
/// `complex64`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{io::{SafetensorsReader, SafetensorsWriter}, prelude::*};
/// # let dir = tempfile::tempdir()?;
/// # let (path, device) = (dir.path().join("weights.safetensors"), Default::default());
/// let weight = Tensor::<Flex, 1, Complex>::full_complex([1], c64(1.0, 2.0), &device);
/// SafetensorsWriter::new().with("weight", &weight).save(&path)?;
///
/// let loaded: Tensor<Flex, 1, Complex> = SafetensorsReader::open(&path)?.tensor("weight", &device)?;
/// assert_eq!(loaded.into_scalar().0, c64(1.0, 2.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct SafetensorsReader {
    path: PathBuf,
    bytes: Vec<u8>,
    data_start: usize,
    metadata: Metadata,
}

impl SafetensorsReader {
    /// Reads the file, and checks its header against its size.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|error| FileError::io(path, error))?;
        let damaged = |reason| FileError::damaged(path, reason);
        let (metadata, data_len) = read_header(&bytes)
            .map_err(|error| damaged(format!("{error}; is it a safetensors file?")))?;
        let claimed = metadata.data_len();
        if claimed != data_len {
            return Err(damaged(format!(
                "its header claims {claimed} bytes, but {data_len} follow"
            )));
        }
        for (name, info) in metadata.tensors() {
            check_shape(&info.shape, &format!("{name:?}")).map_err(damaged)?;
        }
        Ok(Self { path: path.into(), data_start: bytes.len() - data_len, bytes, metadata })
    }

    /// The sorted names of all the tensors.
    pub fn names(&self) -> Vec<String> {
        let mut names = self.metadata.offset_keys();
        names.sort();
        names
    }

    /// The complex tensor of that name.
    pub fn tensor<B: Backend, const D: usize, L: Layout<B>>(
        &self,
        name: &str,
        options: impl Into<TensorCreationOptions<B>>,
    ) -> Result<Tensor<B, D, Complex<L>>, FileError> {
        self.load(name, options.into(), Numbers::Complex)
    }

    /// The tensor of real floats of that name.
    pub fn real_tensor<B: Backend, const D: usize>(
        &self,
        name: &str,
        options: impl Into<TensorCreationOptions<B>>,
    ) -> Result<Tensor<B, D>, FileError> {
        self.load(name, options.into(), Numbers::Real)
    }

    /// The integers of that name, as [`load_int_npy`](super::load_int_npy) would read them.
    pub fn int_tensor<B: Backend, const D: usize>(
        &self,
        name: &str,
        options: impl Into<TensorCreationOptions<B>>,
    ) -> Result<Tensor<B, D, Int>, FileError> {
        self.load(name, options.into(), Numbers::Int)
    }

    /// The booleans of that name.
    pub fn bool_tensor<B: Backend, const D: usize>(
        &self,
        name: &str,
        device: &B::Device,
    ) -> Result<Tensor<B, D, Bool>, FileError> {
        self.load(name, device.into(), Numbers::Bool)
    }

    fn load<B: Backend, const D: usize, K: BasicOps<B>>(
        &self,
        name: &str,
        options: TensorCreationOptions<B>,
        numbers: Numbers,
    ) -> Result<Tensor<B, D, K>, FileError> {
        let what = format!("{name:?}");
        let array = self.array(name);
        let array =
            array.map_err(|why| FileError::mismatch(&self.path, format!("{what} {why}")))?;
        array.into_tensor(numbers, options, &self.path, &what)
    }

    /// The tensor of that name, or the rest of a sentence that says why there is none.
    pub(super) fn array(&self, name: &str) -> Result<Array, String> {
        let Some(info) = self.metadata.info(name) else {
            return Err(format!("is missing; the tensors are {:?}", self.names()));
        };
        let Some(&(_, dtype)) = DTYPES.iter().find(|(stored, _)| *stored == info.dtype) else {
            return Err(format!("is {:?}, which is not read; save it as float32", info.dtype));
        };
        let bytes = &self.bytes[self.data_start..][info.data_offsets.0..info.data_offsets.1];
        Ok(Array::from_bytes(dtype, &info.shape, bytes.into()))
    }
}

/// Gathers tensors, and writes them to a safetensors file.
#[derive(Default)]
pub struct SafetensorsWriter {
    tensors: BTreeMap<String, (Dtype, Array)>,
    /// The first tensor that cannot be written, for `save` to report.
    fault: Option<String>,
}

impl SafetensorsWriter {
    /// A writer with no tensors.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a complex tensor, as `C64`.
    pub fn with<B: Backend, const D: usize, L: Layout<B>>(
        self,
        name: &str,
        tensor: &Tensor<B, D, Complex<L>>,
    ) -> Self {
        // The data of one element is always f64.
        let scalars = as_floats(tensor.to_data()).convert_dtype(tensor.dtype());
        let shape = tensor.dims().into();
        self.with_array(name, Array { numbers: Numbers::Complex, shape, scalars })
    }

    /// Adds a real tensor, in its own precision.
    pub fn with_real<B: Backend, const D: usize>(self, name: &str, tensor: &Tensor<B, D>) -> Self {
        let scalars = match tensor.dims().contains(&0) {
            true => TensorData::full_dtype([0], 0, tensor.dtype()),
            false => tensor.to_data(),
        };
        let shape = tensor.dims().into();
        self.with_array(name, Array { numbers: Numbers::Real, shape, scalars })
    }

    pub(super) fn with_array(mut self, name: &str, mut array: Array) -> Self {
        let find = |array: &Array| {
            let own = (array.numbers, array.scalars.dtype);
            DTYPES.iter().find(|(_, dtype)| *dtype == own).map(|&(stored, _)| stored)
        };
        // The format has no complex halves, and no flex32.
        if find(&array).is_none() && array.scalars.dtype != DType::F64 {
            array.scalars = array.scalars.convert::<f32>();
        }
        let fault = match find(&array) {
            Some(dtype) => {
                self.tensors.insert(name.into(), (dtype, array)).map(|_| "was added twice")
            }
            None => Some(
                "is f64, and safetensors has no complex128; cast it to F32, or use another format",
            ),
        };
        self.fault = self.fault.or(fault.map(|fault| format!("{name:?} {fault}")));
        self
    }

    /// Writes the file, unless a complex tensor is f64 or a name is used twice.
    pub fn save(self, path: impl AsRef<Path>) -> Result<(), FileError> {
        let path = path.as_ref();
        if let Some(reason) = self.fault {
            return Err(FileError::mismatch(path, reason));
        }
        let views = self.tensors.iter().map(|(name, (dtype, Array { shape, scalars, .. }))| {
            let view = TensorView::new(*dtype, shape.clone(), scalars.as_bytes());
            (name, view.expect("the bytes fit their shape"))
        });
        let bytes = safetensors::serialize(views, None)
            .map_err(|error| FileError::mismatch(path, error.to_string()))?;
        std::fs::write(path, bytes).map_err(|error| FileError::io(path, error))
    }
}
