//! The memory that CubeCL holds on a GPU.

use std::sync::mpsc::{TryRecvError, channel};
use std::thread;

use backend_choice::BackendName;
use burn::tensor::StreamId;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
use burn_complex::replay::RecordingRuntime;
use serde::Serialize;

/// In bytes.
#[derive(Clone, Copy, Serialize)]
pub struct Usage {
    /// By live buffers, with their padding.
    in_use: u64,
    /// By the pools that the buffers are cut from.
    reserved: u64,
}

impl Usage {
    pub fn max(self, other: Self) -> Self {
        Self { in_use: self.in_use.max(other.in_use), reserved: self.reserved.max(other.reserved) }
    }
}

/// Reads the usage of the default device, on the calling thread's stream.
#[derive(Clone, Copy)]
pub struct Gauge(fn() -> Usage);

impl Gauge {
    /// A CPU backend has none.
    pub fn of(backend: BackendName) -> Option<Self> {
        match backend {
            #[cfg(feature = "cuda")]
            BackendName::Cuda => Some(Self(usage::<cubecl::cuda::CudaRuntime>)),
            #[cfg(feature = "wgpu")]
            BackendName::Wgpu => Some(Self(usage::<cubecl::wgpu::WgpuRuntime>)),
            _ => None,
        }
    }

    /// The same, for that backend's `Recording`.
    pub fn of_recording(backend: BackendName) -> Option<Self> {
        match backend {
            #[cfg(feature = "cuda")]
            BackendName::Cuda => Some(Self(usage::<RecordingRuntime<cubecl::cuda::CudaRuntime>>)),
            #[cfg(feature = "wgpu")]
            BackendName::Wgpu => Some(Self(usage::<RecordingRuntime<cubecl::wgpu::WgpuRuntime>>)),
            _ => None,
        }
    }

    pub fn read(self) -> Usage {
        self.0()
    }

    /// The largest reading while `work` runs, which must end with a sync. CubeCL keeps no peak, so
    /// another thread asks it without pause, and may miss a buffer that lives for a few launches.
    pub fn watch(self, work: impl FnOnce()) -> Usage {
        let stream = StreamId::current();
        // Dropping the sender stops the watcher, even if `work` panics.
        let (working, status) = channel::<()>();
        let watcher = thread::spawn(move || {
            stream.executes(|| {
                let mut peak = self.read();
                while status.try_recv() == Err(TryRecvError::Empty) {
                    peak = peak.max(self.read());
                }
                peak
            })
        });
        work();
        drop(working);
        watcher.join().expect("the watcher only reads the usage")
    }
}

#[cfg(any(feature = "cuda", feature = "wgpu"))]
fn usage<R: cubecl::Runtime>() -> Usage {
    let usage =
        R::client(&Default::default()).memory_usage().expect("the device reported an error");
    Usage { in_use: usage.bytes_in_use + usage.bytes_padding, reserved: usage.bytes_reserved }
}
