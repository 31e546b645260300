//! The tensors of a file from `torch.save` or of a safetensors file. The layer crate loads and saves weights
//! through this.

mod objects;
mod pickle;
mod read;
mod tensor;
mod write;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{Array, FileError, SafetensorsReader, SafetensorsWriter};

/// One tensor of a checkpoint.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The key in each dict on the way to it.
    pub keys: Vec<String>,
    /// Its values, or the rest of a sentence that says why they cannot be read.
    pub array: Result<Array, String>,
    /// Which of the file's tensors it names, if the format tells. Tied weights have one number.
    pub tensor: Option<usize>,
}

impl Entry {
    /// Its keys, joined by dots.
    pub fn name(&self) -> String {
        self.keys.join(".")
    }
}

/// Every tensor of the file, whose first bytes tell its format.
pub fn read(path: &Path) -> Result<Vec<Entry>, FileError> {
    let mut start = Vec::new();
    let file = File::open(path).and_then(|file| file.take(32).read_to_end(&mut start));
    file.map_err(|error| FileError::io(path, error))?;
    // A safetensors file has a length, and then JSON.
    if start.get(8) != Some(&b'{') {
        return read::read(path, &start);
    }
    let file = SafetensorsReader::open(path)?;
    let entry = |name: String| Entry { array: file.array(&name), keys: vec![name], tensor: None };
    Ok(file.names().into_iter().map(entry).collect())
}

/// Writes what `torch.load` reads if the extension is one of PyTorch's, with the entries under the
/// keys `parents`. Otherwise it writes safetensors, which has no dicts to put them in.
pub fn write(path: &Path, parents: &[String], entries: Vec<Entry>) -> Result<(), FileError> {
    let readable = |entry: Entry| match entry.array {
        Ok(array) => Ok((entry.keys, array)),
        Err(ref why) => Err(FileError::mismatch(path, format!("{:?} {why}", entry.name()))),
    };
    let arrays = entries.into_iter().map(readable).collect::<Result<Vec<_>, _>>()?;
    let extension = path.extension().unwrap_or_default();
    if ["pt", "pth", "ckpt", "tar", "bin"].iter().any(|one| extension.eq_ignore_ascii_case(one)) {
        let nested = arrays.into_iter().map(|(keys, array)| ([parents, &keys].concat(), array));
        let bytes = write::pack(nested.collect())
            .map_err(|why| FileError::mismatch(path, why.to_string()))?;
        return std::fs::write(path, bytes).map_err(|error| FileError::io(path, error));
    }
    let add = |writer: SafetensorsWriter, (keys, array): (Vec<String>, Array)| {
        writer.with_array(&keys.join("."), array)
    };
    arrays.into_iter().fold(SafetensorsWriter::new(), add).save(path)
}
