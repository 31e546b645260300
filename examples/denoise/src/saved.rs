//! A trained model in a folder: its configuration as JSON, and its weights as a Burn record.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use burn::prelude::*;
use burn::record::{FullPrecisionSettings, NamedMpkFileRecorder, Recorder};
use burn_complex_fft::FftBackend;

use crate::model::{Denoiser, DenoiserConfig, DenoiserRecord};

const CONFIG: &str = "model.json";
const WEIGHTS: &str = "model.mpk";

fn recorder() -> NamedMpkFileRecorder<FullPrecisionSettings> {
    NamedMpkFileRecorder::new()
}

pub fn save<B: FftBackend>(model: &Denoiser<B>, dir: &Path) -> Result<()> {
    let failed = || format!("cannot save the model in {}", dir.display());
    model.config().save(dir.join(CONFIG)).with_context(failed)?;
    model.clone().save_file(dir.join(WEIGHTS), &recorder()).with_context(failed)
}

pub fn load<B: FftBackend>(dir: &Path, device: &B::Device) -> Result<Denoiser<B>> {
    let failed = |name: &str| {
        format!(
            "cannot load {}; --model takes the --out folder of a training run",
            dir.join(name).display()
        )
    };
    let config = DenoiserConfig::load(dir.join(CONFIG)).with_context(|| failed(CONFIG))?;
    let record: DenoiserRecord<B> =
        recorder().load(dir.join(WEIGHTS), device).with_context(|| failed(WEIGHTS))?;
    ensure!(
        config.describes(&record),
        "{CONFIG} and {WEIGHTS} in {} come from different runs",
        dir.display()
    );
    Ok(config.init(device).load_record(record))
}
