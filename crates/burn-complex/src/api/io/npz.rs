use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use burn::tensor::{BasicOps, Bool, Int, Tensor, TensorCreationOptions};
use burn_backend::Backend;
use zip::result::{ZipError, ZipResult};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{FileError, Numbers, npy};
use crate::{Complex, Layout};

/// Reads the arrays of a file from `np.savez` or `np.savez_compressed`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{io::{NpzReader, NpzWriter}, prelude::*};
/// # let dir = tempfile::tempdir()?;
/// # let (path, device) = (dir.path().join("scan.npz"), Default::default());
/// # let field = Tensor::<Flex, 1, Complex>::full_complex([1], c64(1.0, 2.0), &device);
/// # NpzWriter::new().with("field", &field).save(&path)?;
/// let file = NpzReader::open(&path)?;
/// assert_eq!(file.names(), ["field"]);
/// let field: Tensor<Flex, 1, Complex> = file.tensor("field", &device)?;
/// assert_eq!(field.into_scalar().0, c64(1.0, 2.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct NpzReader {
    path: PathBuf,
    /// Reading moves the cursor, so each read takes a clone, which shares the bytes.
    archive: ZipArchive<Cursor<Arc<[u8]>>>,
}

impl NpzReader {
    /// Reads the file and its list of arrays. An array is checked only when it is asked for.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|error| FileError::io(path, error))?;
        if bytes.starts_with(npy::MAGIC) {
            let reason = "it is one array, not an archive; read it with `load_npy`";
            return Err(FileError::mismatch(path, reason.into()));
        }
        let archive = ZipArchive::new(Cursor::new(bytes.into()))
            .map_err(|error| FileError::damaged(path, error))?;
        Ok(Self { path: path.into(), archive })
    }

    /// The sorted names of all the arrays. NumPy calls unnamed ones `arr_0`, `arr_1` and so
    /// on.
    pub fn names(&self) -> Vec<String> {
        let arrays = self.archive.file_names().filter_map(|name| name.strip_suffix(".npy"));
        let mut names: Vec<_> = arrays.map(String::from).collect();
        names.sort();
        names
    }

    /// The complex array of that name, as [`load_npy`](super::load_npy) would read it.
    pub fn tensor<B: Backend, const D: usize, L: Layout<B>>(
        &self,
        name: &str,
        options: impl Into<TensorCreationOptions<B>>,
    ) -> Result<Tensor<B, D, Complex<L>>, FileError> {
        self.load(name, options.into(), Numbers::Complex)
    }

    /// The real array of that name, as [`load_real_npy`](super::load_real_npy) would read it.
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
        let (path, what) = (&self.path, format!("{name:?}"));
        let bytes = self.unpack(name).map_err(|error| match error {
            ZipError::FileNotFound => FileError::mismatch(
                path,
                format!("no array is named {what}; the arrays are {:?}", self.names()),
            ),
            ZipError::UnsupportedArchive(reason) => {
                FileError::mismatch(path, format!("{what} cannot be unpacked: {reason}"))
            }
            _ => FileError::damaged(path, format!("{what} cannot be unpacked: {error}")),
        })?;
        npy::decode(&bytes, path, &what)?.into_tensor(numbers, options, path, &what)
    }

    fn unpack(&self, name: &str) -> ZipResult<Vec<u8>> {
        let mut bytes = Vec::new();
        self.archive.clone().by_name(&format!("{name}.npy"))?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// Gathers tensors, and writes them to an `.npz` file for `np.load`.
///
/// ```
/// # use burn::{backend::Flex, prelude::*};
/// # use burn_complex::{io::{NpzReader, NpzWriter}, prelude::*};
/// # let dir = tempfile::tempdir()?;
/// # let (path, device) = (dir.path().join("scan.npz"), Default::default());
/// let field = Tensor::<Flex, 2, Complex>::full_complex([64, 64], I, &device);
/// let gain = Tensor::<Flex, 1, Complex>::ones([64], &device);
/// NpzWriter::new().with("field", &field).with("gain", &gain).compressed().save(&path)?;
/// assert_eq!(NpzReader::open(&path)?.names(), ["field", "gain"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct NpzWriter {
    arrays: BTreeMap<String, Vec<u8>>,
    compressed: bool,
    /// The first name that was added twice, for `save` to report.
    repeated: Option<String>,
}

impl NpzWriter {
    /// A writer with no tensors, which does not compress, like `np.savez`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Compresses the arrays, like `np.savez_compressed`.
    pub fn compressed(self) -> Self {
        Self { compressed: true, ..self }
    }

    /// Adds an f64 tensor as `complex128`, and any other as `complex64`.
    pub fn with<B: Backend, const D: usize, L: Layout<B>>(
        self,
        name: &str,
        tensor: &Tensor<B, D, Complex<L>>,
    ) -> Self {
        self.with_array(name, npy::encode(tensor))
    }

    /// Adds a real f64 tensor as `float64`, and any other as `float32`.
    pub fn with_real<B: Backend, const D: usize>(self, name: &str, tensor: &Tensor<B, D>) -> Self {
        self.with_array(name, npy::encode_real(tensor))
    }

    fn with_array(mut self, name: &str, bytes: Vec<u8>) -> Self {
        if self.arrays.insert(name.into(), bytes).is_some() {
            self.repeated.get_or_insert(name.into());
        }
        self
    }

    /// Writes the file, unless a name is used twice.
    pub fn save(self, path: impl AsRef<Path>) -> Result<(), FileError> {
        let path = path.as_ref();
        if let Some(name) = self.repeated {
            return Err(FileError::mismatch(path, format!("{name:?} was added twice")));
        }
        let bytes = self.pack().map_err(|error| FileError::mismatch(path, error.to_string()))?;
        std::fs::write(path, bytes).map_err(|error| FileError::io(path, error))
    }

    fn pack(self) -> ZipResult<Vec<u8>> {
        let method =
            if self.compressed { CompressionMethod::Deflated } else { CompressionMethod::Stored };
        // Always Zip64, as in NumPy, so that an array may pass 4 GB.
        let options = SimpleFileOptions::default().compression_method(method).large_file(true);
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in self.arrays {
            archive.start_file(name + ".npy", options)?;
            archive.write_all(&bytes)?;
        }
        Ok(archive.finish()?.into_inner())
    }
}
