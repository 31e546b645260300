//! Identities that must hold for any input, on seeded shapes.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::fft::TOLERANCE;
use super::prelude::*;

/// Shapes, axes and transform lengths.
fn cases(count: usize, seed: u64) -> impl Iterator<Item = ([usize; 3], usize, usize)> {
    let mut rng = StdRng::seed_from_u64(seed);
    (0..count).map(move |_| {
        let (mut dims, dim) = ([0; 3].map(|_| rng.random_range(1..6)), rng.random_range(0..3));
        dims[dim] = rng.random_range(2..90);
        (dims, dim, rng.random_range(1..90))
    })
}

pub fn round_trips_parseval_and_layouts<B: FftBackend, L: TestLayout<B>>() {
    for (dims, dim, _) in cases(4, 1) {
        let (z, options) =
            (random::<B, 3, L>(dims, 1), FftOptions::dim(dim).n(dims[dim]).norm(FftNorm::Ortho));
        let (spectrum, what) = (fft(z.clone(), options), format!("{dims:?} along {dim}"));
        assert_l2(&what, &[dot(&spectrum, &spectrum)], &[dot(&z, &z)], TOLERANCE);
        assert_l2(&what, &fft(z.clone().into_layout::<Split>(), options), &spectrum, TOLERANCE);
        assert_l2(&what, &ifft(spectrum, options), &z, TOLERANCE);
        assert_l2(
            &what,
            &irfft(rfft_as::<L, B, 3>(z.clone().real(), options), options),
            &z.real(),
            TOLERANCE,
        );
    }
}

/// Asserts `⟨A·x, c⟩ = ⟨x, Aᴴ·c⟩`, where autodiff supplies `Aᴴ·c`.
pub(super) fn assert_adjoint<B: FftBackend, L: TestLayout<B>, const D: usize, const D2: usize>(
    what: &str,
    dims: [usize; D],
    linear: impl Fn(Z<Autodiff<B>, D, L>) -> Z<Autodiff<B>, D2, L>,
) {
    let leaf = random::<Autodiff<B>, D, L>(dims, 1).require_grad();
    let pulled = leaf.grad(&probe_loss(linear(leaf.clone())).backward()).unwrap();
    assert_eq!(pulled.dims(), dims, "{what}");
    for seed in [2, 3] {
        let x = random::<Autodiff<B>, D, L>(dims, seed);
        let image = linear(x.clone()).values();
        let (forward, backward) =
            (dot(&image, &random_values(image.len(), COTANGENT_SEED)), dot(&x, &pulled));
        assert!(
            (forward - backward).abs() <= 1e-5 * dot(&image, &image).sqrt(),
            "{what}: {forward} and {backward}"
        );
    }
}

pub fn gradients_are_adjoints<B: FftBackend, L: TestLayout<B>>() {
    for (dims, dim, n) in cases(3, 2).chain([([2, 9, 1], 1, 16), ([1, 2, 8], 2, 8)]) {
        let (options, what) =
            (FftOptions::dim(dim).n(n), format!("n = {n} along {dim} of {dims:?}"));
        assert_adjoint::<B, L, 3, 3>(&format!("fft, {what}"), dims, |z| fft(z, options));
        assert_adjoint::<B, L, 3, 3>(&format!("real ifft, {what}"), dims, |z| {
            ifft_as(z.real(), options)
        });
        assert_adjoint::<B, L, 3, 3>(&format!("rfft, {what}"), dims, |z| {
            rfft_as(z.real(), options)
        });
        assert_adjoint::<B, L, 3, 3>(&format!("irfft, {what}"), dims, |z| {
            Tensor::from_real(irfft(z, options))
        });
    }
    let options = || FftnOptions::dims([2, 0]).s([4, 6]);
    assert_adjoint::<B, L, 3, 3>("rfftn", [5, 2, 5], |z| rfftn_as(z.real(), options()));
    assert_adjoint::<B, L, 3, 3>("irfftn", [5, 2, 3], |z| Tensor::from_real(irfftn(z, options())));
}

pub fn views_transform_like_packed_copies<B: FftBackend, L: TestLayout<B>>() {
    let base = || random::<B, 3, L>([12, 12, 16], 1);
    let mixed = Tensor::from_parts(base().real().swap_dims(0, 1), base().imag());
    let views = [
        base().narrow(2, 1, 12).narrow(0, 4, 8),
        base().narrow(2, 0, 12).permute([2, 0, 1]),
        base().narrow(1, 3, 1).narrow(2, 0, 12).expand([12, 3, 12]),
        base().narrow(2, 2, 1).expand([12, 12, 12]),
        base().narrow(2, 0, 12).flip([0, 2]),
        Z::<B, 3, L>::narrow(mixed, 2, 0, 12),
    ];
    for (index, view) in views.into_iter().enumerate() {
        let (packed, what) =
            (tensor::<B, 3, L>(&view.values(), view.dims()), format!("view {index}"));
        assert_l2(&what, &fft(view.clone(), 2), &fft(packed.clone(), 2), TOLERANCE);
        assert_l2(
            &what,
            &(view.clone() * view.clone()),
            &(packed.clone() * packed.clone()),
            TOLERANCE,
        );
        assert_l2(&what, &rfft(view.real(), 2), &rfft(packed.real(), 2), TOLERANCE);
    }
}

pub fn empty_batches<B: FftBackend, L: TestLayout<B>>() {
    let empty = random::<B, 3, L>([0, 2, 16], 1);
    assert_eq!(rfft_as::<L, B, 3>(empty.clone().real(), -1).dims(), [0, 2, 9]);
    assert_eq!(irfft(empty.clone(), -1).dims(), [0, 2, 30]);
    assert_each("padded from nothing", &fft(empty, FftOptions::dim(0).n(1)), &[0.0; 32], 0.0);
}

pub fn a_nan_stays_in_its_row<B: FftBackend, L: TestLayout<B>>() {
    for n in [15, 60, 37] {
        let mut values = random_values(3 * n, 1);
        values[n + 2] = c64(f64::NAN, f64::NAN);
        let (z, options) = (tensor::<B, 2, L>(&values, [3, n]), FftOptions::dim(1).n(n));
        let results = [
            fft(z.clone(), 1).values(),
            rfft(z.clone().real(), 1).values(),
            irfft(z, options).values(),
        ];
        for result in results {
            let spoiled: Vec<_> =
                result.chunks(result.len() / 3).map(|row| row.iter().any(|z| z.is_nan())).collect();
            assert_eq!(spoiled, [false, true, false], "n = {n}");
        }
    }
}

pub fn threads_share_plans<B: FftBackend, L: TestLayout<B>>() {
    std::thread::scope(|threads| {
        for seed in 0..4 {
            threads.spawn(move || {
                for n in [6, 20, 6] {
                    let z = random::<B, 1, L>([n], seed);
                    assert_l2("fft", &fft(z.clone(), 0), &oracle::dft(&z.values(), n), TOLERANCE);
                }
            });
        }
    });
}
