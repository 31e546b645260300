//! The contract that every op keeps, and the adapters that run any op on any backend. The sibling
//! crates build on it, and it is not part of the public API.

#[cfg(feature = "autodiff")]
pub mod autodiff;
mod checks;
#[cfg(any(feature = "flex", feature = "ndarray"))]
pub mod cpu;
#[cfg(feature = "cubecl")]
pub mod cube;
pub mod dtype;
pub mod floats;
#[cfg(feature = "cubecl")]
pub mod fusion;
mod native;
mod op;
pub(crate) mod route;
mod storage;
#[cfg(feature = "cubecl")]
mod submission;

pub use crate::plan::limits::Limits;
#[cfg(feature = "linalg")]
pub(crate) use checks::expect_fits;
pub use checks::{expect_one_device, expect_room, expect_same_device, resolve_dims};
pub use native::{NativeBackend, Path};
pub use op::{Form, Kept, Op, Run, Saved, Values, exactly, only};
pub use route::{limits, run, run_portable};
pub use storage::zero_storage;

/// CubeCL and Fusion each hold work back until 32 tasks have gathered, which leaves the device idle
/// meanwhile. Work on tensors of these sizes, in floats, is worth starting at once.
#[cfg(feature = "cubecl")]
fn is_large(lens: impl Iterator<Item = usize>) -> bool {
    lens.fold(0, usize::saturating_add) >= 1 << 22
}
