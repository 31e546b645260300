//! From samples to samples, a chunk at a time.

use burn::prelude::*;
use burn_complex_fft::prelude::*;

use crate::network::{Gtcrn, State};

pub const SAMPLE_RATE: u32 = 16_000;
pub const HOP: usize = 256;

/// Cleans `noisy` in chunks of `chunk` samples. The network is causal, so their size changes nothing.
pub fn enhance<B: FftBackend>(network: &Gtcrn<B>, noisy: &[f32], chunk: usize) -> Vec<f32> {
    let device = Default::default();
    let window = Window::new(hann_window::<B>(2 * HOP, true, &device).sqrt());
    let options = StftOptions::new(2 * HOP).hop_length(HOP);
    let mut analysis = StreamingStft::<B, 1>::new(window.clone(), options);
    let mut synthesis = StreamingIstft::new(window, options.length(noisy.len()));

    let (mut state, mut cleaned) = (State::default(), Vec::with_capacity(noisy.len()));
    let mut keep = |samples: Option<Tensor<B, 1>>| {
        samples.inspect(|samples| cleaned.extend(samples.to_data().iter::<f32>()));
    };
    let mut clean = |frames| synthesis.push(network.forward(frames, &mut state));
    for samples in noisy.chunks(chunk) {
        keep(analysis.push(Tensor::from_floats(samples, &device)).and_then(&mut clean));
    }
    keep(analysis.finish().and_then(clean));
    keep(synthesis.finish());
    cleaned
}

#[cfg(test)]
mod tests {
    use burn::backend::Flex;

    use super::*;

    #[test]
    fn neither_folding_nor_the_size_of_the_chunks_changes_anything() {
        Flex::seed(&Default::default(), 1);
        let mut network = Gtcrn::<Flex>::new(&Default::default());
        let noisy: Vec<_> = (0..3100_u16).map(|at| (f32::from(at).powi(2) * 1e-4).sin()).collect();
        let whole = enhance(&network, &noisy, noisy.len());
        // A second call must change nothing.
        network.fold();
        network.fold();
        let streamed = enhance(&network, &noisy, HOP);
        assert!(whole.len() == noisy.len() && whole.iter().any(|sample| sample.abs() > 1e-2));
        TensorData::from(&streamed[..])
            .assert_approx_eq::<f32>(&whole[..].into(), burn::tensor::Tolerance::absolute(1e-4));
    }
}
