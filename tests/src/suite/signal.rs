//! Convolution, the analytic signal, and streaming.

use super::fft::TOLERANCE;
use super::fft_properties::assert_adjoint;
use super::prelude::*;

fn direct_convolution(signal: &[Complex64], filter: &[Complex64]) -> Vec<Complex64> {
    let mut full = vec![Complex64::ZERO; signal.len() + filter.len() - 1];
    for (start, tap) in filter.iter().enumerate() {
        full[start..].iter_mut().zip(signal).for_each(|(sum, sample)| *sum += tap * sample);
    }
    full
}

pub fn convolution_in_every_mode<B: FftBackend, L: TestLayout<B>>() {
    use ConvolveMode::*;
    let cases = [
        (Full, 4, 0..14),
        (Same, 4, 1..12),
        (Same, 14, 6..17),
        (Valid, 4, 3..11),
        (Valid, 14, 10..14),
        (Causal, 14, 0..11),
        (Circular, 4, 0..11),
    ];
    for (mode, taps, kept) in cases {
        let (z, filter) = (random::<B, 2, L>([11, 3], 1), random::<B, 2, L>([taps, 1], 2));
        let expected = |signal: Vec<Complex64>, filter: Vec<Complex64>| {
            oracle::along(&signal, &[11, 3], 0, |line| {
                let full = direct_convolution(line, &filter);
                let wrapped = |at: usize| {
                    full.get(at + 11).copied().filter(|_| mode == Circular).unwrap_or_default()
                };
                kept.clone().map(|at| full[at] + wrapped(at)).collect()
            })
        };
        let (x, h, what) =
            (z.clone().real(), filter.clone().real(), format!("{mode:?}, {taps} taps"));
        assert_l2(
            &what,
            &fft_convolve(z.clone(), filter.clone(), 0, mode),
            &expected(z.values(), filter.values()),
            TOLERANCE,
        );
        assert_l2(
            &what,
            &fft_convolve(x.clone(), h.clone(), -2, mode),
            &expected(x.values(), h.values()),
            TOLERANCE,
        );
    }
    assert_adjoint::<B, L, 2, 2>("signal", [2, 9], |z| fft_convolve(z, random([1, 4], 5), 1, Same));
    assert_adjoint::<B, L, 2, 2>("filter", [1, 4], |z| {
        Tensor::from_real(fft_convolve(random_real([2, 9], 5), z.real(), 1, Causal))
    });

    let convolve =
        |filter, mode| fft_convolve(random::<B, 2, L>([2, 3], 1), random(filter, 1), 1, mode);
    assert_refused(&["fft_convolve", "broadcast"], || convolve([3, 3], Full));
    assert_refused(&["fft_convolve", "4 taps"], || convolve([1, 4], Circular));
    assert_refused(&["fft_convolve", "empty"], || convolve([1, 0], Full));
}

/// Too long for one tile on a GPU, with each operand broadcast along an axis.
pub fn long_convolutions<B: FftBackend, L: TestLayout<B>>() {
    const LEN: usize = 20_000;
    let (z, filter) = (random::<B, 3, L>([2, 1, LEN], 1), random::<B, 3, L>([1, 3, 9], 2));
    let expected = |signal: Vec<Complex64>, filter: Vec<Complex64>| -> Vec<_> {
        let each = |line| filter.chunks(9).flat_map(move |taps| direct_convolution(line, taps));
        signal.chunks(LEN).flat_map(each).collect()
    };
    let (x, h) = (z.clone().real(), filter.clone().real());
    let real = fft_convolve(x.clone(), h.clone(), 2, ConvolveMode::Full);
    assert_l2("real", &real, &expected(x.values(), h.values()), TOLERANCE);
    let complex = fft_convolve(z.clone(), filter.clone(), 2, ConvolveMode::Full);
    assert_l2("complex", &complex, &expected(z.values(), filter.values()), TOLERANCE);
}

