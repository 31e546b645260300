//! The suite on NdArray.

use burn::backend::{Autodiff, NdArray};
use burn::prelude::*;
use burn_complex::backend::{Path, path};
use burn_complex::prelude::*;

burn_complex_tests::testgen_all!(NdArray);
burn_complex_tests::testgen_cpu!(NdArray);
burn_complex_tests::testgen_f64!(NdArray);
burn_complex_tests::testgen_ieee!(NdArray);

#[test]
fn the_native_path_is_found() {
    assert_eq!([path::<NdArray>(), path::<Autodiff<NdArray<f64>>>()], [Path::Cpu; 2]);
}

#[test]
fn split_reaches_rank_6_and_interleaved_rank_5() {
    let device = Default::default();
    let split = Tensor::<NdArray, 6, Complex>::ones([1, 2, 1, 2, 1, 2], &device);
    let interleaved = Tensor::<NdArray, 5, Complex<Interleaved>>::ones([2, 1, 2, 1, 2], &device);
    assert_eq!((split * I).exp().log().sum().into_scalar().0.im.round(), 8.0);
    assert_eq!((interleaved * I).exp().log().sum().into_scalar().0.im.round(), 8.0);
}

#[test]
#[should_panic(expected = "6 dimensions")]
fn interleaved_is_refused_at_rank_6() {
    Tensor::<NdArray, 6, Complex<Interleaved>>::zeros([2; 6], &Default::default());
}

#[test]
#[should_panic(expected = "has no F16")]
fn a_missing_dtype_is_named() {
    Tensor::<NdArray, 1, Complex>::ones([1], &Default::default()).cast(burn::tensor::DType::F16);
}

#[test]
fn large_movements_match_burns() {
    burn_complex_tests::suite::movement::large_movements_match_burns::<NdArray>();
}
