//! Device code, which knows CubeCL and nothing of Burn.

pub(crate) mod contraction;
pub(crate) mod elementwise;
pub(crate) mod lstm;
pub(crate) mod stack;
pub(crate) mod sum;
mod traced;

use cubecl::ir::HardwareProperties;
use cubecl::prelude::*;
use cubecl::server::Handle;

/// The type of [`RELEASE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Release(&'static str);

/// An argument of every kernel. CubeCL's disk cache knows a kernel by its arguments and not by its
/// body, so without this a new release would run the old one's code.
pub const RELEASE: Release = Release(env!("CARGO_PKG_VERSION"));

/// Binds a whole buffer of floats.
pub fn bind<R: Runtime>(buffer: &Handle, dtype: StorageType) -> ArrayArg<R> {
    let len = buffer.size_in_used() as usize / dtype.size();
    // SAFETY: the length is that of the buffer behind the handle.
    unsafe { ArrayArg::from_raw_parts(buffer.clone(), len) }
}

/// Whether a CPU stands in for the GPU: no GPU runs so few units in step.
pub fn is_emulated<R: Runtime>(client: &ComputeClient<R>) -> bool {
    client.properties().hardware.plane_size_max <= 8
}

/// Whether each cube has shared memory of its own. On CubeCL's CPU runtime, each unit is a thread that
/// goes through all cubes at its own pace, and they all share one block.
pub fn has_shared_memory(hardware: &HardwareProperties) -> bool {
    hardware.num_cpu_cores.is_none()
}