pub fn convolution_gradients_are_adjoints<B: FftBackend, L: TestLayout<B>>() {
    use ConvolveMode::*;
    for (mode, taps) in [(Same, 30), (Valid, 4), (Circular, 4)] {
        assert_adjoint::<B, L, 2, 2>("complex filter", [1, taps], |z| {
            fft_convolve(random([2, 9], 5), z, 1, mode)
        });
        assert_adjoint::<B, L, 2, 2>("real signal", [1, 9], |z| {
            Tensor::from_real(fft_convolve(z.real(), random_real([2, taps], 5), 1, mode))
        });
    }
}

pub fn the_analytic_signal_of_a_cosine<B: FftBackend, L: TestLayout<B>>() {
    for n in [15, 16] {
        let alternating = |at: usize| if n == 16 { 1.0 - 2.0 * (at % 2) as f64 } else { 0.0 };
        let tone = |at: usize| {
            Complex64::cis(std::f64::consts::TAU * (3 * at) as f64 / n as f64)
                + 0.5
                + alternating(at)
        };
        let expected: Vec<_> = (0..n).map(tone).collect();
        assert_l2(
            "analytic",
            &analytic_signal_as::<L, B, 1>(vector::<B, L>(&expected).real(), 0),
            &expected,
            TOLERANCE,
        );
        assert_adjoint::<B, L, 1, 1>("gradient", [n], |z| analytic_signal_as(z.real(), 0));
    }
}

/// Cuts the last axis into chunks of uneven sizes, an empty one among them.
fn chunks<B: Backend, const D: usize, K: burn::tensor::BasicOps<B>>(
    whole: &Tensor<B, D, K>,
) -> Vec<Tensor<B, D, K>> {
    let len = whole.dims()[D - 1];
    let cuts = [0, 1, 1, 3, 4, 10, 11, 29, len].map(|cut| cut.min(len));
    cuts.windows(2).map(|cut| whole.clone().slice_dim(D - 1, cut[0]..cut[1])).collect()
}

pub fn streamed_frames_equal_the_offline_ones<B: FftBackend, L: TestLayout<B>>() {
    let (base, window) =
        (StftOptions::new(12).hop_length(4), hamming_window::<B>(9, true, &Default::default()));
    for (options, len) in [
        (base, 45),
        (base, 7),
        (base.hop_length(15).pad_mode(PadMode::Replicate), 45),
        (base.pad_mode(PadMode::Constant), 5),
        (base.center(false), 45),
        (base.center(false).align_to_window(true), 45),
    ] {
        let (z, mut stream) =
            (random::<B, 2, L>([2, len], 1), StreamingStft::new(window.clone(), options));
        let mut frames: Vec<Z<B, 3, L>> =
            chunks(&z).into_iter().filter_map(|chunk| stream.push(chunk)).collect();
        frames.extend(stream.finish());
        assert_l2(
            &format!("{options:?}"),
            &Tensor::cat(frames, 2),
            &stft::<B, 2, 3, _>(z, window.clone(), options),
            TOLERANCE,
        );
    }
    assert_refused(&["Circular"], || {
        StreamingStft::<B, 1>::new(window, base.pad_mode(PadMode::Circular))
    });
}

pub fn streamed_samples_equal_the_offline_ones<B: FftBackend, L: TestLayout<B>>() {
    let (base, window) =
        (StftOptions::new(12).hop_length(4), hamming_window::<B>(12, true, &Default::default()));
    for options in [
        base,
        base.hop_length(12),
        base.center(false),
        base.length(21),
        base.length(70),
        base.trim(17),
    ] {
        let (z, mut stream) =
            (random::<B, 3, L>([2, 7, 13], 1), StreamingIstft::new(window.clone(), options));
        let mut samples: Vec<Tensor<B, 2>> =
            chunks(&z).into_iter().filter_map(|chunk| stream.push(chunk)).collect();
        samples.extend(stream.finish());
        assert_l2(
            &format!("{options:?}"),
            &Tensor::cat(samples, 1),
            &istft::<B, 3, 2, L>(z, window.clone(), options),
            TOLERANCE,
        );
    }
}
