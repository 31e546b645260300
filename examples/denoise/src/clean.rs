//! Cleans a user's recordings.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use burn_complex_fft::FftBackend;

use crate::audio::{COMPRESSED, Recording, has_extension};
use crate::enhance::enhance;
use crate::model::Denoiser;
use crate::out::{ensure_apart, ensure_free};

/// Where each input goes.
fn destinations(inputs: &[PathBuf], out: &Path) -> Result<Vec<PathBuf>> {
    let mut taken = HashMap::new();
    let destination = |input| {
        let name =
            Path::file_name(input).with_context(|| format!("{} names no file", input.display()))?;
        let mut output = out.join(name);
        if has_extension(input, COMPRESSED) {
            output.set_extension("wav");
        }
        if let Some(other) = taken.insert(output.clone(), input) {
            bail!(
                "{} and {} have the same name; clean them into different --out folders",
                other.display(),
                input.display()
            );
        }
        Ok(output)
    };
    inputs.iter().map(PathBuf::as_path).map(destination).collect()
}

/// Writes each recording under `out` as a WAV file of its own name and length. One that cannot be
/// cleaned is reported, and the rest go on.
pub fn clean_files<B: FftBackend>(
    model: &Denoiser<B>,
    inputs: &[PathBuf],
    out: &Path,
    overwrite: bool,
) -> Result<()> {
    std::fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
    let outputs = destinations(inputs, out)?;
    ensure_apart(inputs, &outputs)?;
    let clean_file = |input: &Path, output: &Path| {
        let mut recording = Recording::read(input)?;
        recording.expect_rate(input, model.framing.sample_rate, "the model was trained")?;
        for channel in &mut recording.channels {
            *channel = enhance(model, channel)?;
        }
        if !overwrite {
            // So that a run can be repeated, or taken up where it stopped.
            let is_same = |old| recording.encode().is_ok_and(|new| new == old);
            if output.is_file() && std::fs::read(output).is_ok_and(is_same) {
                return Ok(());
            }
            ensure_free(output)?;
        }
        recording.write(output)
    };

    let mut failures = 0;
    for (input, output) in inputs.iter().zip(&outputs) {
        match clean_file(input, output) {
            Ok(()) => println!("{} -> {}", input.display(), output.display()),
            Err(error) => {
                eprintln!("Error: {error:#}");
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "{failures} of {} recordings could not be cleaned", inputs.len());
    Ok(())
}
