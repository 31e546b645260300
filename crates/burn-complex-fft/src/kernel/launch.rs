//! Launches the passes of a transform, and caches plans with their tables on the device.

use std::any::TypeId;
use std::sync::Arc;

use burn_backend::StreamId;
use burn_complex::contract::cube::{bind, cube_count, limits, upload};
use cubecl::device::DeviceId;
use cubecl::prelude::*;
use cubecl::server::Handle;

use super::REVISION;
use super::blueprint::Blueprint;
use super::grid::{AxisLaunch, GridLaunch};
use super::load::{ConstantsLaunch, SourceLaunch};
use super::store::TargetLaunch;
use super::transform::transform;
use crate::plan::{Budget, Format, Plan, Problem};
use burn_complex::contract::Cache;

/// A device, and the float type to compute in.
pub(crate) struct Gpu<'a, R: Runtime> {
    pub client: &'a ComputeClient<R>,
    pub device: DeviceId,
    pub dtype: StorageType,
    pub limits: Budget,
}

/// An axis along which lines lie. Distances count floats.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LineAxis {
    pub len: usize,
    pub source: usize,
    pub target: usize,
    /// For an axis of frames in the source, the hop.
    pub shift: usize,
    /// For a convolution, the distance between the filter's spectra.
    pub filter: usize,
}

/// The input or the output of a transform.
#[derive(Clone)]
pub(crate) struct End {
    /// One buffer for each part in the split format, and otherwise a single buffer.
    pub buffers: Vec<Handle>,
    pub dtype: StorageType,
    /// The distance between a line's values, in floats.
    pub step: usize,
    /// The number of values in a line, or in the signal that it is a frame of.
    pub len: usize,
    /// How far the first frame starts before the signal.
    pub pad: usize,
    pub conjugate: bool,
}

/// What a [`Problem`] leaves to run time.
pub(crate) struct Job {
    pub source: End,
    pub target: End,
    /// The axes along which lines lie. Lines along the first axis share a tile.
    pub axes: Vec<LineAxis>,
    /// For matrices, the distances between rows in the source and between columns in the target.
    pub within_matrix: LineAxis,
    pub window: Option<Handle>,
    /// A weight for each position that the frames cover.
    pub gains: Option<Handle>,
    /// The spectra that a convolution multiplies by, as pairs.
    pub filter: Option<Handle>,
    pub scale: f64,
    pub interior_weight: f64,
    pub power: f64,
    /// Whether the first pass starts at the last line. Passes alternate direction, since the lines that one
    /// pass wrote last are still in the cache.
    pub backwards: bool,
}

#[derive(Clone)]
struct Prepared {
    passes: Arc<[Blueprint]>,
    table: Handle,
}

/// Each stream has its own tables. CubeCL orders the reuse of a freed buffer only within the stream that
/// allocated it, so a kernel on another stream could still be waiting to read a shared table.
static PLANS: Cache<(TypeId, DeviceId, StreamId, Problem), Prepared> = Cache::new();

// Lets a test say whether tiles take turns.
#[cfg(test)]
thread_local!(pub(crate) static TAKES_TURNS: std::cell::Cell<Option<bool>> = Default::default());

/// Binds the buffers if they are `wanted`, and otherwise none.
fn arrays<'a, R: Runtime, Arrays: FromIterator<ArrayArg<R>>>(
    buffers: impl IntoIterator<Item = &'a Handle>,
    dtype: StorageType,
    wanted: bool,
) -> Arrays {
    buffers.into_iter().filter(|_| wanted).map(|buffer| bind(buffer, dtype)).collect()
}

impl<'a, R: Runtime> Gpu<'a, R> {
    pub fn new(client: &'a ComputeClient<R>, device: DeviceId, dtype: StorageType) -> Self {
        let limits = limits(client, dtype);
        #[cfg(not(test))]
        let limits = Budget::new(limits);
        // The tests of this crate are for the kernels that a real GPU is given.
        #[cfg(test)]
        let limits = Budget { takes_turns: TAKES_TURNS.get(), ..Budget::new(limits.as_on_a_gpu()) };
        Self { client, device, dtype, limits }
    }

