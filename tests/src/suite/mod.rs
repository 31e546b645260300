//! The tests. `testgen.rs` lists them.

pub mod audio;
pub mod autodiff;
pub mod clipping;
pub mod copies;
pub mod cosine;
pub mod data;
pub mod deferred;
pub mod eigen;
pub mod einsum;
pub mod elementwise;
pub mod extremes;
pub mod fft;
pub mod fft_properties;
pub mod formulas;
pub mod half;
pub mod iir;
pub mod layer_gradients;
pub mod layer_values;
pub mod layers;
pub mod limits;
pub mod linalg;
pub mod linalg_edges;
pub mod linalg_errors;
pub mod linalg_gradients;
pub mod lines;
pub mod long_lines;
pub mod long_sums;
pub mod movement;
pub mod native;
pub mod non_finite;
pub mod nufft;
pub mod optimizer;
pub mod precision;
pub mod range;
pub mod recurrent;
pub mod reductions;
pub mod scan;
pub mod signal;
pub mod state_space;
pub mod stft;
pub mod structure;
pub mod views;
pub mod windows;

mod prelude {
    pub use burn::backend::Autodiff;
    pub use burn::prelude::*;
    pub use burn::tensor::DType;
    pub use burn_complex::prelude::*;
    pub use burn_complex_fft::prelude::*;

    pub use crate::check::*;
    pub use crate::oracle;

    pub fn bools<B: Backend, const D: usize>(mask: Tensor<B, D, Bool>) -> Vec<bool> {
        mask.int().into_data().iter::<i64>().map(|value| value != 0).collect()
    }
}
