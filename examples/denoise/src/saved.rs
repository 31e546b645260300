//! A trained model in a folder: its configuration as JSON, and its weights as a Burn record.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use burn::prelude::*;
use burn::record::{FullPrecisionSettings, NamedMpkFileRecorder, Record, Recorder};
use burn_complex_fft::FftBackend;
use serde_json::Value;

use crate::dccrn::{Dccrn, DccrnConfig};
use crate::format1::MaskerConfig;
use crate::model::Denoiser;

const CONFIG: &str = "model.json";
const WEIGHTS: &str = "model.mpk";
/// What [`save`] writes.
pub const FILES: [&str; 2] = [CONFIG, WEIGHTS];
/// The configuration names its format, unless that is 1.
const FORMAT: u64 = 2;

fn recorder() -> NamedMpkFileRecorder<FullPrecisionSettings> {
    NamedMpkFileRecorder::new()
}

pub fn save<B: Backend>(config: &DccrnConfig, network: &Dccrn<B>, dir: &Path) -> Result<()> {
    let failed = || format!("cannot save the model in {}", dir.display());
    let mut json = serde_json::to_value(config)?;
    json["format"] = FORMAT.into();
    std::fs::write(dir.join(CONFIG), format!("{json:#}")).with_context(failed)?;
    network.clone().save_file(dir.join(WEIGHTS), &recorder()).with_context(failed)
}

pub fn load<B: FftBackend>(dir: &Path, device: &B::Device) -> Result<Denoiser<B>> {
    let failed = || cannot_load(dir, CONFIG);
    let json: Value =
        serde_json::from_slice(&std::fs::read(dir.join(CONFIG)).with_context(failed)?)
            .with_context(failed)?;
    ensure!(json["sample_rate"] != 0, failed());
    match json.get("format") {
        None => {
            let config: MaskerConfig = serde_json::from_value(json).with_context(failed)?;
            let record = weights(dir, device, |record| config.describes(record))?;
            let network = config.init(device).load_record(record);
            Ok(Denoiser::new(config.sample_rate, device, move |noisy| network.forward(noisy)))
        }
        Some(format) if format == FORMAT => {
            let config: DccrnConfig = serde_json::from_value(json).with_context(failed)?;
            let record = weights(dir, device, |record| config.describes(record))?;
            let network = config.init(device).load_record(record);
            Ok(Denoiser::new(config.sample_rate, device, move |noisy| network.forward(noisy)))
        }
        Some(format) => {
            bail!("{} holds a model of format {format}; update this program", dir.display())
        }
    }
}

fn weights<B: Backend, R: Record<B>>(
    dir: &Path,
    device: &B::Device,
    fits: impl Fn(&R) -> bool,
) -> Result<R> {
    let record =
        recorder().load(dir.join(WEIGHTS), device).with_context(|| cannot_load(dir, WEIGHTS))?;
    ensure!(fits(&record), "{CONFIG} and {WEIGHTS} in {} come from different runs", dir.display());
    Ok(record)
}

fn cannot_load(dir: &Path, name: &str) -> String {
    format!(
        "cannot load {}; --model takes the --out folder of a training run",
        dir.join(name).display()
    )
}