    fn prepare(&self, problem: &Problem) -> Prepared {
        PLANS.get_or_insert((TypeId::of::<R>(), self.device, StreamId::current(), *problem), |_| {
            let Plan { passes, table } = Plan::new(problem);
            let table = upload(
                self.client,
                self.dtype,
                table.iter().flat_map(|value| [value.re, value.im]),
            );
            let bytes = table.size() as usize;
            (Prepared { passes: passes.into_iter().map(Blueprint::new).collect(), table }, bytes)
        })
    }

    /// Checks the size again: a backward pass can need more scratch memory than its forward pass did.
    fn scratch(&self, lines: usize, len: usize) -> Handle {
        let (bytes, limit) =
            (lines * len * 2 * self.dtype.size(), self.client.properties().memory.max_page_size);
        assert!(
            bytes as u64 <= limit,
            "Fourier transform: {lines} lines of {len} points need a buffer of {bytes} bytes, and \
             this device binds at most {limit}; transform fewer at once"
        );
        self.client.empty(bytes)
    }

    pub(super) fn bind(&self, buffer: &Handle) -> ArrayArg<R> {
        bind(buffer, self.dtype)
    }

    pub(super) fn address_type<'b>(
        &self,
        buffers: impl IntoIterator<Item = &'b Handle>,
    ) -> AddressType {
        let longest =
            buffers.into_iter().map(Handle::size).max().unwrap_or(0) as usize / self.dtype.size();
        // Reflection padding computes indices of up to twice the length of a signal. Halves, which are twice
        // as many as counted here, are never padded that way.
        AddressType::from_len(longest.saturating_mul(2))
    }

    /// Runs `job`, which must be what `problem` describes, with lines that lie inside its buffers.
    pub fn transform(&self, problem: &Problem, job: &Job) {
        let Prepared { passes, table } = self.prepare(problem);
        let lines: usize = job.axes.iter().map(|axis| axis.len).product();
        let (mut source, mut axes) = (job.source.clone(), job.axes.clone());
        for (index, blueprint) in passes.iter().enumerate() {
            let pass = blueprint.pass();
            let is_last = index + 1 == passes.len();
            let len = pass.columns * pass.tile.points;
            let target = match is_last {
                true => job.target.clone(),
                false => {
                    let buffer = self.scratch(lines, len);
                    End {
                        buffers: vec![buffer],
                        dtype: self.dtype,
                        step: 2,
                        len,
                        pad: 0,
                        conjugate: false,
                    }
                }
            };
            let mut packed = 2 * len;
            for (axis, original) in axes.iter_mut().zip(&job.axes) {
                axis.target = if is_last { original.target } else { packed };
                packed *= axis.len;
            }

            let scale = if is_last { job.scale } else { 1.0 };
            let [window, gains, filter] = [&job.window, &job.gains, &job.filter].map(Clone::clone);
            let backwards = job.backwards ^ (index % 2 == 1);
            let step =
                Job { source, target, axes, window, gains, filter, scale, backwards, ..*job };
            self.pass(blueprint, &table, &step);
            source = step.target;
            axes = step
                .axes
                .iter()
                .map(|axis| LineAxis { source: axis.target, shift: 0, ..*axis })
                .collect();
        }
    }

    fn pass(&self, blueprint: &Blueprint, table: &Handle, job: &Job) {
        let (pass, Job { source, target, .. }) = (blueprint.pass(), job);
        let target = &match pass.store.pairs_samples() {
            true => End { step: 2, len: target.len / 2, pad: target.pad / 2, ..target.clone() },
            false => target.clone(),
        };
        // Untangling doubles each bin.
        let scale = if pass.store.paired_bins().is_some() { job.scale / 2.0 } else { job.scale };
        let floats_in = |format: Format| if format == Format::Interleaved { 2 } else { 1 };
        let (source_floats, target_floats) =
            (floats_in(pass.load.format), floats_in(pass.store.format));
        let axis = |axis: &LineAxis| {
            AxisLaunch::new(
                axis.len,
                axis.source / source_floats,
                axis.target / target_floats,
                axis.shift,
                axis.filter / 2,
            )
        };
        let scalar = |value: f64| InputScalar::new(value, self.dtype);
        let sign = |end: &End| if end.conjugate { -1.0 } else { 1.0 };

        let columns = LineAxis { len: pass.columns, ..LineAxis::default() };
        let (inner, outer) = match pass.columns {
            1 => (&job.axes[0], &job.axes[1..]),
            _ => (&columns, &job.axes[..]),
        };
        let pads = 1 + usize::from(pass.keeps_margins());
        let rows: usize = outer.iter().map(|axis| axis.len).product();
        let tiles = pass.tiles(inner.len, pads * target.pad + target.len);
        let cubes = tiles * rows;
        let pairs_samples = pass.load.pairs_samples() || pass.store.pairs_samples();
        let addresses = match pass.likes_wide_addresses() && R::name(self.client) == "cuda" {
            true => AddressType::U64,
            false => {
                self.address_type(source.buffers.iter().chain(&target.buffers).chain(&job.filter))
            }
        };

        // SAFETY: surplus cubes stop at once, and a line past the end of its axis is clamped to it
        // on load and skipped on store. Indices within a line are clamped to `source.len` or guarded
        // by `target.len` wherever the plan can reach past them, and the tables are the plan's own.
        unsafe {
            transform::launch_unchecked::<R>(
                self.client,
                cube_count(self.client, cubes),
                CubeDim::new_1d(pass.tile.threads as u32),
                addresses,
                SourceLaunch::new(
                    source.dtype,
                    self.dtype,
                    arrays(&source.buffers, source.dtype, source_floats == 1),
                    arrays(&source.buffers, source.dtype, source_floats == 2),
                    source.step / source_floats,
                    source.len,
                    source.pad,
                    scalar(sign(source)),
                    scalar(job.interior_weight),
                ),
                ConstantsLaunch::new(
                    self.bind(table),
                    arrays(&job.window, self.dtype, pass.uses_window() && !pairs_samples),
                    arrays(&job.window, self.dtype, pairs_samples),
                    arrays(&job.gains, self.dtype, pass.load.has_gains),
                    arrays(&job.filter, self.dtype, pass.uses_filter()),
                    0,
                ),
                TargetLaunch::new(
                    target.dtype,
                    self.dtype,
                    arrays(&target.buffers, target.dtype, target_floats == 1),
                    arrays(&target.buffers, target.dtype, target_floats == 2),
                    target.step / target_floats,
                    target.len,
                    target.pad,
                    if pass.keeps_margins() {
                        rows * target.len * target.step / target_floats
                    } else {
                        0
                    },
                    scalar(scale),
                    scalar(scale * sign(target)),
                    scalar(job.interior_weight),
                    scalar(job.power),
                ),
                GridLaunch::new(
                    cubes,
                    tiles,
                    job.backwards.into(),
                    axis(inner),
                    outer.iter().map(axis).collect(),
                    job.within_matrix.source / source_floats,
                    job.within_matrix.target / target_floats,
                ),
                blueprint.clone(),
                REVISION,
                self.dtype,
            );
        }
    }
}

#[cfg(all(test, feature = "wgpu"))]
mod tests {
    use burn_backend::{DType, DeviceOps};
    use cubecl::wgpu::{WgpuDevice, WgpuRuntime};

    use super::*;
    use crate::plan::{RealSide, tests::problem};

    #[test]
    fn each_stream_reads_a_table_of_its_own() {
        let check = || {
            let device = WgpuDevice::default();
            let client = WgpuRuntime::client(&device);
            let gpu = Gpu::new(&client, device.id(), DType::F32.into());
            let table = gpu.prepare(&problem(60, RealSide::Neither, false, gpu.limits)).table;
            assert_eq!(table.stream, StreamId::current());
        };
        check();
        std::thread::spawn(check).join().expect("the second stream has its own table");
    }
}
