//! The suite on wgpu, with and without Fusion.

use burn::backend::Autodiff;
use burn::backend::wgpu::{CubeBackend, Wgpu, WgpuRuntime};
use burn::tensor::DType;
use burn_complex::backend::{Format, Path, path};
use burn_complex::{ComplexTensorExt, Interleaved, Split};
use burn_complex_fft::{FftOptions, fft};
use burn_complex_tests::agreement::{Bodies, assert_agrees};
use burn_complex_tests::cases::ConvolutionCase;
use burn_complex_tests::check::{assert_refused, random};

mod fused {
    burn_complex_tests::testgen_all!(crate::Wgpu);
}

mod unfused {
    burn_complex_tests::testgen_all!(crate::Unfused);
}

type Unfused = CubeBackend<WgpuRuntime, f32, i32, u32>;

#[test]
fn the_native_path_is_found() {
    assert_eq!([path::<Wgpu>(), path::<Autodiff<Wgpu>>(), path::<Unfused>()], [Path::CubeCl; 3]);
    assert_eq!(path::<Wgpu<burn::tensor::f16>>(), Path::CubeCl);
}

#[test]
fn an_op_may_have_many_inputs_and_outputs() {
    burn_complex_tests::many_tensors::check::<Autodiff<Wgpu>>();
}

/// What a GPU runs when this crate's feature for it is off.
#[test]
fn portable_convolutions_avoid_the_faults_of_burns_kernels() {
    for seed in 0..6 {
        let case = ConvolutionCase::seeded(seed, Format::Split);
        assert_agrees::<Autodiff<Unfused>>(&case, Bodies::Portable, DType::F32, 2e-6);
    }
}

#[test]
fn a_product_too_large_to_bind_is_refused_at_once() {
    let column = random::<Wgpu, 2, Split>([1 << 19, 1], 1);
    assert_refused(&["matmul:", "binds"], || column.clone().matmul(column.transpose()));
    let column = random::<Wgpu, 2, Interleaved>([1 << 19, 1], 1);
    assert_refused(&["matmul:", "binds"], || column.clone().matmul(column.clone().transpose()));
    assert_refused(&["element-wise op:", "binds"], || column.clone() * column.transpose());
}

#[test]
fn a_result_too_large_to_bind_is_refused_at_once() {
    let rows = random::<Wgpu, 2, Split>([4096, 1], 1);
    assert_refused(&["fft:", "4096 transforms", "binds"], || {
        fft(rows, FftOptions::dim(1).n(1 << 24))
    });
}

#[test]
fn f64_is_refused() {
    assert_refused(&["has no F64"], || random::<Wgpu, 1, Split>([2], 1).cast(DType::F64));
}
