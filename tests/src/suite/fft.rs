//! The `fft` family against a direct DFT.

use burn_complex_fft::portable;

use super::prelude::*;
use crate::accuracy::{self, KINDS};

pub(super) const TOLERANCE: f64 = 1e-6;

fn real_parts(values: &[Complex64]) -> Vec<Complex64> {
    values.iter().map(|z| z.re.into()).collect()
}

/// Checks the four basic transforms of length `n` along `dim`.
fn check_family<B: FftBackend, L: TestLayout<B>, const D: usize>(
    dims: [usize; D],
    dim: usize,
    n: usize,
) {
    let (z, options) = (random::<B, D, L>(dims, n as u64), FftOptions::dim(dim).n(n));
    let (values, what) =
        (z.values(), |name: &str| format!("{name}, n = {n}, along {dim} of {dims:?}"));
    let expected = |transform: &dyn Fn(&[Complex64]) -> Vec<Complex64>| {
        oracle::along(&values, &dims, dim, transform)
    };

    assert_l2(&what("fft"), &fft(z.clone(), options), &expected(&|x| oracle::dft(x, n)), TOLERANCE);
    assert_l2(
        &what("ifft"),
        &ifft(z.clone(), options),
        &expected(&|x| oracle::inverse_dft(x, n)),
        TOLERANCE,
    );
    let half = expected(&|x| oracle::dft(&real_parts(x), n)[..=n / 2].to_vec());
    assert_l2(&what("rfft"), &rfft_as::<L, B, D>(z.clone().real(), options), &half, TOLERANCE);
    let real = expected(&|x| oracle::inverse_dft(&oracle::hermitian(x, n), n));
    assert_l2(&what("irfft"), &irfft(z, options), &real, TOLERANCE);
}

pub fn every_codelet<B: FftBackend, L: TestLayout<B>>() {
    for n in (1..=17).chain([31]) {
        let z = random::<B, 2, L>([3, n], 1);
        let expected = oracle::along(&z.values(), &[3, n], 1, |x| oracle::dft(x, n));
        assert_l2(&format!("n = {n}"), &fft(z, -1), &expected, TOLERANCE);
    }
}

pub fn smooth_lengths<B: FftBackend, L: TestLayout<B>>() {
    for n in [1, 2, 15, 60, 400, 1024] {
        check_family::<B, L, 2>([3, n], 1, n);
    }
}

pub fn lengths_with_large_primes<B: FftBackend, L: TestLayout<B>>() {
    // On a GPU, Rader's algorithm serves the first and the real half of the second, and Bluestein's the rest.
    for n in [37, 2 * 211, 2 * 83] {
        check_family::<B, L, 2>([3, n], 1, n);
    }
}

pub fn any_axis_cropped_or_padded<B: FftBackend, L: TestLayout<B>>() {
    check_family::<B, L, 3>([2, 64, 19], 1, 64);
    check_family::<B, L, 3>([10, 3, 4], 0, 7);
    check_family::<B, L, 2>([300, 5], 1, 24);
}

/// A CPU takes these in vectors, which reach past the last column of a matrix.
pub fn columns_of_wide_matrices<B: FftBackend, L: TestLayout<B>>() {
    check_family::<B, L, 3>([2, 128, 70], 1, 128);
    check_family::<B, L, 2>([100, 67], 0, 135);

    let mut values = random_values(2 * 128 * 72, 1);
    values.iter_mut().step_by(72).for_each(|outside| *outside = c64(f64::NAN, f64::NAN));
    let view = tensor::<B, 3, L>(&values, [2, 128, 72]).narrow(2, 1, 71);
    let mixed = Tensor::from_parts(view.clone().real(), random::<B, 3, L>(view.dims(), 2).imag());
    for view in [view.clone(), view.flip([1]), mixed] {
        let expected = oracle::along(&view.values(), &view.dims(), 1, |x| oracle::dft(x, 128));
        assert_l2("a view", &fft(view, 1), &expected, accuracy::bound(128, DType::F32));
    }
}

/// Long enough to need several passes on a GPU. The oracle checks a few bins, and the inverse the rest.
pub fn long_lengths<B: FftBackend, L: TestLayout<B>>() {
    for n in [44_100, 10_007] {
        let (z, dft) = (random::<B, 2, L>([2, n], 1), oracle::DirectDft::new(n));
        let (values, bins) = (z.values(), [0, 1, 77, n / 3, n / 2]);
        let sample = |spectrum: Vec<Complex64>| bins.map(|k| spectrum[spectrum.len() / 2 + k]);

        let spectrum = fft(z.clone(), 1);
        assert_l2(
            "fft",
            &sample(spectrum.values()),
            &bins.map(|k| dft.bin(&values[n..], k)),
            2.0 * TOLERANCE,
        );
        assert_l2("ifft", &ifft(spectrum, 1), &z, 2.0 * TOLERANCE);
        let (half, reals) = (rfft_as::<L, B, 2>(z.clone().real(), 1), real_parts(&values[n..]));
        assert_l2(
            "rfft",
            &sample(half.values()),
            &bins.map(|k| dft.bin(&reals, k)),
            2.0 * TOLERANCE,
        );
        assert_l2("irfft", &irfft(half, FftOptions::dim(1).n(n)), &z.real(), 2.0 * TOLERANCE);
    }
}

