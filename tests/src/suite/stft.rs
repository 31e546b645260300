//! The short-time transforms and their windows.

use burn_complex::backend::{ComplexTensorBackend, Format};
use burn_complex_fft::portable;

use super::fft::TOLERANCE;
use super::fft_properties::assert_adjoint;
use super::prelude::*;

fn hamming<B: Backend>(len: usize) -> Tensor<B, 1> {
    hamming_window(len, true, &Default::default())
}

/// `[n, frames]` of one signal, straight from the definition. `beyond` gives the padding.
fn direct_stft(
    signal: &[Complex64],
    window: &[Complex64],
    hop: usize,
    pad: usize,
    beyond: fn(isize, isize) -> Option<isize>,
) -> Vec<Complex64> {
    let (n, len) = (window.len(), signal.len() as isize);
    let frames = (signal.len() + 2 * pad - n) / hop + 1;
    let sample = |at: isize| match (0..len).contains(&at) {
        true => signal[at as usize],
        false => beyond(at, len).map_or(Complex64::ZERO, |at| signal[at as usize]),
    };
    let framed = (0..n * frames).map(|at| {
        window[at / frames] * sample((at % frames * hop + at / frames) as isize - pad as isize)
    });
    oracle::along(&framed.collect::<Vec<_>>(), &[n, frames], 0, |frame| oracle::dft(frame, n))
}

pub fn every_padding_mode<B: FftBackend, L: TestLayout<B>>() {
    type Beyond = fn(isize, isize) -> Option<isize>;
    let modes: [(PadMode, Beyond); 4] = [
        (PadMode::Reflect, |at, len| Some(if at < 0 { -at } else { 2 * len - 2 - at })),
        (PadMode::Constant, |_, _| None),
        (PadMode::Replicate, |at, len| Some(at.clamp(0, len - 1))),
        (PadMode::Circular, |at, len| Some(at.rem_euclid(len))),
    ];
    let (x, window) = (random_real::<B, 1>([45], 1), hamming::<B>(16));
    for (mode, beyond) in modes {
        let options = StftOptions::new(16).hop_length(5).pad_mode(mode);
        let spectrum: Z<B, 2, L> = stft_as(x.clone(), window.clone(), options);
        assert_eq!(spectrum.dims(), [9, 10]);
        let expected = direct_stft(&x.values(), &window.values(), 5, 8, beyond);
        assert_l2(&format!("{mode:?}"), &spectrum, &expected[..90].to_vec(), TOLERANCE);
        assert_adjoint::<B, L, 2, 3>(&format!("{mode:?}"), [2, 45], |z| {
            stft_as(z.real(), hamming(16), options)
        });
    }
}

pub fn complex_signals_and_short_windows<B: FftBackend, L: TestLayout<B>>() {
    let (z, window) = (random::<B, 1, L>([50], 1), hamming::<B>(6));
    let centred = [vec![Complex64::ZERO; 4], window.values(), vec![Complex64::ZERO; 5]].concat();
    let options = StftOptions::new(15).hop_length(4).win_length(6).center(false).normalized(true);
    let spectrum: Z<B, 2, L> = stft(z.clone(), window.clone(), options);
    assert_l2(
        "uncentred",
        &(spectrum * 15f64.sqrt()),
        &direct_stft(&z.values(), &centred, 4, 0, |_, _| None),
        TOLERANCE,
    );

    let options = options.align_to_window(true);
    let aligned: Z<B, 2, L> = stft(z.clone(), window.clone(), options);
    assert_eq!(aligned.dims(), [15, 12]);
    assert_l2("aligned", &istft_complex::<B, 2, 1, L>(aligned, window, options), &z, TOLERANCE);
    assert_adjoint::<B, L, 2, 3>("complex stft", [2, 30], |z| {
        stft(z, hamming(6), options.align_to_window(false).center(true))
    });
    assert_adjoint::<B, L, 3, 2>("complex istft", [2, 15, 5], |z| {
        istft_complex(z, hamming(6), options)
    });
}

