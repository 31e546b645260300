//! The Fourier transforms, and what is made of them.

use burn::prelude::*;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;

use super::{Call, Given, complex, real};

const N_FFT: usize = 400;
const ZOOMED: usize = 256;

fn sections<B: Backend>(given: &Given<B>) -> Tensor<B, 2> {
    Tensor::cat(vec![given.x(1), given.x(2).pad([(1, 0)], 1.0)], 1)
}

pub fn call<B: FftBackend>(op: &str, sizes: &[usize], first: &Given<B>) -> Option<Call<B>> {
    let window = Window::<B>::hann(N_FFT, true, &Default::default());
    let (frames, spectrum) =
        (StftOptions::new(N_FFT).hop_length(160), Tensor::<B, 3, Complex>::from_real);
    Some(match op {
        "fft" => complex(|given| fft(given.z::<3>(0), -1)),
        "ifft_middle" => complex(|given| ifft(given.z::<3>(0), 1)),
        "fft_padded" => complex(|given| fft(given.z::<3>(0), FftOptions::dim(-1).n(1024))),
        "rfft" => complex(|given| rfft(given.x::<3>(0), -1)),
        "irfft" => real(move |given| irfft(spectrum(given.x(0)), -1)),
        "hfft" => real(move |given| hfft(spectrum(given.x(0)), -1)),
        "dct" => real(|given| dct(given.x::<3>(0), DctType::II, -1)),
        "analytic_signal" => complex(|given| analytic_signal(given.x::<3>(0), -1)),
        "fft_convolve" => {
            real(|given| fft_convolve(given.x::<3>(0), given.x(1), -1, ConvolveMode::Full))
        }
        "fft2" => complex(|given| fft2(given.z::<3>(0), FftNorm::Backward)),
        "rfft2_irfft2" => real(|given| {
            let [_, rows, columns] = given.dims(0);
            let sizes = FftnOptions::dims([1, 2]).s([rows, columns]);
            irfft2(rfft2(given.x::<3>(0), FftNorm::Backward), sizes)
        }),
        "fftshift" => complex(|given| fftshift(given.z::<3>(0), [1, 2])),
        "centered_fft2" => complex(|given| centered_fft2(given.z::<3>(0), FftNorm::Ortho)),
        "fftn" => complex(|given| fftn(given.z::<4>(0), FftnOptions::dims([1, 2, 3]))),
        "stft" => complex::<B, 3>(move |given| stft(given.x::<2>(0), &window, frames)),
        "istft" => real::<B, 2>(move |given| istft(spectrum(given.x(0)), &window, frames)),
        "spectrogram" => {
            real::<B, 3>(move |given| spectrogram(given.x::<2>(0), &window, frames, 1.0))
        }
        "mel_spectrogram" => real::<B, 3>(move |given| {
            mel_spectrogram(given.x::<2>(0), &window, frames, MelOptions::new(16_000, 80))
        }),
        "griffin_lim" => {
            let settings = GriffinLimOptions::default().iterations(sizes[0]).random_start(false);
            real::<B, 2>(move |given| griffin_lim(given.x::<3>(0), &window, frames, settings))
        }
        "lfilter" => real(|given| {
            let a = given.x::<1>(2).pad([(1, 0)], 1.0);
            lfilter(given.x::<2>(0), given.x::<1>(1), a)
        }),
        "sosfilt" => real(|given| sosfilt(given.x::<2>(0), sections(given))),
        "sosfiltfilt" => real(|given| sosfiltfilt(given.x::<2>(0), sections(given), None)),
        "zoom_fft" => complex(|given| zoom_fft(given.z::<3>(0), [0.1, 0.2], ZOOMED, 1.0)),
        "nufft" => complex(|given| {
            let [_, _, rows, columns] = given.dims(0);
            Nufft::new(given.x(1), [rows, columns], 1e-5).forward(given.z::<4>(0))
        }),
        "nufft_adjoint" => {
            let modes = [sizes[0]; 2];
            complex::<B, 4>(move |given| Nufft::new(given.x(1), modes, 1e-5).adjoint(given.z(0)))
        }
        "toeplitz" => {
            let [_, _, rows, columns] = first.dims(0);
            let normal = Nufft::new(first.x(1), [rows, columns], 1e-5).toeplitz::<4>(None);
            complex(move |given| normal.apply(given.z(0)))
        }
        "density_weights" => {
            let (plan, iterations) = (Nufft::new(first.x(0), [sizes[0]; 2], 1e-5), sizes[1]);
            real(move |_| plan.density_weights(iterations))
        }
        "resample" => real(|given| resample(given.x::<2>(0), [48_000, 16_000])),
        _ => return None,
    })
}