/// Real transforms whose passes have odd and even numbers of columns, and lengths in which one or two
/// factors need Rader's or Bluestein's algorithm.
pub fn long_lengths_in_every_bin<B: FftBackend, L: TestLayout<B>>() {
    for n in [2 * 19_683, 40_960, 2 * 101 * 125, 83 * 107, 67 * 71] {
        let z = random::<B, 2, L>([2, n], 1);
        let transformed = |values: Vec<Complex64>| {
            let mut bins = values;
            rustfft::FftPlanner::new().plan_fft_forward(n).process(&mut bins);
            bins
        };
        let what = |name: &str| format!("{name}, n = {n}");
        if n % 2 == 1 {
            assert_l2(&what("fft"), &fft(z.clone(), 1), &transformed(z.values()), TOLERANCE);
            continue;
        }
        let full = tensor::<B, 2, L>(&transformed(real_parts(&z.values())), [2, n]);
        let half = full.narrow(1, 0, n / 2 + 1);
        assert_l2(&what("rfft"), &rfft_as::<L, B, 2>(z.clone().real(), 1), &half, TOLERANCE);
        assert_l2(&what("irfft"), &irfft(half, 1), &z.real(), TOLERANCE);
    }
}

/// A GPU transforms a small matrix in one kernel.
pub fn small_matrices_in_one_kernel<B: FftBackend, L: TestLayout<B>>() {
    for (dims, axes) in [([5, 6, 40], [1, 2]), ([35, 3, 4], [2, 0]), ([1, 64, 32], [1, 2])] {
        let z = random::<B, 3, L>(dims, 1);
        let expected = axes.iter().fold(z.values(), |values, &axis| {
            oracle::along(&values, &dims, axis, |line| oracle::inverse_dft(line, dims[axis]))
        });
        let actual = ifftn(z, FftnOptions::dims(axes));
        assert_l2(&format!("{axes:?} of {dims:?}"), &actual, &expected, TOLERANCE);
    }
}

pub fn norms_and_hermitian_transforms<B: FftBackend, L: TestLayout<B>>() {
    let z = random::<B, 1, L>([16], 1);
    for (norm, scale) in
        [(FftNorm::Backward, 1.0), (FftNorm::Ortho, 0.25), (FftNorm::Forward, 0.0625)]
    {
        let options = FftOptions::default().n(16).norm(norm);
        assert_l2("fft", &fft(z.clone(), options), &(fft(z.clone(), 0) * scale), TOLERANCE);
        assert_l2("ifft", &(ifft(z.clone(), options) * scale), &ifft(z.clone(), 0), TOLERANCE);
        let spectrum = hfft(z.clone(), options);
        let full = oracle::hermitian(&z.values(), 16);
        assert_l2("hfft", &(spectrum.clone() / scale), &oracle::dft(&full, 16), TOLERANCE);
        assert_l2("ihfft", &ihfft_as::<L, B, 1>(spectrum, options), &full[..9].to_vec(), TOLERANCE);
    }
    assert_l2(
        "fft of reals",
        &fft_as::<L, B, 1>(z.clone().real(), 0),
        &oracle::dft(&z.real().values(), 16),
        TOLERANCE,
    );
}

pub fn several_axes<B: FftBackend, L: TestLayout<B>>() {
    let z = random::<B, 3, L>([3, 4, 6], 1);
    let first = oracle::along(&z.values(), &[3, 4, 6], 2, |x| oracle::dft(x, 8));
    let expected = oracle::along(&first, &[3, 4, 8], 0, |x| oracle::dft(x, 2));
    assert_l2(
        "s and dim",
        &fftn(z.clone(), FftnOptions::dims([2, 0]).s([8, 2])),
        &expected,
        TOLERANCE,
    );
    assert_l2("fft2", &fft2(z.clone(), FftNorm::Backward), &fft(fft(z.clone(), 1), 2), TOLERANCE);
    assert_l2("ifftn", &ifftn(fftn(z.clone(), FftNorm::Ortho), FftNorm::Ortho), &z, TOLERANCE);

    let x = z.real();
    assert_l2(
        "rfft2",
        &rfft2_as::<L, B, 3>(x.clone(), FftNorm::Backward),
        &fft(rfft(x.clone(), 2), 1),
        TOLERANCE,
    );
    assert_l2("irfftn", &irfftn(rfftn_as::<L, B, 3>(x.clone(), [2, 1]), [2, 1]), &x, TOLERANCE);
    assert_l2(
        "hfft2",
        &hfft2(ihfft2_as::<L, B, 3>(x.clone(), FftNorm::Backward), FftNorm::Backward),
        &x,
        TOLERANCE,
    );
}