pub fn round_trips<B: FftBackend, L: TestLayout<B>>() {
    // Many tiles, a large prime, heavy overlap, and a frame too long for one tile.
    for (n, hop, len) in [(20, 5, 3000), (74, 30, 400), (32, 1, 90), (40_000, 15_000, 50_000)] {
        let (x, window) = (random_real::<B, 3>([2, 1, len], 1), Window::new(hamming(n)));
        let options = StftOptions::new(n).hop_length(hop).length(len);
        let spectrum: Z<B, 4, L> = stft_as(x.clone(), &window, options);
        assert_eq!(spectrum.dims(), [2, 1, n / 2 + 1, len / hop + 1]);
        let packed = tensor::<B, 4, L>(&spectrum.values(), spectrum.dims());
        for spectrum in [spectrum, packed] {
            assert_l2(
                &format!("{n}/{hop}"),
                &istft::<B, 4, 3, L>(spectrum, &window, options),
                &x,
                2.0 * TOLERANCE,
            );
        }
    }
}

type ShortTime<B, L> = dyn Fn(Z<B, 2, L>, Tensor<B, 1>) -> Z<B, 2, Split>;

/// The portable path is differentiated by Burn, and so checks the hand-written gradients.
pub fn gradients_match_the_portable_path<B: FftBackend, L: TestLayout<B>>() {
    let compare = |name: &str,
                   dims: [usize; 2],
                   native: &ShortTime<Autodiff<B>, L>,
                   portable: &ShortTime<Autodiff<B>, L>| {
        let [native, portable] = [native, portable].map(|transform| {
            let (z, window) =
                (random::<_, 2, L>(dims, 1).require_grad(), hamming(10).require_grad());
            let output = transform(z.clone(), window.clone());
            let grads = probe_loss(output.clone()).backward();
            [
                output.values(),
                z.grad(&grads).unwrap().values(),
                window.grad(&grads).unwrap().values(),
            ]
        });
        native.iter().zip(&portable).for_each(|(a, b)| assert_l2(name, a, b, 5.0 * TOLERANCE));
    };
    let options = StftOptions::new(12).hop_length(4);
    compare(
        "stft",
        [2, 30],
        &move |z, window| {
            stft_as::<L, _, 2, 3>(z.real(), window, options).flatten(0, 1).into_layout()
        },
        &move |z, window| portable::stft::<_, 2, 3, _>(z.real(), window, options).flatten(0, 1),
    );
    // So short a signal makes the two margins copy the same samples.
    for mode in [PadMode::Reflect, PadMode::Replicate, PadMode::Circular] {
        let options = options.pad_mode(mode);
        compare(
            "padding",
            [2, 8],
            &move |z, window| stft::<_, 2, 3, _>(z, window, options).flatten(0, 1).into_layout(),
            &move |z, window| {
                portable::stft::<_, 2, 3, _>(z, window, options).flatten(0, 1).into_layout()
            },
        );
    }
    // Frames that overlap this much are added in the GPU's main memory.
    let options_of_many = StftOptions::new(18).hop_length(1);
    compare(
        "many frames",
        [2, 21],
        &move |z, window| {
            stft::<_, 2, 3, _>(z, window, options_of_many).flatten(0, 1).into_layout()
        },
        &move |z, window| {
            portable::stft::<_, 2, 3, _>(z, window, options_of_many).flatten(0, 1).into_layout()
        },
    );
    for (bins, options) in [(7, options), (12, options.length(24)), (7, options.length(9))] {
        compare(
            "istft",
            [bins, 6],
            &move |z, window| {
                Tensor::from_real(
                    istft::<_, 2, 1, L>(z, window, options.onesided(bins == 7)).unsqueeze(),
                )
            },
            &move |z, window| {
                Tensor::from_real(portable::istft::<_, 2, 1, L>(z, window, options).unsqueeze())
            },
        );
    }
}

