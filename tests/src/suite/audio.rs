//! Resampling, mel spectrograms and Griffin–Lim.

use std::f64::consts::PI;

use super::prelude::*;
use crate::matrices::Dense;

/// The weight of each sample in each output, from torchaudio's description of its filter.
fn resampling_matrix([from, to]: [usize; 2], samples: usize) -> Dense {
    let cutoff = 0.99 * from.min(to) as f64;
    Dense::of([samples, (samples * to).div_ceil(from)], |sample, output| {
        let t =
            ((sample as f64 / from as f64 - output as f64 / to as f64) * cutoff).clamp(-6.0, 6.0);
        let sinc = if t == 0.0 { 1.0 } else { (PI * t).sin() / (PI * t) };
        (sinc * (PI * t / 12.0).cos().powi(2) * cutoff / from as f64).into()
    })
}

pub fn resampling_matches_its_definition<B: FftBackend>() {
    for (rates, samples) in
        [([48_000, 16_000], 100), ([8000, 22_050], 41), ([44_100, 16_001], 700), ([2, 1], 1)]
    {
        let x = random_real::<Autodiff<B>, 2>([samples, 2], 1).transpose().require_grad();
        let (resampled, matrix) = (resample(x.clone(), rates), resampling_matrix(rates, samples));
        assert_l2(
            &format!("{rates:?}"),
            &resampled,
            &(&Dense { size: x.dims(), values: x.values() } * &matrix).values,
            1e-6,
        );
        let cotangent = random_real::<Autodiff<B>, 2>(resampled.dims(), 2);
        let expected = &Dense { size: cotangent.dims(), values: cotangent.values() } * &matrix.h();
        assert_l2(
            &format!("the gradient of {rates:?}"),
            &x.grad(&(resampled * cotangent).backward()).unwrap(),
            &expected.values,
            1e-6,
        );
    }
    assert_eq!(
        resample(Tensor::<B, 2>::empty([0, 10], &Default::default()), [2, 3]).dims(),
        [0, 15]
    );
}

pub fn mel_spectrograms_are_filtered_spectrograms<B: FftBackend>() {
    let device = Default::default();
    // On Slaney's scale below 1 kHz, these triangles have their corners on every second bin.
    let even = MelOptions::new(1600, 3).scale(MelScale::Slaney);
    let expected = Dense::of([9, 3], |bin, mel| {
        (1.0 - bin.abs_diff(2 * mel + 2) as f64 / 2.0).max(0.0).into()
    });
    assert_l2("one height", &mel_filter_bank::<B>(16, even, &device), &expected.values, 1e-6);
    assert_l2(
        "one area",
        &(mel_filter_bank::<B>(16, even.equal_areas(true), &device) * 200.0),
        &expected.values,
        1e-6,
    );

    // The last bin of an odd length lies below the Nyquist frequency.
    let odd = mel_filter_bank::<B>(9, MelOptions::new(16_000, 2), &device).narrow(1, 1, 1);
    assert_l2("odd", &odd, &[0.0, 0.4012, 0.8989, 0.5394, 0.1798], 1e-4);
    assert_refused(&["mel_filter_bank:", "n_mels", "67108864"], || {
        mel_filter_bank::<B>(400, MelOptions::new(16_000, 1 << 26), &device)
    });

    // So many that some fall between two bins.
    let (mel, options) = (MelOptions::new(8000, 20).f_min(50.0).power(1.0), StftOptions::new(32));
    let (x, window) = (
        random_real::<Autodiff<B>, 2>([2, 100], 1).require_grad(),
        Window::hann(32, true, &device),
    );
    let with_gradient = |mels: Tensor<_, 3>| {
        (mels.values(), x.grad(&(mels.clone() * random_real(mels.dims(), 2)).backward()).unwrap())
    };
    let bank = mel_filter_bank(32, mel, &device).transpose().unsqueeze();
    let composed = || {
        let levels: Tensor<_, 3> = spectrogram(x.clone(), &window, options, 1.0);
        Z::<_, 3, Split>::from_real(bank.clone()).matmul_real(levels).real()
    };
    // On NdArray, the gradient of Burn's own logarithm is only approximate.
    let logarithms = Z::<_, 3, Split>::from_real(composed().clamp_min(0.5)).log().real();
    for (mel, expected) in [(mel, composed()), (mel.log(0.5), logarithms)] {
        let expected = with_gradient(expected);
        let actual = with_gradient(mel_spectrogram(x.clone(), &window, options, mel));
        assert_l2(&format!("{mel:?}"), &actual.0, &expected.0, 1e-6);
        assert_l2("its gradient", &actual.1, &expected.1, 2e-6);
    }
}

