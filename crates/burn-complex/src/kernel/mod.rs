//! Device code, which knows CubeCL and nothing of Burn.

mod addresses;
pub mod complex;
pub(crate) mod contraction;
pub(crate) mod copy;
#[cfg(feature = "linalg")]
pub(crate) mod linalg;
pub(crate) mod lstm;
pub(crate) mod pass;
mod scaling;
pub(crate) mod scan;
mod shader;
pub(crate) mod sum;
pub(crate) mod view;

use cubecl::ir::HardwareProperties;
use cubecl::prelude::*;
use cubecl::server::Handle;

use crate::plan::limits::Limits;

pub use addresses::{address, at_most};
pub use shader::{is_nan, logarithm};

/// The hashes of the sources that a kernel is made from: this crate's, and any other's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Revision([&'static str; 2]);

impl Revision {
    /// For a kernel of another crate, whose sources have this hash.
    pub const fn with(self, hash: &'static str) -> Self {
        Self([self.0[0], hash])
    }
}

/// An argument of every kernel. CubeCL's disk cache knows a kernel by its arguments and not by its
/// body, so without this a changed kernel would run its old code.
pub const REVISION: Revision = Revision([env!("SOURCES_HASH"), ""]);

/// Binds a whole buffer of floats.
pub fn bind<R: Runtime>(buffer: &Handle, dtype: StorageType) -> ArrayArg<R> {
    let len = buffer.size_in_used() as usize / dtype.size();
    // SAFETY: the length is that of the buffer behind the handle.
    unsafe { ArrayArg::from_raw_parts(buffer.clone(), len) }
}

/// Whether each cube has shared memory of its own. On CubeCL's CPU runtime, each unit is a thread that
/// goes through all cubes at its own pace, and they all share one block.
pub fn has_shared_memory(hardware: &HardwareProperties) -> bool {
    hardware.num_cpu_cores.is_none()
}

/// What a device offers to kernels that compute in `dtype` with no tensor cores.
pub fn limits<R: Runtime>(client: &ComputeClient<R>, dtype: StorageType) -> Limits {
    /// Stands in where a device does not say how many it has.
    const USUAL_MULTIPROCESSORS: u32 = 64;
    let (properties, hardware) = (client.properties(), &client.properties().hardware);
    let limits = Limits {
        shared_bytes: hardware.max_shared_memory_size,
        units: hardware.max_units_per_cube.min(hardware.max_cube_dim.0) as usize,
        buffer_bytes: properties.memory.max_page_size.try_into().unwrap_or(usize::MAX),
        // CubeCL takes one for the scalars and the lengths.
        buffers: (hardware.max_bindings as usize).saturating_sub(1),
        float_bytes: dtype.size(),
        multiprocessors: hardware.num_streaming_multiprocessors.unwrap_or(USUAL_MULTIPROCESSORS)
            as usize,
        tensor_cores: false,
        is_shader: R::name(client).starts_with("wgpu"),
        // No GPU runs so few units in step.
        emulated: hardware.plane_size_max <= 8,
    };
    // A browser does not say what it runs on.
    let may_be_metal = cfg!(any(target_vendor = "apple", target_family = "wasm"));
    if may_be_metal { limits.on_metal() } else { limits }
}

/// The cubes of a kernel whose units work alone. `CubeDim::new` would take eight planes, which on some
/// devices are more than the 256 units that all allow.
pub const INDEPENDENT_UNITS: CubeDim = CubeDim::new_1d(256);