/// Burn gives wrong strides to a view that gains two such axes, so the gradient must not be one.
pub fn gradients_survive_added_axes<B: FftBackend, L: TestLayout<B>>() {
    let (x, options) = (random_real::<B, 2>([3, 30], 1), StftOptions::new(12).hop_length(4));
    let loss = |x| probe_loss(stft_as::<L, _, 2, 3>(x, hamming(10), options));
    let flat = Tensor::<Autodiff<B>, 2>::from_inner(x.clone()).require_grad();
    let deep = Tensor::<Autodiff<B>, 4>::from_inner(x.reshape([3, 30, 1, 1])).require_grad();
    let squeezed = deep.clone().squeeze_dim::<3>(3).squeeze_dim::<2>(2);
    let expected = flat.grad(&loss(flat.clone()).backward()).unwrap();
    assert_l2("gradient", &deep.grad(&loss(squeezed).backward()).unwrap(), &expected, TOLERANCE);
}

pub fn known_pitfalls<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    let (x, flat) = (random_real::<B, 1>([500], 1), rectangular_window::<B>(256, &device));
    let options = StftOptions::new(256).hop_length(128).center(false).length(500);
    let spectrum: Z<B, 2, L> = stft_as(x.clone(), flat.clone(), options);
    assert_l2(
        "zeros past the frames",
        &istft::<B, 2, 1, L>(spectrum, flat, options),
        &x.slice_fill(384.., 0.0),
        TOLERANCE,
    );

    // Padded by hand, so that the inverse must only trim.
    let (x, hann) = (random_real::<B, 1>([128], 2), hann_window::<B>(16, true, &device));
    let options = StftOptions::new(16).hop_length(4).center(false);
    let spectrum: Z<B, 2, L> = stft_as(x.clone().pad([(6, 6)], 0.0), hann.clone(), options);
    assert_eq!(spectrum.dims(), [9, 32]);
    assert_l2(
        "trimmed",
        &istft::<B, 2, 1, L>(spectrum.clone(), hann.clone(), options.trim(6)),
        &x,
        TOLERANCE,
    );
    assert_refused(&["istft:", "sample 0", "center(true)"], || {
        istft::<B, 2, 1, L>(spectrum, hann, options)
    });
}

pub fn bad_arguments_are_refused<B: FftBackend, L: TestLayout<B>>() {
    let options = StftOptions::new(32);
    let forward =
        |len, window, options| stft::<B, 1, 2, _>(random_real([len], 1), hamming(window), options);
    assert_refused(&["stft:", "10 samples", "17"], || forward(10, 32, options));
    assert_refused(&["stft:", "31 samples", "32"], || forward(31, 32, options.center(false)));
    assert_refused(&["stft:", "hop_length"], || forward(99, 32, options.hop_length(0)));
    assert_refused(&["stft:", "win_length 40"], || forward(99, 40, options));
    assert_refused(&["stft:", "16", "32 values"], || forward(99, 32, options.win_length(16)));
    assert_refused(&["stft:", "one-sided"], || {
        stft::<B, 1, 2, _>(random::<B, 1, L>([99], 1), hamming(32), options.onesided(true))
    });

    let inverse = |bins, options| istft::<B, 2, 1, L>(random([bins, 4], 1), hamming(32), options);
    assert_refused(&["istft:", "16 bins", "17"], || inverse(16, options));
    assert_refused(&["istft:", "hop_length 33"], || inverse(17, options.hop_length(33)));
    assert_eq!(
        stft::<B, 2, 3, _>(random_real([0, 64], 1), hamming(32), options).dims(),
        [0, 17, 9]
    );
}

