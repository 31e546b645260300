use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use burn::tensor::{BasicOps, DType, Tensor, TensorCreationOptions, TensorData};
use burn_backend::Backend;
use num_complex::Complex32;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo, TensorView};

use super::{FileError, Numbers, check_shape, into_tensor};
use crate::{Complex, ComplexTensorExt, Layout};

const FLOATS: [(Dtype, DType); 4] = [
    (Dtype::F16, DType::F16),
    (Dtype::BF16, DType::BF16),
    (Dtype::F32, DType::F32),
    (Dtype::F64, DType::F64),
];

/// The tensors of a safetensors file, of any dtype. The layer crate reads weights through it.
pub struct SafetensorsFile {
    path: PathBuf,
    bytes: Vec<u8>,
    data_start: usize,
    metadata: Metadata,
}

impl SafetensorsFile {
    /// Reads the file, and checks its header against its size.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let bytes = std::fs::read(path).map_err(|error| FileError::io(path, error))?;
        let (metadata, data_len) = read_header(&bytes).map_err(|error| {
            let remedy = "it must come from `safetensors.torch.save_file`, not `torch.save`";
            FileError::damaged(path, format!("{error}; {remedy}"))
        })?;
        let claimed = metadata.data_len();
        if claimed != data_len {
            let reason = format!("its header claims {claimed} bytes, but {data_len} follow");
            return Err(FileError::damaged(path, reason));
        }
        for (name, info) in metadata.tensors() {
            check_shape(&info.shape, path, &format!("{name:?}"))?;
        }
        Ok(Self { path: path.into(), data_start: bytes.len() - data_len, bytes, metadata })
    }

    /// The tensors' names, in the order of their data in the file.
    pub fn names(&self) -> Vec<String> {
        self.metadata.offset_keys()
    }

    /// A tensor's description and its bytes.
    pub fn get(&self, name: &str) -> Option<(&TensorInfo, &[u8])> {
        let info = self.metadata.info(name)?;
        Some((info, &self.bytes[self.data_start..][info.data_offsets.0..info.data_offsets.1]))
    }

    /// The error for a valid file that does not hold what was asked for.
    pub fn mismatch(&self, reason: String) -> FileError {
        FileError::mismatch(&self.path, reason)
    }
}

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

/// Reads the tensors of a safetensors file: real floats, and `C64`, which is PyTorch's `complex64`.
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
pub struct SafetensorsReader(SafetensorsFile);

impl SafetensorsReader {
    /// Reads the file, and checks its header against its size.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        SafetensorsFile::open(path.as_ref()).map(Self)
    }

    /// The sorted names of the complex tensors.
    pub fn names(&self) -> Vec<String> {
        self.names_of(Numbers::Complex)
    }

    /// The sorted names of the tensors of real floats.
    pub fn real_names(&self) -> Vec<String> {
        self.names_of(Numbers::Real)
    }

    fn names_of(&self, numbers: Numbers) -> Vec<String> {
        let mut names = self.0.names();
        names.retain(|name| {
            self.0.get(name).and_then(|(info, _)| dtype_of_floats(info.dtype, numbers)).is_some()
        });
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

    fn load<B: Backend, const D: usize, K: BasicOps<B>>(
        &self,
        name: &str,
        options: TensorCreationOptions<B>,
        numbers: Numbers,
    ) -> Result<Tensor<B, D, K>, FileError> {
        let (kind, wanted) = match numbers {
            Numbers::Complex => ("complex", "C64; `real_tensor` reads real floats"),
            Numbers::Real => ("real", "real floats; `tensor` reads C64"),
        };
        let (info, bytes) = self.0.get(name).ok_or_else(|| {
            let names = self.names_of(numbers);
            self.0.mismatch(format!("no tensor is named {name:?}; the {kind} ones are {names:?}"))
        })?;
        let dtype = dtype_of_floats(info.dtype, numbers).ok_or_else(|| {
            self.0.mismatch(format!("{name:?} is {:?}, not {wanted}", info.dtype))
        })?;
        let data = TensorData::from_bytes_vec(bytes.into(), &info.shape, dtype);
        into_tensor(data, options, &self.0.path, &format!("{name:?}"))
    }
}

/// The float dtype to read `stored` as, or `None` if it is not the kind of `numbers` asked for.
fn dtype_of_floats(stored: Dtype, numbers: Numbers) -> Option<DType> {
    match numbers {
        Numbers::Complex => (stored == Dtype::C64).then_some(DType::F32),
        Numbers::Real => FLOATS.iter().find(|float| float.0 == stored).map(|float| float.1),
    }
}

/// Gathers tensors, and writes them to a safetensors file.
#[derive(Default)]
pub struct SafetensorsWriter {
    tensors: BTreeMap<String, (Dtype, Vec<usize>, Vec<u8>)>,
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
        self.with_pairs(name, &tensor.dims(), tensor.dtype(), tensor.to_complex_vec())
    }

    /// Adds a real tensor, in its own precision.
    pub fn with_real<B: Backend, const D: usize>(self, name: &str, tensor: &Tensor<B, D>) -> Self {
        let data = match tensor.dims().contains(&0) {
            true => TensorData::from_bytes_vec(Vec::new(), tensor.dims(), tensor.dtype()),
            false => tensor.to_data(),
        };
        self.with_data(name, data)
    }

    /// Adds complex values that came from a tensor of `dtype`. The layer crate writes weights through it.
    #[doc(hidden)]
    pub fn with_pairs(
        mut self,
        name: &str,
        shape: &[usize],
        dtype: DType,
        values: Vec<Complex32>,
    ) -> Self {
        if dtype == DType::F64 {
            self.fault.get_or_insert(format!("{name:?} is f64, and safetensors has no complex128; cast it to F32, or use `save_npy`"));
        }
        let bytes = values.iter().flat_map(|z| [z.re, z.im]).flat_map(f32::to_le_bytes).collect();
        self.with_entry(name, (Dtype::C64, shape.into(), bytes))
    }

    /// Adds real values of any dtype. Integers and booleans are written as `I64`.
    #[doc(hidden)]
    pub fn with_data(self, name: &str, data: TensorData) -> Self {
        let (dtype, data) = match FLOATS.iter().find(|float| float.1 == data.dtype) {
            Some(&(dtype, _)) => (dtype, data),
            None if data.dtype.is_float() => (Dtype::F32, data.convert::<f32>()),
            None => (Dtype::I64, data.convert::<i64>()),
        };
        self.with_entry(name, (dtype, data.shape.to_vec(), data.as_bytes().into()))
    }

    fn with_entry(mut self, name: &str, entry: (Dtype, Vec<usize>, Vec<u8>)) -> Self {
        if self.tensors.insert(name.into(), entry).is_some() {
            self.fault.get_or_insert(format!("{name:?} was added twice"));
        }
        self
    }

    /// Writes the file, unless a complex tensor is f64 or a name is used twice.
    pub fn save(self, path: impl AsRef<Path>) -> Result<(), FileError> {
        let path = path.as_ref();
        if let Some(reason) = self.fault {
            return Err(FileError::mismatch(path, reason));
        }
        let views = self.tensors.iter().map(|(name, (dtype, shape, bytes))| {
            (
                name,
                TensorView::new(*dtype, shape.clone(), bytes).expect("the bytes fit their shape"),
            )
        });
        let bytes = safetensors::serialize(views, None)
            .map_err(|error| FileError::mismatch(path, error.to_string()))?;
        std::fs::write(path, bytes).map_err(|error| FileError::io(path, error))
    }
}
