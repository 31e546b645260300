//! A trained model in a folder: its configuration as JSON, and its weights as a Burn record.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use burn::prelude::*;
use burn::record::{
    FullPrecisionSettings, NamedMpkBytesRecorder, NamedMpkFileRecorder, Record, Recorder,
};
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

pub fn save<B: Backend>(config: &DccrnConfig, network: &Dccrn<B>, dir: &Path) -> Result<()> {
    let failed = || format!("cannot save the model in {}", dir.display());
    let mut json = serde_json::to_value(config)?;
    json["format"] = FORMAT.into();
    std::fs::write(dir.join(CONFIG), format!("{json:#}")).with_context(failed)?;
    let recorder = NamedMpkFileRecorder::<FullPrecisionSettings>::new();
    network.clone().save_file(dir.join(WEIGHTS), &recorder).with_context(failed)
}

pub fn load<B: FftBackend>(dir: &Path, device: &B::Device) -> Result<Denoiser<B>> {
    let [config, weights] = FILES.map(|name| {
        let path = dir.join(name);
        std::fs::read(&path).with_context(|| {
            format!(
                "cannot load {}; --model takes the --out folder of a training run",
                path.display()
            )
        })
    });
    from_bytes(&config?, weights?, device).with_context(|| format!("in {}", dir.display()))
}

/// A model from the bytes of its folder's `model.json` and `model.mpk`.
pub fn from_bytes<B: FftBackend>(
    config: &[u8],
    weights: Vec<u8>,
    device: &B::Device,
) -> Result<Denoiser<B>> {
    let failed = || cannot_load(CONFIG);
    let json: Value = serde_json::from_slice(config).with_context(failed)?;
    ensure!(json["sample_rate"] != 0, failed());
    match json.get("format") {
        None => {
            let config: MaskerConfig = serde_json::from_value(json).with_context(failed)?;
            let record = record(weights, device, |record| config.describes(record))?;
            let network = config.init(device).load_record(record);
            Ok(Denoiser::new(config.sample_rate, device, move |noisy| network.forward(noisy)))
        }
        Some(format) if format == FORMAT => {
            let config: DccrnConfig = serde_json::from_value(json).with_context(failed)?;
            let record = record(weights, device, |record| config.describes(record))?;
            let network = config.init(device).load_record(record);
            Ok(Denoiser::new(config.sample_rate, device, move |noisy| network.forward(noisy)))
        }
        Some(format) => bail!("the model is of format {format}; update this program"),
    }
}

fn record<B: Backend, R: Record<B>>(
    weights: Vec<u8>,
    device: &B::Device,
    fits: impl Fn(&R) -> bool,
) -> Result<R> {
    let recorder = NamedMpkBytesRecorder::<FullPrecisionSettings>::new();
    let record = recorder.load(weights, device).with_context(|| cannot_load(WEIGHTS))?;
    ensure!(fits(&record), "{CONFIG} and {WEIGHTS} come from different runs");
    Ok(record)
}

fn cannot_load(name: &str) -> String {
    format!("cannot load {name}: it is damaged, or no training run wrote it")
}
