//! The two containers of `torch.save`: a zip archive, and before PyTorch 1.6 a series of pickles.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{Cursor, Read};
use std::path::Path;

use zip::ZipArchive;

use super::pickle::{Id, Pickle, unsigned};
use super::tensor::Storage;
use super::{Entry, objects};
use crate::io::FileError;

/// The number that opens the older container.
const MAGIC: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
const BIG_ENDIAN: &str = "it was written on a big-endian machine; load and save it on another";

type Storages<'a> = HashMap<&'a str, Cow<'a, [u8]>>;

/// What is left of the bytes that a file may unpack to. Views can share or repeat their values, and archives can
/// be compressed, so the size of the file is no bound.
struct Allowance(usize);

impl Allowance {
    fn spend(&mut self, bytes: u64) -> Result<(), String> {
        let left = usize::try_from(bytes).ok().and_then(|bytes| self.0.checked_sub(bytes));
        self.0 = left.ok_or("it claims to unpack to over 16 times its size, plus 256 MiB")?;
        Ok(())
    }
}

/// `start` is the file's first bytes.
pub(super) fn read(path: &Path, start: &[u8]) -> Result<Vec<Entry>, FileError> {
    let read = match start {
        [b'P', b'K', ..] => read_archive,
        [0x80, ..] if start.windows(MAGIC.len()).any(|bytes| bytes == MAGIC) => read_series,
        _ => {
            let reason = match start.starts_with(b"version https://git-lfs") {
                true => "it is a Git LFS pointer; fetch the weights with `git lfs pull`",
                false => {
                    "it was written by neither `torch.save` nor `safetensors`; unpack it first \
                          if it is compressed"
                }
            };
            return Err(FileError::mismatch(path, reason.into()));
        }
    };
    let bytes = std::fs::read(path).map_err(|error| FileError::io(path, error))?;
    let allowance = Allowance(bytes.len().saturating_mul(16).saturating_add(1 << 28));
    read(&bytes, allowance).map_err(|reason| FileError::damaged(path, reason))
}

fn read_archive(bytes: &[u8], mut allowance: Allowance) -> Result<Vec<Entry>, String> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|error| error.to_string())?;
    let folders = archive.file_names().filter_map(|name| name.strip_suffix("data.pkl"));
    let folder = folders.min_by_key(|folder| folder.len()).map(String::from);
    let folder = folder.ok_or("the archive has no data.pkl, so `torch.save` did not write it")?;
    let names_order = archive.index_for_name(&format!("{folder}byteorder")).is_some();
    let mut unpack = |name: &str| {
        let failed = |error: &dyn ToString| format!("{name}: {}", error.to_string());
        let file = archive.by_name(&format!("{folder}{name}")).map_err(|error| failed(&error))?;
        let (size, mut bytes) = (file.size(), Vec::new());
        allowance.spend(size)?;
        // One byte more, so as to reach the end, where the checksum is tested.
        file.take(size + 1).read_to_end(&mut bytes).map_err(|error| failed(&error))?;
        Ok::<_, String>(bytes)
    };
    if names_order && unpack("byteorder")? != b"little" {
        return Err(BIG_ENDIAN.into());
    }
    let (pickled, mut pickle) = (unpack("data.pkl")?, Pickle::default());
    let root = pickle.parse(&mut &pickled[..])?;
    let mut storages = Storages::new();
    for key in declared(&pickle).into_keys() {
        storages.insert(key, unpack(&format!("data/{key}"))?.into());
    }
    entries(&pickle, root, &storages, allowance)
}

fn read_series(mut bytes: &[u8], allowance: Allowance) -> Result<Vec<Entry>, String> {
    let mut pickle = Pickle::default();
    let mut next = || pickle.parse(&mut bytes);
    let [_magic, _version, system, root, keys] = [next()?, next()?, next()?, next()?, next()?];
    if pickle.get(system, "little_endian").and_then(|flag| pickle.size(flag)) == Some(0) {
        return Err(BIG_ENDIAN.into());
    }
    let (declared, mut storages) = (declared(&pickle), Storages::new());
    for &key in pickle.list(keys).unwrap_or_default() {
        let storage = pickle.text(key).and_then(|key| declared.get(key));
        let storage = storage.ok_or("it has a storage of a dtype that is not read")?;
        let count = unsigned(&mut bytes, 8).ok().and_then(|count| usize::try_from(count).ok());
        let values = count.and_then(|count| bytes.split_off(..count.checked_mul(storage.width())?));
        storages.insert(storage.key, values.ok_or("it ends within a tensor")?.into());
    }
    entries(&pickle, root, &storages, allowance)
}

/// The storages that the pickle refers to.
fn declared<'a>(pickle: &Pickle<'a>) -> HashMap<&'a str, Storage<'a>> {
    let storages = (0..pickle.nodes().len()).filter_map(|id| Storage::of(pickle, id));
    storages.map(|storage| (storage.key, storage)).collect()
}

fn entries<'a>(
    pickle: &Pickle<'a>,
    root: Id,
    storages: &Storages,
    mut allowance: Allowance,
) -> Result<Vec<Entry>, String> {
    let tensors = objects::tensors(pickle, root)?;
    for (keys, view) in &tensors {
        if let Ok(view) = view {
            allowance.spend(view.size(&format!("{:?}", keys.join(".")))? as u64)?;
        }
    }
    let mut identities = HashMap::new();
    let entry = |(keys, view): objects::Found<'a>| {
        let count = identities.len();
        let tensor =
            view.as_ref().ok().map(|view| *identities.entry(view.identity()).or_insert(count));
        let array = match view {
            Ok(view) => Ok((storages.get(view.storage.key).and_then(|bytes| view.array(bytes)))
                .ok_or_else(|| format!("{:?} reaches outside its storage", keys.join(".")))?),
            Err(reason) => Err(reason),
        };
        Ok(Entry { keys, array, tensor })
    };
    tensors.into_iter().map(entry).collect()
}