pub fn whispers_features_follow_its_recipe<B: FftBackend>() {
    // A loud clip and a faint one, which both end in silence.
    let gains = Tensor::<B, 2>::from_floats([[1.0], [1e-3]], &Default::default());
    let audio =
        (random_real::<B, 2>([2, 1000], 1) * gains).pad([(0, 0), (0, 700)], PadMode::Constant);
    let mel = MelOptions::new(16_000, 80).scale(MelScale::Slaney).equal_areas(true);
    let window = Window::hann(400, true, &audio.device());
    let levels: Tensor<B, 3> =
        mel_spectrogram(audio.clone(), window, StftOptions::new(400).hop_length(160), mel);
    let decades: Vec<_> =
        levels.narrow(2, 0, 10).values().iter().map(|level| level.re.max(1e-10).log10()).collect();
    let expected = decades.chunks(800).flat_map(|clip| {
        let floor = clip.iter().copied().fold(f64::MIN, f64::max) - 8.0;
        clip.iter().map(move |decade| Complex64::from((decade.max(floor) + 4.0) / 4.0))
    });
    assert_l2("whisper_log_mel", &whisper_log_mel(audio, 80), &expected.collect::<Vec<_>>(), 2e-6);
}

pub fn griffin_lim_approaches_the_magnitudes<B: FftBackend>() {
    let chirp: Vec<_> =
        (0..203).map(|at| Complex64::from((0.004 * f64::from(at * at)).sin())).collect();
    let x = vector::<B, Split>(&chirp).real();
    let (window, options) = (Window::hann(32, true, &x.device()), StftOptions::new(32).length(203));
    let levels = |x: Tensor<B, 1>| -> Tensor<B, 2> { spectrogram(x, &window, options, 1.0) };
    let [before, after] = [0, 12].map(|iterations| {
        let settings = GriffinLimOptions::default().iterations(iterations).random_start(false);
        l2_error(
            &levels(griffin_lim(levels(x.clone()).square(), &window, options, settings)).values(),
            &levels(x.clone()).values(),
        )
    });
    assert!(before > 0.6 && after < 0.25, "{before}, {after}");

    let (magnitudes, angles) = stft::<B, 1, 2, _>(x.clone(), &window, options).into_polar();
    let settings = GriffinLimOptions::default().power(1.0).iterations(2);
    let found: Tensor<B, 1> = griffin_lim_from(magnitudes, angles, &window, options, settings);
    assert_l2("from its own angles", &found, &x, 1e-4);
}

pub fn bad_arguments_are_refused<B: FftBackend>() {
    let x = || random_real::<B, 1>([100], 1);
    let (window, options) = (Window::hann(32, true, &x().device()), StftOptions::new(32));
    assert_refused(&["resample:", "[0, 8000]"], || resample(x(), [0, 8000]));
    assert_refused(&["resample:", "[1000003, 7]", "stages"], || resample(x(), [1_000_003, 7]));
    assert_refused(&["resample:", "rolloff", "1.5"], || {
        resample(x(), ResampleOptions::new(2, 1).rolloff(1.5))
    });
    let mels = |options, mel| mel_spectrogram::<B, 1, 2>(x(), &window, options, mel);
    assert_refused(&["mel_spectrogram:", "f_min = 5000"], || {
        mels(options, MelOptions::new(8000, 4).f_min(5000.0))
    });
    assert_refused(&["mel_spectrogram:", "n_mels"], || mels(options, MelOptions::new(8000, 0)));
    assert_refused(&["mel_spectrogram:", "floor", "got 0"], || {
        mels(options, MelOptions::new(8000, 4).log(0.0))
    });
    assert_refused(&["mel_spectrogram:", "one-sided"], || {
        mels(options.onesided(false), MelOptions::new(8000, 4))
    });
    let restore = |options, settings| {
        griffin_lim::<B, 2, 1>(random_real([17, 13], 1), &window, options, settings)
    };
    assert_refused(&["griffin_lim:", "momentum", "1"], || {
        restore(options, GriffinLimOptions::default().momentum(1.0))
    });
    assert_refused(&["griffin_lim:", "[17, 13]", "length"], || {
        restore(options.length(64), GriffinLimOptions::default())
    });
}
