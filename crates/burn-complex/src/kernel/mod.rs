//! Device code, which knows CubeCL and nothing of Burn.

mod addresses;
pub mod complex;
pub(crate) mod contraction;
#[cfg(feature = "linalg")]
pub(crate) mod linalg;
pub(crate) mod lstm;
pub(crate) mod pass;
pub(crate) mod scan;
pub(crate) mod stack;
pub(crate) mod sum;
pub(crate) mod view;

use cubecl::ir::HardwareProperties;
use cubecl::prelude::*;
use cubecl::server::Handle;

use crate::plan::limits::Limits;

pub use addresses::{address, at_most};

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

/// What a device offers to kernels that compute in `dtype` with no tensor cores.
pub(crate) fn limits<R: Runtime>(client: &ComputeClient<R>, dtype: StorageType) -> Limits {
    /// Stands in where a device does not say how many it has.
    const USUAL_MULTIPROCESSORS: u32 = 64;
    let (properties, hardware) = (client.properties(), &client.properties().hardware);
    Limits {
        shared_bytes: hardware.max_shared_memory_size,
        units: hardware.max_units_per_cube.min(hardware.max_cube_dim.0) as usize,
        buffer_bytes: properties.memory.max_page_size.try_into().unwrap_or(usize::MAX),
        float_bytes: dtype.size(),
        multiprocessors: hardware.num_streaming_multiprocessors.unwrap_or(USUAL_MULTIPROCESSORS)
            as usize,
        tensor_cores: false,
        emulated: is_emulated(client),
    }
}
