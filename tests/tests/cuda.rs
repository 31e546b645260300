//! The suite on CUDA, with and without Fusion.

use burn::backend::{Autodiff, Cuda};
use burn::tensor::{DType, bf16, f16};
use burn_complex::backend::{Path, path};
use burn_complex::prelude::*;
use burn_complex_tests::check::{Values, l2_error, random};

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
fn one_switch_turns_tf32_off() {
    let [lhs, rhs] = [1, 2].map(|seed| random::<Unfused, 2, Split>([300, 300], seed));
    let exact = lhs.clone().cast(DType::F64).matmul(rhs.clone()).values();
    let error = || l2_error(&lhs.clone().matmul(rhs.clone()).values(), &exact);
    assert!(error() < 5e-4);
    burn_complex::allow_tf32(false);
    let unrounded = error();
    // Their products are large enough to be rounded.
    burn_complex_tests::suite::lstm::wide_recurrences_match_too::<Unfused>();
    burn_complex::allow_tf32(true);
    assert!(unrounded < 1e-6, "{unrounded}");
}

#[test]
fn large_split_expressions_are_joined() {
    burn_complex_tests::suite::formulas::large_split_expressions::<Cuda>();
}

#[test]
fn gelu_with_a_bias() {
    burn_complex_tests::suite::formulas::gelu_with_a_bias::<Cuda>();
}

#[test]
fn large_matrices_have_small_backward_errors() {
    burn_complex_tests::suite::linalg_errors::large_matrices::<Cuda>(DType::F32);
}

#[test]
fn large_matrices_have_small_backward_errors_in_f64() {
    burn_complex_tests::suite::linalg_errors::large_matrices::<Unfused>(DType::F64);
}
