//! Hashes the crate's sources. The disk cache of kernels is keyed on that, so it keeps none that is stale.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Result;
use std::path::Path;

/// Of the files below `folder`.
pub fn hash(folder: &Path) -> Result<String> {
    let mut hasher = DefaultHasher::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            std::fs::read(entry.path())?.hash(&mut hasher);
        }
    }
    Ok(format!("{:016x}", hasher.finish()))
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=SOURCES_HASH={}", hash(Path::new("src"))?);
    Ok(())
}
