//! Writes nested dicts of tensors as `torch.save` does. `torch.load` takes them with `weights_only=True`.

use std::io::{Cursor, Error, Write};

use burn::tensor::DType;
use zip::result::ZipResult;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::tensor::STORAGES;
use crate::io::{Array, Numbers};

type Keyed = (Vec<String>, Array);

pub(super) fn pack(mut arrays: Vec<Keyed>) -> ZipResult<Vec<u8>> {
    arrays.sort_by(|a, b| a.0.cmp(&b.0));
    if let Some(pair) = arrays.windows(2).find(|pair| pair[1].0.starts_with(&pair[0].0)) {
        return Err(Error::other(format!("{:?} names two things", pair[0].0.join("."))).into());
    }
    for (_, array) in arrays.iter_mut().filter(|(_, array)| storage_class(array).is_none()) {
        let dtype = if array.numbers == Numbers::Int { DType::I64 } else { DType::F32 };
        array.scalars = array.scalars.clone().convert_dtype(dtype);
    }
    let mut pickler = Pickler { bytes: b"\x80\x02".into(), storages: 0 };
    pickler.value(&arrays, 0);
    pickler.bytes.push(b'.');

    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, bytes: &[u8]| {
        // Aligned, so that `torch.load` can map the file.
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(u32::try_from(bytes.len()).is_err())
            .with_alignment(64);
        archive.start_file(format!("archive/{name}"), options)?;
        ZipResult::Ok(archive.write_all(bytes)?)
    };
    add("data.pkl", &pickler.bytes)?;
    add("byteorder", b"little")?;
    for (key, (_, array)) in arrays.iter().enumerate() {
        add(&format!("data/{key}"), array.scalars.as_bytes())?;
    }
    add("version", b"3\n")?;
    Ok(archive.finish()?.into_inner())
}

fn storage_class(array: &Array) -> Option<&'static str> {
    let own = (array.numbers, array.scalars.dtype);
    STORAGES.iter().find(|(_, dtype)| *dtype == own).map(|&(class, _)| class)
}

/// Writes protocol 2, whose opcodes Python's `pickletools` lists.
struct Pickler {
    bytes: Vec<u8>,
    storages: usize,
}

impl Pickler {
    fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.raw(b"X").raw(&(text.len() as u32).to_le_bytes()).raw(text.as_bytes())
    }

    fn size(&mut self, size: usize) -> &mut Self {
        self.raw(b"\x8a\x08").raw(&(size as u64).to_le_bytes())
    }

    fn sizes(&mut self, sizes: impl Iterator<Item = usize>) -> &mut Self {
        sizes.fold(self.raw(b"("), Self::size).raw(b"t")
    }

    /// A tensor, or a dict of sorted `arrays` whose first `depth` keys are the same.
    fn value(&mut self, arrays: &[Keyed], depth: usize) {
        if let [(keys, array)] = arrays
            && keys.len() == depth
        {
            return self.tensor(array);
        }
        self.raw(b"}(");
        for group in arrays.chunk_by(|a, b| a.0[depth] == b.0[depth]) {
            self.text(&group[0].0[depth]).value(group, depth + 1);
        }
        self.raw(b"u");
    }

    fn tensor(&mut self, array @ Array { shape, .. }: &Array) {
        let class = storage_class(array).expect("other dtypes were converted");
        let key = self.storages.to_string();
        self.storages += 1;
        self.raw(b"ctorch._utils\n_rebuild_tensor_v2\n((").text("storage");
        self.raw(format!("ctorch\n{class}\n").as_bytes()).text(&key).text("cpu");
        self.size(shape.iter().product()).raw(b"tQ").size(0).sizes(shape.iter().copied());
        self.sizes((1..=shape.len()).map(|next| shape[next..].iter().product()));
        // It needs no gradient, and has no hooks.
        self.raw(b"\x89ccollections\nOrderedDict\n)RtR");
    }
}
