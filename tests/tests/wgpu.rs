//! The suite on wgpu, with and without Fusion.

use burn::backend::wgpu::{CubeBackend, Wgpu, WgpuRuntime};
use burn::tensor::DType;
use burn_complex::{ComplexTensorExt, Split};
use burn_complex_fft::{FftOptions, fft};
use burn_complex_tests::check::{assert_refused, random};

mod fused {
    burn_complex_tests::testgen_all!(crate::Wgpu);
}

mod unfused {
    burn_complex_tests::testgen_all!(crate::Unfused);
}

type Unfused = CubeBackend<WgpuRuntime, f32, i32, u32>;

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
