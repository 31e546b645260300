//! The suite on Flex.

use std::f64::consts::TAU;

use burn::backend::{Autodiff, Flex};
use burn::tensor::{DType, Tensor};
use burn_complex::backend::{Format, Path, path};
use burn_complex::ops::convolution::{Geometry, Side, Slide};
use burn_complex::prelude::*;
use burn_complex_fft::prelude::*;
use burn_complex_nn::{ComplexAvgPool1dConfig, ComplexLinearConfig};
use burn_complex_tests::agreement::{Bodies, assert_agrees};
use burn_complex_tests::cases::{ConvolutionCase, ProductCase, SumCase};
use burn_complex_tests::check::{
    Values, Z, assert_each, assert_l2, assert_refused, random, vector,
};
use burn_complex_tests::oracle;
use burn_complex_tests::suite::{linalg_edges, linalg_errors, linalg_gradients};

burn_complex_tests::testgen_all!(Flex);
burn_complex_tests::testgen_cpu!(Flex);
burn_complex_tests::testgen_f64!(Flex);
burn_complex_tests::testgen_half!(Flex);
burn_complex_tests::testgen_ieee!(Flex);

#[test]
fn the_native_path_is_found() {
    assert_eq!([path::<Flex>(), path::<Autodiff<Flex>>()], [Path::Cpu; 2]);
}

#[test]
fn an_op_may_have_many_inputs_and_outputs() {
    burn_complex_tests::many_tensors::check::<Autodiff<Flex>>();
}

/// The GPU runs the same plans, and takes too long to compile so many.
#[test]
fn many_more_shapes_match_the_portable_bodies() {
    for seed in 100..250 {
        let format = [Format::Split, Format::Interleaved][seed as usize % 2];
        if seed < 160 {
            let format = [Format::Split, Format::Interleaved][seed as usize / 4 % 2];
            assert_agrees::<Autodiff<Flex>>(
                &SumCase::seeded(seed, format),
                Bodies::Best,
                DType::F32,
                2e-6,
            );
        }
        assert_agrees::<Autodiff<Flex>>(
            &ProductCase::seeded(seed, format),
            Bodies::Best,
            DType::F32,
            2e-6,
        );
        assert_agrees::<Autodiff<Flex>>(
            &ConvolutionCase::seeded(seed, format),
            Bodies::Best,
            DType::F32,
            2e-6,
        );
    }
}

#[test]
fn operands_that_span_several_blocks_match_the_portable_bodies() {
    for (sizes, format) in [
        ([2100, 3, 5], Format::Split),
        ([5, 1700, 9], Format::Interleaved),
        ([390, 2, 387], Format::Split),
    ] {
        assert_agrees::<Autodiff<Flex>>(
            &ProductCase::of(sizes, format),
            Bodies::Best,
            DType::F32,
            2e-6,
        );
    }
    let slide = |positions| Slide {
        samples: 2 * positions,
        taps: 3,
        positions,
        stride: 2,
        dilation: 1,
        padding: 1,
    };
    let slides = vec![slide(37), slide(45)];
    let geometry =
        Geometry { batch: 2, groups: 1, signal_channels: 2, response_channels: 3, slides };
    let case = ConvolutionCase::of(geometry, Side::Signal, Format::Interleaved);
    assert_agrees::<Autodiff<Flex>>(&case, Bodies::Best, DType::F32, 2e-6);
}

#[test]
fn millions_of_terms_do_not_drift() {
    let ones = Z::<Flex, 1, Interleaved>::ones([1], &Default::default()).expand([1 << 25]);
    assert_each("mean", &ones.mean_dim(0), &[1.0], 0.0);
    let circle: Vec<_> = (0..1000)
        .map(|at| 100.0 + Complex64::from_polar(0.3, f64::from(at) * TAU / 1000.0))
        .collect();
    let points = vector::<Flex, Split>(&circle.repeat(4000));
    assert_each("var", &points.var(0), &[0.09], 1e-4);
}

