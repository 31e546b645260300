//! The contract that every op keeps, and the adapters that run any op on any backend. The sibling
//! crates build on it, and it is not part of the public API.

#[cfg(feature = "autodiff")]
mod autodiff;
mod backend;
mod checks;
#[cfg(any(feature = "flex", feature = "ndarray"))]
pub mod cpu;
#[cfg(feature = "cubecl")]
pub mod cube;
pub mod dtype;
pub mod floats;
#[cfg(feature = "cubecl")]
mod fusion;
mod op;
pub(crate) mod route;
mod storage;
#[cfg(feature = "cubecl")]
mod submission;

#[cfg(feature = "std")]
pub use crate::cache::Cache;
pub use crate::plan::axes::{Axis, merged, merged_axes};
#[cfg(feature = "std")]
pub use crate::plan::calibration;
pub use crate::plan::limits::Limits;
pub use backend::{InterleavedOps, Path};
#[cfg(feature = "linalg")]
pub(crate) use checks::expect_fits;
pub use checks::{expect_one_device, expect_room, expect_same_device, resolve_dims};
pub use op::{
    Accumulate, Form, Gradients, Halves, Kept, Op, Registered, Saved, Values, exactly, only,
};
#[cfg(feature = "std")]
pub use route::with_portable_bodies;
pub use route::{limits, run};
pub use storage::zero_storage;

/// The imports that an `impl Op` needs.
pub mod prelude {
    #[cfg(any(feature = "flex", feature = "ndarray"))]
    pub use super::cpu::{CpuBackend, CpuFloat};
    pub use super::{Form, Gradients, Halves, Kept, Op, Path, Saved, Values, exactly, only};
    #[cfg(feature = "cubecl")]
    pub use {super::cube::CubeValues, burn_cubecl::CubeRuntime};
}

/// Whether tensors of these lengths, in floats, are enough work to start at once. Otherwise CubeCL and Fusion
/// each wait until 32 tasks are queued, and the device idles meanwhile.
#[cfg(feature = "cubecl")]
fn is_large(lens: impl Iterator<Item = usize>) -> bool {
    lens.fold(0, usize::saturating_add) >= 1 << 22
}