pub fn windows<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    assert_l2("hann", &hann_window::<B>(5, false, &device), &[0.0, 0.5, 1.0, 0.5, 0.0], 1e-7);
    assert_l2("hamming", &hamming_window::<B>(4, true, &device), &[0.08, 0.54, 1.0, 0.54], 1e-7);
    assert_l2("blackman", &blackman_window::<B>(4, true, &device), &[0.0, 0.34, 1.0, 0.34], 1e-7);
    assert_l2("bartlett", &bartlett_window::<B>(4, true, &device), &[0.0, 0.5, 1.0, 0.5], 1e-7);
    let kaiser = [5.277_344e-5, 0.215_672_74, 1.0, 0.215_672_74];
    assert_each("kaiser", &kaiser_window::<B>(4, true, 12.0, &device), &kaiser, 1e-6);
    assert_each("one point", &hann_window::<B>(1, false, &device), &[1.0], 0.0);

    let inverse = |weights: [f64; 2]| {
        let (window, options) = (Window::<B>::from_values(&weights, &device), StftOptions::new(2));
        istft::<B, 2, 1, L>(
            vector(&[3.0, -1.0].values()).reshape([2, 1]),
            window,
            options.hop_length(2).center(false),
        )
    };
    assert_each("own weights", &inverse([0.5, 4.0]), &[2.0, 0.5], 1e-6);
    assert_refused(&["istft:", "at sample 1"], || inverse([1.0, 0.0]));
}

pub fn spectrograms_are_powers_of_magnitudes<B: FftBackend, L: TestLayout<B>>() {
    let is_split = <<L as Layout<B>>::Backend as ComplexTensorBackend>::FORMAT == Format::Split;
    let cases = if is_split { [(16, 1.0), (15, 2.0)] } else { [(16, 0.3), (17, 3.0)] };
    for (n, power) in cases {
        let options = StftOptions::new(n).hop_length(5).normalized(true);
        let [actual, expected] = [true, false].map(|is_direct| {
            let signal = random_real::<Autodiff<B>, 2>([2, 45], 1).require_grad();
            let window = hamming::<Autodiff<B>>(n).require_grad();
            let levels: Tensor<_, 3> = match is_direct {
                true => spectrogram(signal.clone(), window.clone(), options, power),
                false => stft_as::<L, _, 2, 3>(signal.clone(), window.clone(), options)
                    .magnitude()
                    .powf_scalar(power),
            };
            let grads = (levels.clone() * random_real(levels.dims(), 2)).sum().backward();
            [
                levels.values(),
                signal.grad(&grads).unwrap().values(),
                window.grad(&grads).unwrap().values(),
            ]
        });
        for (actual, expected) in actual.iter().zip(&expected) {
            assert_l2(&format!("power {power}"), actual, expected, 1e-5);
        }

        let silence = Tensor::<Autodiff<B>, 2>::zeros([2, 45], &Default::default()).require_grad();
        let levels: Tensor<_, 3> = spectrogram(silence.clone(), hamming(n), options, power);
        let grad = silence.grad(&levels.clone().sum().backward()).unwrap();
        assert!(
            [levels.values(), grad.values()].concat().iter().all(|value| *value == Complex64::ZERO)
        );
    }
    assert_refused(&["spectrogram:", "power", "got 0"], || -> Tensor<B, 2> {
        spectrogram(random_real::<B, 1>([45], 1), hamming(16), StftOptions::new(16), 0.0)
    });
}

/// In the margins that the inverse trims, the squares of this window are subnormal.
pub fn a_narrow_window_has_finite_gradients<B: FftBackend, L: TestLayout<B>>() {
    let gaussian: Vec<_> = (0..16).map(|at| (-0.75 * f64::from(at - 8).powi(2)).exp()).collect();
    let window = Window::<Autodiff<B>>::from_values(&gaussian, &Default::default());
    let spectrum = random::<Autodiff<B>, 2, L>([9, 6], 1).require_grad();
    let signal: Tensor<_, 1> = istft(spectrum.clone(), &window, StftOptions::new(16).hop_length(2));
    let grad = spectrum.grad(&signal.backward()).unwrap().values();
    assert!(
        grad.iter().all(|value| value.is_finite()) && grad.iter().any(|value| value.norm() > 0.01)
    );
}