#[test]
fn a_result_too_large_for_memory_is_refused() {
    let column = random::<Flex, 2, Split>([1 << 20, 1], 1);
    assert_refused(&["fft:", "[1048576, 16777216]", "memory"], || {
        fft(column.clone(), FftOptions::dim(1).n(1 << 24))
    });
    assert_refused(&["repeat_dim:", "memory"], || column.clone().repeat_dim(1, 1 << 24));
    let pool = ComplexAvgPool1dConfig::new(1 << 30).with_padding(1 << 29).init();
    assert_refused(&["ComplexAvgPool1d:", "memory"], || {
        pool.forward(column.clone().unsqueeze_dim(2))
    });
    assert_refused(&["matmul:", "memory"], || column.clone().matmul(column.clone().transpose()));
    assert_refused(&["complex tensor:", "memory"], || {
        Z::<Flex, 2, Split>::ones([1 << 20; 2], &column.device())
    });
    assert_refused(&["ComplexInitializer:", "memory"], || {
        ComplexLinearConfig::new(1 << 20, 1 << 20).init::<Flex>(&column.device())
    });
    assert_refused(&["mel_filter_bank:", "memory"], || {
        mel_filter_bank::<Flex>(1 << 26, MelOptions::new(16_000, 1 << 16), &column.device())
    });
    linalg_edges::full_factors_too_large_to_hold_are_refused::<Flex>();
    assert_refused(&["mul:", "memory"], || column.clone() * column.clone().transpose());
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

#[test]
fn a_backward_pass_on_another_thread_takes_no_gradient_from_cat() {
    let z = Tensor::<Autodiff<Flex>, 2, Complex>::ones([1 << 12, 2], &Default::default());
    let z = z.require_grad();
    let joining = std::thread::spawn(move || {
        for _ in 0..30 {
            let joined = Tensor::cat(vec![z.clone().flip([0]), z.clone().flip([1])], 1);
            let grad = z.grad(&joined.real().sum().backward()).expect("z was joined");
            assert_eq!(grad.mean().into_scalar().0, c64(2.0, 0.0));
        }
    });
    while !joining.is_finished() {
        Tensor::<Autodiff<Flex>, 1>::ones([1], &Default::default()).require_grad().exp().backward();
    }
    joining.join().unwrap();
}

#[test]
fn columns_of_wide_matrices() {
    burn_complex_tests::suite::fft::columns_of_wide_matrices::<Flex, Split>();
    burn_complex_tests::suite::fft::columns_of_wide_matrices::<Flex, Interleaved>();
}

#[test]
fn large_matrices_have_small_backward_errors() {
    linalg_errors::large_matrices::<Flex>(DType::F32);
    linalg_errors::large_matrices::<Flex>(DType::F64);
}

#[test]
fn awkward_spectra_keep_their_digits() {
    linalg_errors::awkward_spectra::<Flex>();
}

#[test]
fn the_root_of_a_large_matrix_has_its_gradient() {
    linalg_gradients::of_a_large_root::<Flex>();
}

#[test]
fn half_a_million_points_fit_their_line() {
    linalg_edges::check_tall_fits::<Flex, Split>(500_000);
}

/// No route is listed for two layers of Autodiff.
#[test]
fn the_portable_bodies_of_linear_algebra_have_the_same_gradients() {
    assert_eq!(path::<Autodiff<Autodiff<Flex>>>(), Path::Portable);
    linalg_gradients::match_finite_differences::<Autodiff<Flex>, Split>();
}

#[test]
fn the_portable_bodies_keep_awkward_gradients_too() {
    linalg_gradients::at_repeated_values::<Autodiff<Flex>, Split>();
    linalg_gradients::of_singular_determinants::<Autodiff<Flex>, Split>();
}

#[test]
fn large_movements_match_burns() {
    burn_complex_tests::suite::movement::large_movements_match_burns::<Flex>();
}

#[test]
fn a_wide_convolution_matches_too() {
    burn_complex_tests::suite::native::a_wide_convolution_matches_too::<Flex>();
}

#[test]
fn a_cascade_has_the_gradients_of_its_sections() {
    burn_complex_tests::suite::iir::a_cascade_has_the_gradients_of_its_sections::<Flex>();
}

#[test]
fn filters_with_poles_near_one() {
    burn_complex_tests::suite::iir::poles_near_one_lose_no_more_than_a_loop::<Flex>();
}

/// A kernel with no generics keeps its bare name in CUDA, HIP and Metal source, which no test here compiles. One word
/// may be a keyword there, as `double` is, or a built-in function.
#[test]
fn no_kernel_is_named_by_one_word() {
    let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../crates"));
    let texts =
        files.into_iter().filter_map(|file| std::fs::read_to_string(file.ok()?.path()).ok());
    let source: String = texts.collect();
    let signatures =
        source.split("#[cube(launch").skip(1).filter_map(|rest| rest.split_once("fn "));
    let names: Vec<_> = signatures.filter_map(|(_, rest)| rest.split('(').next()).collect();
    assert!(names.len() > 30 && names.iter().all(|name| name.contains(['_', '<'])), "{names:?}");
}
