//! Spectrograms as a PNG.

use std::path::Path;

use anyhow::{Context, Result};
use burn::backend::Flex;
use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use image::imageops::{FilterType, replace, resize};
use image::{Rgb, RgbImage};

use crate::framing::Framing;

const RANGE_DB: f32 = 60.0;
const WIDTH: u32 = 900;
const HEIGHT: u32 = 260;

/// Draws each of some signals, all on one scale, with frequency rising upwards.
pub fn spectrograms<const N: usize>(framing: Framing, signals: [&[f32]; N]) -> [RgbImage; N] {
    let device = Default::default();
    let powers = signals.map(|signal| {
        // A long signal needs no more frames than the picture has columns.
        let options =
            framing.options().hop_length(framing.hop().max(signal.len() / WIDTH as usize));
        let signal = Tensor::<Flex, 1>::from_floats(signal, &device);
        let spectra: Tensor<Flex, 2, Complex> = stft(signal, framing.window(&device), options);
        spectra.magnitude_squared().flip([0]).into_data()
    });
    let peak = powers.iter().flat_map(TensorData::iter).fold(f32::MIN_POSITIVE, f32::max);
    powers.map(|power| {
        let colours = power.iter::<f32>().flat_map(|power| {
            let shade = (1.0 + 10.0 * (power / peak).log10() / RANGE_DB).clamp(0.0, 1.0);
            colorous::MAGMA.eval_continuous(shade.into()).into_array()
        });
        let [bins, frames] = power.shape.dims().map(|len| len as u32);
        let picture = RgbImage::from_vec(frames, bins, colours.collect());
        resize(&picture.expect("each value has a colour"), WIDTH, HEIGHT, FilterType::Nearest)
    })
}

/// Saves the spectrograms from top to bottom, with white lines between them.
pub fn save_spectrograms(framing: Framing, signals: [&[f32]; 3], path: &Path) -> Result<()> {
    let mut picture = RgbImage::from_pixel(WIDTH, 3 * HEIGHT + 2, Rgb([255; 3]));
    for (row, panel) in (0..).zip(spectrograms(framing, signals)) {
        replace(&mut picture, &panel, 0, row * i64::from(HEIGHT + 1));
    }
    picture.save(path).with_context(|| format!("cannot write {}", path.display()))
}
