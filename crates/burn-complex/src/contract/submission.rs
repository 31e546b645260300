//! Starts large work on wgpu early.
//!
//! wgpu's server records 32 launches before it submits any, and the GPU idles meanwhile. But a submission
//! also interrupts a busy GPU, so only the first few ops after a pause trigger an early one.

use core::cell::Cell;
use core::time::Duration;

use burn_backend::{DeviceHandle, DeviceOps, StreamId};
use burn_cubecl::CubeRuntime;
use burn_cubecl::tensor::CubeTensor;
use cubecl::server::ComputeServer;
use web_time::Instant;

/// Large ops that follow one another without a pause.
#[derive(Clone, Copy)]
struct Burst {
    latest: Instant,
    ops: u32,
}

impl Burst {
    /// A gap after which the GPU may have run out of work.
    const PAUSE: Duration = Duration::from_millis(1);

    fn after(before: Option<Self>, now: Instant) -> Self {
        let before = before.filter(|burst| now - burst.latest < Self::PAUSE);
        Self { latest: now, ops: before.map_or(1, |burst| burst.ops.saturating_add(1)) }
    }

    /// The intervals grow: each submission keeps the GPU busy while the host records the next, longer batch.
    fn submits(self) -> bool {
        matches!(self.ops, 1 | 4 | 16)
    }
}

/// Call this after each large op has launched its kernels, with any of the op's tensors.
pub(super) fn submit_if_due<R: CubeRuntime>(tensor: &CubeTensor<R>) {
    std::thread_local!(static BURST: Cell<Option<Burst>> = const { Cell::new(None) });
    if !R::name(&tensor.client).starts_with("wgpu") {
        return;
    }
    let burst = Burst::after(BURST.get(), Instant::now());
    BURST.set(Some(burst));
    if burst.submits() {
        let (binding, stream) = (tensor.handle.clone().binding(), StreamId::current());
        // `get_resource` submits everything that the stream has queued. `flush` would too, but it also takes
        // the stream's errors, which the next read or sync must report.
        DeviceHandle::<R::Server>::new(tensor.device.id())
            .submit(move |server| drop(server.get_resource(binding, stream)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_submits_a_few_times_and_a_pause_starts_another() {
        let (mut now, mut burst, mut submitted) = (Instant::now(), None, Vec::new());
        for op in 0..104 {
            now += if op == 100 { Burst::PAUSE } else { Burst::PAUSE / 10 };
            if burst.insert(Burst::after(burst, now)).submits() {
                submitted.push(op);
            }
        }
        assert_eq!(submitted, [0, 3, 15, 100, 103]);
    }
}
