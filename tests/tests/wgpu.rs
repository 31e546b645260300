//! The suite on wgpu, with and without Fusion.

use burn::backend::wgpu::{CubeBackend, Wgpu, WgpuRuntime};

mod fused {
    burn_complex_tests::testgen_all!(crate::Wgpu);
}

mod unfused {
    burn_complex_tests::testgen_all!(crate::Unfused);
}

type Unfused = CubeBackend<WgpuRuntime, f32, i32, u32>;
