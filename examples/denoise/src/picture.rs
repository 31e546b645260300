//! Spectrograms as a PNG.

use std::path::Path;

use anyhow::{Context, Result};
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use image::imageops::{FilterType, resize};
use image::{Rgb, RgbImage};

use crate::model::Denoiser;

const RANGE_DB: f32 = 60.0;
const WIDTH: u32 = 900;
const HEIGHT: u32 = 780;

/// Draws signals of one length from top to bottom, on one scale, with frequency rising upwards.
pub fn save_spectrograms<B: FftBackend>(
    model: &Denoiser<B>,
    signals: [&[f32]; 3],
    path: &Path,
) -> Result<()> {
    let device = Default::default();
    let signals =
        Tensor::<B, 1>::from_floats(signals.concat().as_slice(), &device).reshape([3, -1]);
    let spectra: Tensor<B, 3, Complex> = stft(signals, &model.window, model.framing.options());
    let [panels, bins, frames] = spectra.dims();
    let power: Vec<f32> = spectra.magnitude_squared().flip([1]).into_data().iter().collect();
    let peak = power.iter().copied().fold(f32::MIN_POSITIVE, f32::max);

    let picture = RgbImage::from_fn(frames as u32, (panels * bins) as u32, |x, y| {
        let decibels = 10.0 * (power[y as usize * frames + x as usize] / peak).log10();
        let shade = f64::from((1.0 + decibels / RANGE_DB).clamp(0.0, 1.0));
        let is_divider = y > 0 && (y as usize).is_multiple_of(bins);
        Rgb(if is_divider { [255; 3] } else { colorous::MAGMA.eval_continuous(shade).into_array() })
    });
    let picture = resize(&picture, WIDTH, HEIGHT, FilterType::Nearest);
    picture.save(path).with_context(|| format!("cannot write {}", path.display()))
}
