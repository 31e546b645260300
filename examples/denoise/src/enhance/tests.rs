//! With a fixed gate for a network, which like a trained one expects unit power.

use burn::backend::Flex;
use burn_complex::prelude::*;

use super::*;
use crate::noise::{mix, noise};

const RATE: u32 = 2000;
/// Two seconds, and no whole number of frames.
const LEN: usize = 4001;

fn clean(noisy: &[f32]) -> Vec<f32> {
    let model = Denoiser::<Flex>::new(RATE, &Default::default(), |noisy| {
        let power = noisy.clone().magnitude_squared().square();
        noisy.mul_real(power.clone() / (power + 1000.0))
    });
    enhance(&model, noisy).unwrap()
}

/// Beeps, and the same in noise at 5 dB.
fn beeps() -> [Vec<f32>; 2] {
    let beep = |at: usize| (0.7 * at as f32).sin() * (0.008 * at as f32).sin().max(0.0);
    let speech: Vec<_> = (0..LEN).map(beep).collect();
    let noisy = mix(&speech, &noise(LEN, RATE, 0), 0.35, 5.0);
    [speech, noisy]
}

/// In decibels. Unlike SI-SNR, it counts a wrong level as an error.
fn snr(estimate: &[f32], speech: &[f32]) -> f64 {
    let error: Vec<_> = estimate.iter().zip(speech).map(|(a, b)| a - b).collect();
    10.0 * (dot(speech, speech) / dot(&error, &error)).log10()
}

/// `cleaned` must be nearly as good as the beeps are when cleaned alone.
#[track_caller]
fn assert_as_good(cleaned: &[f32], gain: f32) {
    let [speech, noisy] = beeps();
    let alone = snr(&clean(&noisy), &speech);
    assert!(alone > snr(&noisy, &speech) + 5.0, "the gate reaches only {alone} dB");
    let here = snr(cleaned, &scaled(&speech, gain));
    assert!(here > alone - 1.0, "{here} dB at a gain of {gain}, but {alone} dB alone");
}

#[test]
fn a_quiet_passage_is_cleaned_like_a_loud_one() {
    let [_, noisy] = beeps();
    for gains in [[1.0, 0.01, 1.0], [1e-4, 1.0, 0.1]] {
        let cleaned = clean(&gains.map(|gain| scaled(&noisy, gain)).concat());
        for (passage, gain) in cleaned.chunks(LEN).zip(gains) {
            assert_as_good(passage, gain);
        }
    }
}

#[test]
fn the_offset_of_a_loud_passage_stays_out_of_a_quiet_one() {
    let [_, noisy] = beeps();
    let raised: Vec<_> = noisy.iter().map(|sample| sample + 0.1).collect();
    assert_as_good(&clean(&[&raised[..], &scaled(&raised, 0.01)].concat())[LEN..], 0.01);
}

#[test]
fn a_fade_is_followed() {
    let [_, noisy] = beeps();
    let gain = |at: usize| 0.01f32.powf(at as f32 / (3 * LEN) as f32);
    let fading: Vec<_> = noisy.repeat(3).iter().enumerate().map(|(at, x)| x * gain(at)).collect();
    let raised: Vec<_> = clean(&fading).iter().enumerate().map(|(at, x)| x / gain(at)).collect();
    assert_as_good(&raised[2 * LEN..], 1.0);
}

#[test]
fn a_bang_spoils_nothing_around_it() {
    let [_, noisy] = beeps();
    let bang = scaled(&noise(100, RATE, 2), 50.0);
    let cleaned = clean(&[&noisy[..], &bang, &noisy].concat());
    assert_as_good(&cleaned[..LEN], 1.0);
    assert_as_good(&cleaned[LEN + bang.len()..], 1.0);
}

#[test]
fn silence_stays_silent_up_to_the_onset() {
    let ([_, noisy], silence) = (beeps(), vec![0.0; 2 * LEN]);
    let cleaned = clean(&[&silence[..], &noisy, &silence].concat());
    assert!(cleaned[..2 * LEN] == silence && cleaned[3 * LEN..] == silence);
    assert_as_good(&cleaned[2 * LEN..3 * LEN], 1.0);
}

#[test]
fn a_long_pause_is_not_turned_up() {
    let [speech, _] = beeps();
    let hiss = scaled(&noise(4 * LEN, RATE, 0), 0.01);
    let noisy = mix(&[vec![0.0; 3 * LEN], speech.clone()].concat(), &hiss, 1.0, 0.0);
    let cleaned = clean(&noisy);
    let [before, after] = [&noisy, &cleaned].map(|all| dot(&all[..3 * LEN], &all[..3 * LEN]));
    assert!(after < 0.5 * before, "{before} became {after}");
    assert!(snr(&cleaned[3 * LEN..], &centred(&speech)) > 20.0);
}

#[test]
fn any_length_and_any_scale_give_numbers() {
    for (len, gain) in [(0, 1.0), (1, 1.0), (2, 1.0), (1025, 1e-30), (2049, 1e30)] {
        let cleaned = clean(&scaled(&beeps()[1][..len], gain));
        assert!(cleaned.len() == len && cleaned.iter().all(|sample| sample.is_finite()), "{len}");
    }
}
