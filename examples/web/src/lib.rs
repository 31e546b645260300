//! What the page's worker calls: it loads a model, and cleans recordings on WebGPU or on Flex.
#![cfg(target_family = "wasm")]

use std::io::Cursor;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use burn::backend::wgpu::{WgpuDevice, graphics, init_setup_async};
use burn::backend::{Flex, WebGpu};
use burn_complex_fft::FftBackend;
use denoise::{Denoiser, Recording, enhance_async, load_model, spectrograms};
use hound::{SampleFormat, WavSpec};
use image::{ImageFormat, RgbImage};
use js_sys::{Float32Array, Function};
use wasm_bindgen::prelude::*;

/// The first thing that went wrong on the GPU. WebGPU reports it on the side, and goes on with wrong numbers.
static GPU_ERROR: OnceLock<String> = OnceLock::new();

#[wasm_bindgen]
extern "C" {
    /// Defined by the worker. Nothing can run after a panic, so it is the only way to tell the user.
    #[wasm_bindgen(js_name = reportPanic)]
    fn report_panic(message: &str);
}

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| report_panic(&panic.to_string())));
}

fn for_js(error: anyhow::Error) -> JsError {
    JsError::new(&error.to_string())
}

/// Opens the GPU. Call it once, before any cleaning on it.
#[wasm_bindgen(js_name = openGpu)]
pub async fn open_gpu() {
    let setup =
        init_setup_async::<graphics::WebGpu>(&WgpuDevice::default(), Default::default()).await;
    setup.device.on_uncaptured_error(Arc::new(|error| _ = GPU_ERROR.set(error.to_string())));
}

/// The two files of a model's folder.
#[wasm_bindgen]
pub struct Model {
    config: Vec<u8>,
    weights: Vec<u8>,
    /// The rate that recordings must have, in hertz.
    #[wasm_bindgen(readonly, js_name = sampleRate)]
    pub sample_rate: u32,
}

/// The files that come of cleaning a recording.
#[wasm_bindgen(getter_with_clone)]
pub struct Cleaned {
    /// The cleaned recording, as a WAV file of floats.
    pub wav: Vec<u8>,
    /// The spectrogram of the first channel as it was, as a PNG file.
    pub before: Vec<u8>,
    /// Its spectrogram now, on the same scale.
    pub after: Vec<u8>,
}

#[wasm_bindgen]
impl Model {
    /// Checks the bytes of `model.json` and `model.mpk`.
    #[wasm_bindgen(constructor)]
    pub fn new(config: Vec<u8>, weights: Vec<u8>) -> Result<Self, JsError> {
        let model = load_model::<Flex>(&config, weights.clone(), &Default::default());
        Ok(Self { sample_rate: model.map_err(for_js)?.framing.sample_rate, config, weights })
    }

    /// Cleans each channel, and calls `report` with the fraction that is done.
    pub async fn clean(
        &self,
        channels: Vec<Float32Array>,
        on_gpu: bool,
        report: Function,
    ) -> Result<Cleaned, JsError> {
        let report = |done: f64| _ = report.call1(&JsValue::NULL, &done.into());
        let cleaned = match on_gpu {
            true => self.clean_on::<WebGpu>(&channels, report).await,
            false => self.clean_on::<Flex>(&channels, report).await,
        };
        cleaned.map_err(for_js)
    }
}

impl Model {
    async fn clean_on<B: FftBackend>(
        &self,
        noisy: &[Float32Array],
        report: impl Fn(f64),
    ) -> Result<Cleaned> {
        let model: Denoiser<B> =
            load_model(&self.config, self.weights.clone(), &Default::default())?;
        let mut channels = Vec::new();
        for (index, channel) in noisy.iter().enumerate() {
            let report = |done| report((index as f64 + done) / noisy.len() as f64);
            channels.push(enhance_async(&model, &channel.to_vec(), report).await?);
        }
        if let Some(error) = GPU_ERROR.get() {
            bail!("the GPU failed, so choose the CPU: {error}");
        }
        let [before, after] =
            spectrograms(model.framing, [&noisy[0].to_vec(), &channels[0]]).map(png);
        let spec = WavSpec {
            channels: channels.len() as u16,
            sample_rate: self.sample_rate,
            bits_per_sample: 32,
            sample_format: SampleFormat::Float,
        };
        Ok(Cleaned { wav: Recording { spec, channels }.encode()?, before: before?, after: after? })
    }
}

fn png(picture: RgbImage) -> Result<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, ImageFormat::Png)?;
    Ok(file.into_inner())
}
