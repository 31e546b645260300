//! The suite on CUDA, with and without Fusion.

use burn::backend::Cuda;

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
