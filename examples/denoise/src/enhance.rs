//! Runs the model over a recording of any length, in overlapping crops.

use std::f64::consts::PI;

use anyhow::{Result, ensure};
use burn::prelude::*;
use burn::tensor::read_sync;
use burn_complex_fft::FftBackend;

use crate::audio::{centred, dot, scaled};
use crate::level::{Levels, View};
use crate::model::Denoiser;

/// Every batch is full, so that a GPU compiles its kernels only once.
const BATCH: usize = 8;

/// The speech in one channel of a recording, at the level that it has there.
pub fn enhance<B: FftBackend>(model: &Denoiser<B>, noisy: &[f32]) -> Result<Vec<f32>> {
    read_sync(enhance_async(model, noisy, |_| {}))
}

/// The speech in one channel, without blocking on the device. `report` hears what fraction is done.
pub async fn enhance_async<B: FftBackend>(
    model: &Denoiser<B>,
    noisy: &[f32],
    report: impl Fn(f64),
) -> Result<Vec<f32>> {
    if noisy.is_empty() {
        return Ok(Vec::new());
    }
    let (len, crop, half) = (noisy.len(), model.framing.crop(), model.framing.crop() / 2);
    // Positions count from half a crop before the start, and the recording is mirrored at its ends.
    let mirrored = |position: usize| {
        let folded = position.abs_diff(half) % (2 * len);
        folded.min(2 * len - 1 - folded)
    };
    let fade: Vec<_> = (0..crop).map(|at| (PI * at as f64 / crop as f64).sin().powi(2)).collect();

    let levels = Levels::new(noisy, model.framing);
    let mut rows = (0..len + half).step_by(half).flat_map(|start| {
        // A crop that reaches over an end is measured by the nearest one that does not.
        let first = start.saturating_sub(half).min(len.saturating_sub(crop));
        let views = levels.views(first..len.min(first + crop));
        views.into_iter().map(move |view| (start, first, view))
    });
    let mut speech = vec![0.0; len];
    while let batch @ [_, ..] = &rows.by_ref().take(BATCH).collect::<Vec<_>>()[..] {
        let mut input = Vec::new();
        for (start, first, View { offset, scale, .. }) in batch {
            input.extend((*start..start + crop).map(mirrored).map(|at| match scale[at - first] {
                0.0 => 0.0,
                scale => ((f64::from(noisy[at]) - offset) / scale) as f32,
            }));
        }
        input.resize(BATCH * crop, 0.0);
        let output = model.forward(TensorData::new(input, [BATCH, crop])).into_data_async().await?;
        let output: Vec<f64> = output.iter().collect();
        for ((start, first, View { scale, share, .. }), row) in
            batch.iter().zip(output.chunks(crop))
        {
            for ((position, value), fade) in (*start..).zip(row).zip(&fade) {
                if let Some(at) = position.checked_sub(half).filter(|&at| at < len) {
                    speech[at] += (value * fade * scale[at - first] * share[at - first]) as f32;
                }
            }
        }
        report((batch[batch.len() - 1].0 as f64 / len as f64).min(1.0));
    }
    let speech = scaled(&speech, gain(noisy, &speech, half));
    ensure!(
        speech.iter().all(|sample| sample.is_finite()),
        "the model gives NaN, so its weights are damaged"
    );
    Ok(speech)
}

/// The loss is blind to scale, so take the gain that best explains the recording. It is set by the
/// blocks of which most passes, however quiet: in a pause it would only bring the noise back.
fn gain(noisy: &[f32], speech: &[f32], block: usize) -> f32 {
    let (block, mut explained, mut total) = (block.min(noisy.len()), 0.0, 0.0);
    for start in (0..noisy.len()).step_by(block).map(|start| start.min(noisy.len() - block)) {
        let (noisy, speech) = (centred(&noisy[start..][..block]), &speech[start..][..block]);
        let (whole, passed) = (dot(&noisy, &noisy), dot(&noisy, speech));
        if whole > 0.0 {
            let weight = (passed / whole).powi(8) / whole;
            explained += weight * passed;
            total += weight * dot(speech, speech);
        }
    }
    (explained / total.max(f64::MIN_POSITIVE)) as f32
}

#[cfg(test)]
mod tests;