pub fn shifts_and_frequencies<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    let frequencies = fftfreq::<B>(5, 0.1, &device);
    assert_each("fftfreq", &frequencies, &[0.0, 2.0, 4.0, -4.0, -2.0], 1e-6);
    assert_each("rfftfreq", &rfftfreq::<B>(5, 0.1, &device), &[0.0, 2.0, 4.0], 1e-6);
    assert_each("fftshift", &fftshift(frequencies, [0]), &[-4.0, -2.0, 0.0, 2.0, 4.0], 1e-6);
    let z = random::<B, 3, L>([3, 1, 4], 1);
    assert_each("ifftshift", &ifftshift(fftshift(z.clone(), 0..3), [0, 1, -1]), &z, 0.0);
    assert_eq!([1, 11, 127, 4099].map(next_fast_len), [1, 12, 128, 4116]);
}

pub fn known_pitfalls<B: FftBackend, L: TestLayout<B>>() {
    let device = Default::default();
    let three = rfft_as::<L, B, 1>(Tensor::from_floats([1.0, 2.0, 3.0], &device), 0);
    assert_each("three points", &three, &[c64(6.0, 0.0), c64(-1.5, 0.866_025_4)], 1e-6);

    let half = vector::<B, L>(&[c64(1.0, 5.0), c64(2.0, 1.0), c64(3.0, 7.0)]);
    assert_l2("even", &irfft(half.clone(), FftOptions::dim(0).n(4)), &[2.0, -1.0, 0.0, 0.0], 1e-6);
    assert_l2(
        "odd",
        &irfft(half, FftOptions::dim(0).n(5)),
        &[2.2, -2.549_828, 2.351_451, -2.504_237, 1.502_615],
        1e-6,
    );
    let constant = irfft(
        vector::<B, L>(&[c64(1.0, 100.0)]),
        FftOptions::dim(0).n(8192).norm(FftNorm::Forward),
    );
    assert_each("imaginary bin 0", &constant, &vec![Complex64::ONE; 8192], 1e-6);

    let rows = Tensor::<B, 2>::from_floats([[1.0, 2.0]], &device).repeat_dim(0, 65_536);
    let spectra = rfft_as::<L, B, 2>(rows.clone(), 1);
    assert_l2("many rows", &spectra, &[3.0, -1.0].values().repeat(65_536), 0.0);
    assert_l2("many rows back", &irfft(spectra, 1), &rows, 0.0);

    for n in [4096, 16_384, 65_536] {
        let impulse = rfft_as::<L, B, 1>(Tensor::ones([1], &device), FftOptions::dim(0).n(n));
        assert_each("impulse", &impulse, &vec![Complex64::ONE; n / 2 + 1], 1e-6);
    }
}

pub fn bad_arguments_are_refused<B: FftBackend, L: TestLayout<B>>() {
    let z = || random::<B, 2, L>([1, 4], 1);
    assert_refused(&["fft:", "n must", "0"], || fft(z(), FftOptions::dim(1).n(0)));
    assert_refused(&["ifft:", "dim -3", "rank 2"], || ifft(z(), -3));
    assert_refused(&["irfft:", "length 1", "set n"], || irfft(z(), 0));
    assert_refused(&["fftn:", "twice"], || fftn(z(), [1, -1]));
    assert_refused(&["fftn:", "[4]", "same length"], || {
        fftn(z(), FftnOptions::dims([0, 1]).s([4]))
    });
    assert_refused(&["fft:", "limit"], || fft(z(), FftOptions::dim(1).n(MAX_FFT_LEN + 1)));
    assert_refused(&["fftshift:", "dim 2"], || fftshift(z(), [2]));
}

pub fn the_portable_path<B: FftBackend, L: TestLayout<B>>() {
    for n in [1, 12, 35, 17] {
        let options = FftOptions::dim(0).n(n).norm(FftNorm::Ortho);
        let z = random::<Autodiff<B>, 2, L>([14, 3], 1).require_grad();
        let compare = |name: &str, actual: Z<_, 2, Split>, expected: Z<_, 2, Split>| {
            assert_l2(&format!("{name}, n = {n}"), &actual, &expected, TOLERANCE);
            let [actual, expected] =
                [actual, expected].map(|output| z.grad(&probe_loss(output).backward()).unwrap());
            assert_l2(&format!("gradient of {name}, n = {n}"), &actual, &expected, TOLERANCE);
        };
        compare(
            "fft",
            portable::fft(z.clone(), options).into_layout(),
            fft(z.clone(), options).into_layout(),
        );
        compare(
            "ifft",
            portable::ifft(z.clone(), options).into_layout(),
            ifft(z.clone(), options).into_layout(),
        );
        compare("rfft", portable::rfft(z.clone().real(), options), rfft(z.clone().real(), options));
        compare(
            "irfft",
            Tensor::from_real(portable::irfft(z.clone(), options)),
            Tensor::from_real(irfft(z.clone(), options)),
        );
    }
}

pub fn the_accuracy_bounds_hold<B: FftBackend, L: TestLayout<B>>() {
    for (kind, n) in KINDS.into_iter().zip([4096, 2187, 2 * 1009, 31 * 31]) {
        let error = accuracy::error::<B, L>(kind, n, DType::F32);
        assert!(error <= accuracy::bound(n, DType::F32), "{kind:?} of {n}: {error:e}");
    }
}
