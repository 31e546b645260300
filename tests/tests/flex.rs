//! The suite on Flex.

use burn::backend::Flex;
use burn::tensor::Tensor;
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use burn_complex_tests::check::{Values, Z, assert_each, assert_l2, random, vector};
use burn_complex_tests::oracle;

burn_complex_tests::testgen_all!(Flex);
burn_complex_tests::testgen_f64!(Flex);
burn_complex_tests::testgen_half!(Flex);
burn_complex_tests::testgen_ieee!(Flex);

#[test]
fn partial_products_stay_in_range() {
    let with_zero = vector::<Flex, Split>(&[0.0, 1e30, 1e30].values());
    assert_each("cumprod", &with_zero.cumprod(0), &[0.0; 3], 0.0);
    let alternating = vector::<Flex, Split>(&[1e20, 1e-20, 1e20, 1e-20].values());
    assert_each("prod", &alternating.prod(), &[1.0], 1e-6);
}

/// Views that span several threads' tasks, and whose lines change their spacing inside a block.
fn check_large_views<L: Layout<Flex>>() {
    let base = || random::<Flex, 4, L>([5, 9, 21, 23], 1);
    let turned = random::<Flex, 4, L>([9, 5, 21, 23], 2).real().swap_dims(0, 1);
    let views: [Z<Flex, 4, L>; 5] = [
        base(),
        base().permute([2, 0, 3, 1]),
        base().narrow(3, 1, 20).narrow(1, 1, 8),
        base().narrow(1, 4, 1).expand([5, 9, 21, 23]),
        Tensor::from_parts(base().real(), turned),
    ];
    for (index, view) in views.into_iter().enumerate() {
        let (values, reals, dims) = (view.values(), view.clone().real().values(), view.dims());
        let squares: Vec<_> = values.iter().map(|z| z * z).collect();
        assert_l2(&format!("view {index} squared"), &(view.clone() * view.clone()), &squares, 1e-6);
        for (dim, n) in [(0, dims[0]), (1, 12), (2, 6), (3, dims[3])] {
            let (what, options) = (format!("view {index} along {dim}"), FftOptions::dim(dim).n(n));
            let full = oracle::along(&values, &dims, dim, |x| oracle::dft(x, n));
            assert_l2(&what, &fft(view.clone(), options), &full, 1e-6);
            let half = oracle::along(&reals, &dims, dim, |x| oracle::dft(x, n)[..=n / 2].to_vec());
            assert_l2(&what, &rfft_as::<L, _, 4>(view.clone().real(), options), &half, 1e-6);
            let signal = |x: &[Complex64]| oracle::inverse_dft(&oracle::hermitian(x, n), n);
            let real = oracle::along(&values, &dims, dim, signal);
            assert_l2(&what, &irfft(view.clone(), options), &real, 1e-6);
        }
    }
}

#[test]
fn large_views_transform_along_every_axis() {
    check_large_views::<Split>();
    check_large_views::<Interleaved>();
}
