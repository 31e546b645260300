//! The cosine and sine transforms against SciPy's sums, and the centred transforms against shifts.

use std::f64::consts::PI;

use super::prelude::*;

/// The weight of input `j` in output `k`, with no norm.
fn weight(is_sine: bool, kind: DctType, [j, k, n]: [usize; 3]) -> f64 {
    let (is_first, is_last) = (j == 0, j + 1 == n);
    let [j, k, n] = [j, k, n].map(|index| index as f64);
    let (angle, counts_once) = match (is_sine, kind) {
        (false, DctType::I) => (j * k / (n - 1.0), is_first || is_last),
        (false, DctType::II) => ((j + 0.5) * k / n, false),
        (false, DctType::III) => (j * (k + 0.5) / n, is_first),
        (true, DctType::I) => ((j + 1.0) * (k + 1.0) / (n + 1.0), false),
        (true, DctType::II) => ((j + 0.5) * (k + 1.0) / n, false),
        (true, DctType::III) => ((j + 1.0) * (k + 0.5) / n, is_last),
        (_, DctType::IV) => ((j + 0.5) * (k + 0.5) / n, false),
    };
    (if is_sine { (PI * angle).sin() } else { (PI * angle).cos() })
        * if counts_once { 1.0 } else { 2.0 }
}

pub fn every_type_matches_its_definition<B: FftBackend>() {
    let x = random_real::<B, 2>([9, 3], 1);
    for (is_sine, kind) in [false, true].into_iter().flat_map(|is_sine| {
        [DctType::I, DctType::II, DctType::III, DctType::IV].map(|kind| (is_sine, kind))
    }) {
        let [forward, inverse]: [fn(_, _, FftOptions) -> Tensor<B, 2>; 2] =
            if is_sine { [dst, idst] } else { [dct, idct] };
        let (what, cropped) = (format!("{kind:?}, sine: {is_sine}"), FftOptions::dim(0).n(7));
        let expected = oracle::along(&x.values(), &[9, 3], 0, |line| {
            (0..7)
                .map(|k| (0..7).map(|j| line[j] * weight(is_sine, kind, [j, k, 7])).sum())
                .collect()
        });
        let (terms, kept) = (forward(x.clone(), kind, cropped), x.clone().narrow(0, 0, 7));
        assert_l2(&what, &terms, &expected, 1e-6);
        assert_l2(&what, &inverse(terms, kind, cropped), &kept, 2e-6);
        let terms = forward(x.clone(), kind, cropped.norm(FftNorm::Ortho));
        assert_l2(&what, &[dot(&terms, &terms)], &[dot(&kept, &kept)], 2e-6);
    }
    assert_eq!(dct(Tensor::<B, 2>::empty([0, 4], &x.device()), DctType::II, 1).dims(), [0, 4]);
    assert_refused(&["dct:", "type I", "2 points"], || {
        dct(x.clone(), DctType::I, FftOptions::dim(0).n(1))
    });
}

pub fn centred_transforms_are_shifted_ones<B: FftBackend, L: TestLayout<B>>() {
    let z = random::<Autodiff<B>, 3, L>([2, 5, 6], 1).require_grad();
    let shifted = |z| fftshift(fft2(ifftshift(z, [1, 2]), FftNorm::Ortho), [1, 2]);
    let with_gradient =
        |result: Z<_, 3, L>| (result.values(), z.grad(&probe_loss(result).backward()).unwrap());
    // Five rows gain two above and one below, and six columns lose two on the left and one on the right.
    let refitted = z.clone().narrow(2, 2, 3).pad([(0, 0), (2, 1), (0, 0)], PadMode::Constant);
    let resized = FftnOptions::from(FftNorm::Ortho).s([8, 3]);
    let (expected, actual) =
        (with_gradient(shifted(refitted)), with_gradient(centered_fft2(z.clone(), resized)));
    assert_l2("resized", &actual.0, &expected.0, 1e-6);
    assert_l2("its gradient", &actual.1, &expected.1, 1e-6);
    let spectrum = centered_fft2(z.clone(), FftNorm::Ortho);
    assert_l2("centered_fft2", &spectrum, &shifted(z.clone()), 1e-6);
    assert_l2("centered_ifft2", &centered_ifft2(spectrum, FftNorm::Ortho), &z, 1e-6);
}
