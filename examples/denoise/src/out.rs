//! Keeps a run from destroying files that are already in `--out`.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use same_file::Handle;

pub fn ensure_free(path: &Path) -> Result<()> {
    ensure!(
        path.symlink_metadata().is_err(),
        "{} already exists; choose another --out folder, or pass --overwrite",
        path.display()
    );
    Ok(())
}

/// Refuses an output that is one of the inputs, under any name.
pub fn ensure_apart(inputs: &[PathBuf], outputs: &[PathBuf]) -> Result<()> {
    let hasher = RandomState::new();
    // A handle keeps its file open, so only its hash is kept. Opening a pipe would disturb it.
    let identity = |path: &Path| {
        let handle = path.is_file().then(|| Handle::from_path(path))?;
        Some(hasher.hash_one(handle.ok()?))
    };
    if let Some([input, output]) = first_shared(inputs, outputs, identity) {
        bail!(
            "writing {} would overwrite the input {}; choose another --out folder",
            output.display(),
            input.display()
        );
    }
    Ok(())
}

fn first_shared<'a>(
    inputs: &'a [PathBuf],
    outputs: &'a [PathBuf],
    mut identity: impl FnMut(&Path) -> Option<u64>,
) -> Option<[&'a PathBuf; 2]> {
    let inputs: HashMap<_, _> =
        inputs.iter().filter_map(|input| Some((identity(input)?, input))).collect();
    outputs.iter().find_map(|output| Some([*inputs.get(&identity(output)?)?, output]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_is_looked_at_once() {
        let paths = |numbers: std::ops::Range<u32>| -> Vec<PathBuf> {
            numbers.map(|number| number.to_string().into()).collect()
        };
        let (inputs, mut outputs, mut looks) = (paths(0..3000), paths(3000..6000), 0);
        outputs[2999] = "01234".into();
        let shared = first_shared(&inputs, &outputs, |path| {
            looks += 1;
            path.to_str()?.parse().ok()
        });
        assert_eq!((shared, looks), (Some([&inputs[1234], &outputs[2999]]), 6000));
    }
}
