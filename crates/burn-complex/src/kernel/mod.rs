//! Device code, which knows CubeCL and nothing of Burn.

mod addresses;
pub(crate) mod banded;
pub mod complex;
pub(crate) mod contraction;
pub(crate) mod copy;
pub(crate) mod filter;
pub(crate) mod fused;
pub(crate) mod gridding;
pub(crate) mod indexed;
#[cfg(feature = "linalg")]
pub(crate) mod linalg;
pub mod precision;
pub(crate) mod prod;
pub(crate) mod recurrent;
mod scaling;
pub(crate) mod scan;
mod shader;
pub(crate) mod view;
pub(crate) mod windows;

use std::cell::Cell;

use cubecl::ir::HardwareProperties;
use cubecl::prelude::*;
use cubecl::server::{CubeCountSelection, Handle};

use crate::plan::limits::Limits;

pub use addresses::{address, at_most};
pub use shader::logarithm;

/// The hashes of the sources that a kernel is made from: this crate's, and any other's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Revision([&'static str; 2]);

impl Revision {
    /// The revision for a kernel of another crate, whose sources have this hash.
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

/// At least `cubes` cubes, in as many dimensions as the device needs.
pub fn cube_count<R: Runtime>(client: &ComputeClient<R>, cubes: usize) -> CubeCount {
    let cubes = u32::try_from(cubes).expect("a cube has work in a bound buffer");
    CubeCountSelection::new(client, cubes).cube_count()
}

/// A new buffer of these floats, rounded to f32 unless `dtype` is f64.
pub fn upload<R: Runtime>(
    client: &ComputeClient<R>,
    dtype: StorageType,
    floats: impl Iterator<Item = f64>,
) -> Handle {
    let bytes: Vec<u8> = match dtype.size() {
        8 => floats.flat_map(f64::to_ne_bytes).collect(),
        _ => floats.flat_map(|float| (float as f32).to_ne_bytes()).collect(),
    };
    client.create_from_slice(&bytes)
}

/// Whether each cube has shared memory of its own. On CubeCL's CPU runtime, each of a cube's threads is an OS
/// thread that goes through all cubes at its own pace, and all cubes share one block of memory.
pub fn has_shared_memory(hardware: &HardwareProperties) -> bool {
    hardware.num_cpu_cores.is_none()
}

thread_local!(static ASSUMED: Cell<Option<Limits>> = const { Cell::new(None) });

/// Runs `work` with this thread's launches planned for `limits` instead of the device's own. Tests use this
/// to get a real GPU's plans, and calibration to get plans other than the best.
pub fn with_limits<T>(limits: Limits, work: impl FnOnce() -> T) -> T {
    let before = ASSUMED.replace(Some(limits));
    let result = work();
    ASSUMED.set(before);
    result
}

/// What a device offers to kernels that compute in `dtype` with no tensor cores.
pub fn limits<R: Runtime>(client: &ComputeClient<R>, dtype: StorageType) -> Limits {
    /// The default for a device that does not report its number of multiprocessors.
    const USUAL_MULTIPROCESSORS: u32 = 64;
    if let Some(limits) = ASSUMED.get() {
        return Limits { float_bytes: dtype.size(), ..limits };
    }
    let (properties, hardware) = (client.properties(), &client.properties().hardware);
    let limits = Limits {
        shared_bytes: hardware.max_shared_memory_size,
        threads: hardware.max_units_per_cube.min(hardware.max_cube_dim.0) as usize,
        buffer_bytes: properties.memory.max_page_size.try_into().unwrap_or(usize::MAX),
        // CubeCL uses one binding for the scalars and the lengths.
        buffers: (hardware.max_bindings as usize).saturating_sub(1),
        float_bytes: dtype.size(),
        multiprocessors: hardware.num_streaming_multiprocessors.unwrap_or(USUAL_MULTIPROCESSORS)
            as usize,
        tensor_cores: false,
        is_shader: R::name(client).starts_with("wgpu"),
        // No real GPU has warps this small.
        emulated: hardware.plane_size_max <= 8,
        trial: None,
    };
    // A browser does not say what it runs on.
    let may_be_metal = cfg!(any(target_vendor = "apple", target_family = "wasm"));
    if may_be_metal { limits.on_metal() } else { limits }
}

/// The cube size for kernels whose threads do not cooperate. `CubeDim::new` would take eight warps, which on
/// some devices exceeds the 256 threads that every device allows.
pub const INDEPENDENT_THREADS: CubeDim = CubeDim::new_1d(256);
