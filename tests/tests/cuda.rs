//! The suite on CUDA, with and without Fusion.

use burn::backend::{Autodiff, Cuda};
use burn::tensor::{DType, bf16, f16};
use burn_complex::backend::{Format, Path, path};
use burn_complex::prelude::*;
use burn_complex_nn::ComplexConv1dConfig;
use burn_complex_tests::agreement::{Bodies, assert_agrees};
use burn_complex_tests::cases::ProductCase;
use burn_complex_tests::check::{Values, Z, assert_l2, l2_error, random};

type Unfused = burn_cubecl::CubeBackend<cubecl::cuda::CudaRuntime, f32, i32, u8>;

mod fused {
    burn_complex_tests::testgen_all!(crate::Cuda);
}

mod unfused {
    burn_complex_tests::testgen_all!(crate::Unfused);
    burn_complex_tests::testgen_f64!(crate::Unfused);
    burn_complex_tests::testgen_ieee!(crate::Unfused);
    burn_complex_tests::testgen_half!(crate::Unfused);
}

#[test]
fn the_native_path_is_found() {
    assert_eq!([path::<Cuda>(), path::<Autodiff<Cuda>>(), path::<Unfused>()], [Path::CubeCl; 3]);
    assert_eq!([path::<Cuda<f16>>(), path::<Autodiff<Cuda<bf16>>>()], [Path::CubeCl; 2]);
}

#[test]
fn products_are_exact_by_default() {
    let cases =
        [([256, 256, 256], Format::Interleaved, 1e-6), ([1001, 4099, 515], Format::Split, 3e-6)];
    for (sizes, format, tolerance) in cases {
        let case = ProductCase::of(sizes, format);
        for bodies in [Bodies::Best, Bodies::Portable] {
            assert_agrees::<Autodiff<Unfused>>(&case, bodies, DType::F32, tolerance);
        }
    }
    let largest = Z::<Unfused, 2, Split>::full([256, 256], f32::MAX, &Default::default());
    let halves = Z::<Unfused, 2, Split>::eye(256, &Default::default()) * 0.5;
    assert_l2("huge factors", &largest.clone().matmul(halves), &(largest * 0.5), 1e-6);
}

/// The switch would reach the other tests, so this one runs in a process of its own.
#[test]
fn one_switch_sets_products_and_convolutions() {
    const ALONE: &str = "TF32_TEST_IS_ALONE";
    if std::env::var_os(ALONE).is_none() {
        let mut alone = std::process::Command::new(std::env::current_exe().unwrap());
        let status = alone.arg("one_switch_sets_products").env(ALONE, "1").status().unwrap();
        return assert!(status.success());
    }
    let z = random::<Unfused, 3, Split>([1, 300, 300], 1);
    let conv = ComplexConv1dConfig::new(300, 64, 3).init(&Default::default());
    let rounds = |op: &dyn Fn(Z<Unfused, 3, Split>) -> Z<Unfused, 3, Split>| {
        let error = l2_error(&op(z.clone()).values(), &op(z.clone().cast(DType::F64)).values());
        assert!(error < 5e-4, "{error}");
        error > 1e-6
    };
    let which_round = || [rounds(&|z| z.clone().matmul(z)), rounds(&|z| conv.forward(z))];
    assert_eq!(which_round(), [false, true]);
    for is_allowed in [true, false] {
        burn_complex::allow_tf32(is_allowed);
        assert_eq!(which_round(), [is_allowed; 2]);
    }
}

#[test]
fn wide_recurrences_match_their_portable_body() {
    burn_complex_tests::suite::recurrent::wide_layers_match_too::<Unfused>();
}

#[test]
fn the_root_of_a_large_matrix_has_its_gradient() {
    burn_complex_tests::suite::linalg_gradients::of_a_large_root::<Cuda>();
}

#[test]
fn very_tall_matrices() {
    burn_complex_tests::suite::linalg_edges::check_tall_fits::<Cuda, Split>(500_000);
    burn_complex_tests::suite::linalg_edges::full_factors_too_large_to_hold_are_refused::<Cuda>();
}

#[test]
fn large_split_expressions_are_joined() {
    burn_complex_tests::suite::formulas::large_split_expressions::<Cuda>();
}

#[test]
fn large_spectra_of_every_kind() {
    burn_complex_tests::suite::linalg_errors::large_spectra_of_every_kind::<Cuda>();
}

#[test]
fn large_matrices_have_small_backward_errors() {
    burn_complex_tests::suite::linalg_errors::large_matrices::<Cuda>(DType::F32);
}

#[test]
fn large_matrices_have_small_backward_errors_in_f64() {
    burn_complex_tests::suite::linalg_errors::large_matrices::<Unfused>(DType::F64);
}

#[test]
fn large_movements_match_burns() {
    burn_complex_tests::suite::movement::large_movements_match_burns::<Cuda>();
}

#[test]
fn a_stray_index_shows() {
    burn_complex_tests::suite::lines::a_stray_index_shows_on_a_gpu::<Cuda>();
}

#[test]
fn filters_with_poles_near_one() {
    burn_complex_tests::suite::iir::poles_near_one_lose_no_more_than_a_loop::<Unfused>();
}
