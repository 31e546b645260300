//! Runs the model over a recording of any length, in overlapping crops.

use std::f32::consts::PI;

use burn::prelude::*;
use burn_complex_fft::FftBackend;

use crate::audio::{centred, dot, rms, scaled};
use crate::model::Denoiser;

/// Every batch is full, so that a GPU compiles its kernels only once.
const BATCH: usize = 8;

/// The speech in one channel of a recording, at the level that it has there.
pub fn enhance<B: FftBackend>(model: &Denoiser<B>, noisy: &[f32]) -> Vec<f32> {
    let noisy = centred(noisy);
    let level = rms(&noisy);
    if !level.is_normal() {
        return noisy;
    }
    let (len, crop, half) = (noisy.len(), model.framing.crop(), model.framing.crop() / 2);
    // Positions count from half a crop before the start, and the recording is mirrored at its ends.
    let sample = |position: usize| {
        let folded = position.abs_diff(half) % (2 * len);
        noisy[folded.min(2 * len - 1 - folded)] / level
    };
    let fade: Vec<_> = (0..crop).map(|at| (PI * at as f32 / crop as f32).sin().powi(2)).collect();

    let mut speech = vec![0.0; len];
    for first in (0..=len.div_ceil(half)).step_by(BATCH) {
        let positions = (first..first + BATCH).flat_map(|row| row * half..row * half + crop);
        let input = TensorData::new(positions.clone().map(sample).collect(), [BATCH, crop]);
        let output = model.forward(input);
        for ((position, value), weight) in
            positions.zip(output.iter::<f32>()).zip(fade.iter().cycle())
        {
            if let Some(sum) = position.checked_sub(half).and_then(|at| speech.get_mut(at)) {
                *sum += value * weight;
            }
        }
    }
    // The loss is blind to scale, so take the gain that best explains the recording.
    scaled(&speech, (dot(&noisy, &speech) / dot(&speech, &speech).max(f64::MIN_POSITIVE)) as f32)
}
