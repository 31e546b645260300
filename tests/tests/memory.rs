//! What transforms and training allocate on Flex. The count is global, so there is one test.

use burn::backend::{Autodiff, Flex};
use burn::nn::loss::Reduction;
use burn::optim::{AdamConfig, GradientsParams, Optimizer};
use burn_complex::backend::release_cpu_memory;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use burn_complex_nn::loss::SiSnrLoss;
use burn_complex_nn::*;
use burn_complex_tests::check::{Z, random, random_real};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Asserts that the second call of `transform` allocates little but its result.
fn assert_lean<T>(what: &str, result_bytes: usize, transform: impl Fn() -> T) {
    transform();
    release_cpu_memory();
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    transform();
    let peak = HEAP.peak_usage() - before;
    assert!(peak < result_bytes + result_bytes / 2, "{what} took {peak} bytes for {result_bytes}");
}

fn transforms_allocate_only_their_result() {
    let (z, x) =
        (random::<Flex, 2, Split>([2048, 128], 1), random_real::<Flex, 2>([16, 16_384], 1));
    assert_lean("fft", 8 * 2048 * 128, || fft(z.clone(), 1));
    let (tall, options) =
        (random::<Flex, 2, Split>([2000, 4], 1), FftnOptions::dims([0, 1]).s([2, 16_384]));
    // The lines' own scratch memory counts for as much as this small result.
    assert_lean("cropped fftn", 4 * 8 * 2 * 16_384, || fftn(tall.clone(), options.clone()));
    let (window, options) =
        (Window::new(hann_window(256, true, &x.device())), StftOptions::new(256));
    let spectrogram: Z<Flex, 3, Split> = stft(x.clone(), &window, options);
    assert_lean("stft", 8 * spectrogram.shape().num_elements(), || {
        stft::<_, 2, 3, _>(x.clone(), &window, options)
    });
    assert_lean("istft", 4 * 16 * 16_384, || {
        istft::<_, 3, 2, _>(spectrogram.clone(), &window, options)
    });
}

fn a_dropped_result_serves_the_next_until_it_is_released() {
    let (z, bytes) = (random::<Flex, 2, Split>([2048, 128], 1), 8 * 2048 * 128);
    release_cpu_memory();
    let before = HEAP.current_usage();
    drop(z.clone() * z.clone());
    assert!(HEAP.current_usage() >= before + bytes);
    HEAP.reset_peak_usage();
    drop(z.clone() * z.clone());
    assert!(HEAP.peak_usage() < before + bytes + bytes / 4);
    release_cpu_memory();
    assert!(HEAP.current_usage() < before + bytes / 4);
}

fn training_keeps_nothing_from_step_to_step() {
    let (x, device) = (random_real::<Autodiff<Flex>, 2>([2, 16], 1), Default::default());
    let (window, options) =
        (Window::new(hann_window(4, true, &device)), StftOptions::new(4).hop_length(2));
    let mut model = (
        ComplexConv1dConfig::new(3, 3, 1).init(&device),
        ComplexBatchNormConfig::new(3).init(&device),
        SpectralConvConfig::new([3, 3], vec![2]).with_complex_fields(true).init::<_, 3>(&device),
    );
    let (mut optimizer, mut settled) = (AdamConfig::new().init(), 0);
    for step in 0..1100 {
        let spectrogram: Z<_, 3, Split> = stft(x.clone(), &window, options);
        let mask = model.2.forward_complex(model.1.forward(model.0.forward(spectrogram.clone())));
        let loss = SiSnrLoss.forward(
            istft(mask * spectrogram, &window, options),
            x.clone(),
            Reduction::Mean,
        );
        let grads = GradientsParams::from_grads(loss.backward(), &model);
        model = optimizer.step(1e-3, model, grads);
        if step == 99 {
            settled = HEAP.current_usage();
        }
    }
    let growth = HEAP.current_usage().saturating_sub(settled);
    assert!(
        growth < 16 << 10,
        "1000 steps took {growth} bytes more than the {settled} before them"
    );
}

#[test]
fn memory_stays_within_bounds() {
    transforms_allocate_only_their_result();
    a_dropped_result_serves_the_next_until_it_is_released();
    training_keeps_nothing_from_step_to_step();
}
